"""Dither."""
