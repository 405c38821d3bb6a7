"""A release as plain data."""
