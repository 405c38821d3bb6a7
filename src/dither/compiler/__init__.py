"""SQL to a frozen plan, from public facts alone."""
