"""The adaptation methods, and the table that lists them."""
