"""Keys, themes, layout, workers and starting up."""

import threading

import pytest
from PySide6.QtCore import QSettings, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QScrollArea

from workbench.core.errors import WorkbenchError
from workbench.gui import display, theme
from workbench.gui.jobs import BackgroundJob
from workbench.gui.keys import KeyMap


def test_every_command_has_a_handler_and_no_key_serves_two(user):
    keys = user.window.keys
    assert set(user.window.handlers) == set(keys.commands)
    spelt = [key.toString() for name in keys.commands for key in keys[name].shortcuts()]
    assert len(spelt) == len(set(spelt)) == sum(len(command.keys) for command in keys.commands.values())


def test_keys_theme_and_layout_are_remembered(user, launch, yard):
    user.press("F1")
    sheet = user.dialog.sheet
    user.click(sheet.viewport(), sheet.visualItemRect(user.dialog.items["false_alarm"]).center())
    QTest.keyClick(user.dialog.editor, Qt.Key.Key_F)
    assert "One frame on" in user.dialog.note.text()
    user.dialog.reject()
    first = theme.colours()
    user.press("Ctrl+T", "Up", "F")
    assert (len(user.labels.rejects), user.workspace.player.frame) == (1, 1)
    user.page.timeline.parent().parent().setSizes([400, 250])
    height = user.page.timeline.height()
    user.window.close()

    again = launch()
    again.open(yard)
    assert (again.window.keys.spellings("forward"), again.window.keys.key("false_alarm")) == (["Right"], "F")
    assert theme.colours() is not first and again.page.timeline.height() == height > 180


def test_everything_fits_a_small_laptop(user):
    least = user.window.minimumSizeHint()
    assert least.width() <= 1366 and least.height() <= 700
    assert user.page.panel.findChild(QScrollArea).verticalScrollBar().maximum() == 0


@pytest.mark.parametrize("colours", [theme.DARK, theme.LIGHT])
def test_text_has_enough_contrast(colours):
    def luminance(colour):
        shares = (int(colour[at : at + 2], 16) / 255 for at in (1, 3, 5))
        linear = [share / 12.92 if share <= 0.04045 else ((share + 0.055) / 1.055) ** 2.4 for share in shares]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    inks = (colours.text, colours.muted, colours.accent, colours.warning)
    pairs = [(ink, ground) for ink in inks for ground in (colours.card, colours.window)]
    for pair in [*pairs, (colours.on_accent, colours.accent), (colours.text, colours.tint)]:
        darker, lighter = sorted(map(luminance, pair))
        assert lighter / darker >= 4.5, pair  # WCAG's level AA


def test_a_newer_request_cancels_the_older_and_its_answer_is_dropped(newcomer):
    job, began, answers = BackgroundJob(newcomer.window), threading.Event(), []

    def stubborn(progress):
        began.set()
        return progress.cancelled.wait(60)

    job.submit(stubborn, answers.append)
    began.wait(60)
    job.submit(lambda progress: threading.current_thread() is threading.main_thread(), answers.append)
    newcomer.until(lambda: not job.busy)
    job.close()
    job.wait()
    assert answers == [False]


def test_a_missing_library_or_display_is_a_sentence(monkeypatch):
    monkeypatch.setattr(display.sys, "platform", "linux")
    for name in ("QT_QPA_PLATFORM", "WAYLAND_DISPLAY", "DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(WorkbenchError, match="no display"):
        display.check_display()
    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setattr(display, "_loads", lambda library: "cursor" not in library)
    with pytest.raises(WorkbenchError, match=r"sudo apt install libxcb-cursor0$"):
        display.check_display()


def test_a_key_that_the_user_chose_outranks_a_new_default(qapp, tmp_path):
    settings = QSettings(str(tmp_path / "keys.ini"), QSettings.Format.IniFormat)
    settings.setValue("keys/false_alarm", "3")
    keys = KeyMap(settings, qapp)
    assert [keys.key(name) for name in ("false_alarm", "class_3", "class_4")] == ["3", "", "4"]
