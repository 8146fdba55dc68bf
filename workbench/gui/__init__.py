"""The window: a thin front on `workbench.project`. Only this package imports Qt."""
