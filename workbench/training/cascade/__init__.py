"""Training a boosted cascade from labelled stills."""
