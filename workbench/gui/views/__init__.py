"""The parts of the window. Each shows models from `state` and passes the user's acts to them."""
