"""The `net` method: the bundled network, trained further on one camera."""
