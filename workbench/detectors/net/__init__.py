"""A small convolutional network that sees each frame beside the camera's background."""
