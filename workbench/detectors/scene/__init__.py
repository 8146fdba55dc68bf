"""A detector for one fixed camera: it knows the background, the ground, and how objects look there."""
