"""Tracks to events and counts, as pure functions."""
