"""The `scene` method: learn one fixed camera from whatever is given."""
