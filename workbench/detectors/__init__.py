"""Detectors, their file, and all that runs at detection time."""
