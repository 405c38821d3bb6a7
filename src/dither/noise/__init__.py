"""Exact samplers. Every random choice in a release is made here."""
