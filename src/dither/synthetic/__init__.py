"""Made-up rows."""
