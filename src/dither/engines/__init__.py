"""Read sources and run a plan's passes. Only totals come back."""
