"""The work that both fronts call: reading labels, tracking, adapting, scoring and batches."""
