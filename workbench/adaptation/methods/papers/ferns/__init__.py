"""The fern methods of the thesis, chapters 5 to 7."""
