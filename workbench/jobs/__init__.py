"""The work that both fronts call: detecting, adapting, batches, and the worker process."""
