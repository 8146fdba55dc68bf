"""The seven methods of Sharma's thesis and of Zeng, Wang, Ruan and Lin's paper."""
