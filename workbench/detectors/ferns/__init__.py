"""Fern verifiers, which re-score the boxes of any other detector."""
