"""Collectors turn footage and labels into samples, and learners turn samples into a detector."""
