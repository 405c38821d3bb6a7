"""The owner's tools. They read private rows, and their output is not for publication."""
