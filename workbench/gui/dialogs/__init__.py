"""Asking. A dialog gathers an answer and does nothing with it."""
