"""Releases as text for people and programs."""
