"""The one path from a query to a release."""
