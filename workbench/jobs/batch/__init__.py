"""Many cameras at once: adapt, detect and evaluate, on this machine or on a cluster."""
