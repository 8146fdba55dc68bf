"""The window: a thin front on `workbench.jobs` and `workbench.project`. Only this package imports Qt."""
