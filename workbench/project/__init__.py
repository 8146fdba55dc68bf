"""The store: a project's recordings, edits, runs and detections, and what is written from them."""
