"""The store, undoable edits, and the jobs that both fronts call."""
