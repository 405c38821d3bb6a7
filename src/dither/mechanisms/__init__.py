"""Calibration, caps, bounds and intervals: arrays in, arrays out."""
