"""Training the small network by gradient descent."""
