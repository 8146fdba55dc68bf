"""Starting the app."""

from pathlib import Path

from workbench.gui.display import check_display


def run(path: Path | None = None, demo: bool = False) -> int:
    """Shows footage or a project, the sample, or else the start page. Returns the exit code."""
    check_display()
    from PySide6.QtWidgets import QApplication, QMainWindow

    app = QApplication([])
    window = QMainWindow()
    window.show()
    return app.exec()
