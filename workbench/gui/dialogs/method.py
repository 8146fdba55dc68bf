"""Every method of the table, with a form that is built from its settings."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from pydantic import ValidationError
from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialogButtonBox,
    QListWidget,
    QListWidgetItem,
    QScrollArea,
    QSpinBox,
    QWidget,
)

from workbench.adaptation.method import Method
from workbench.adaptation.methods.table import METHODS
from workbench.gui.dialogs.base import DecimalField, Dialog, form
from workbench.gui.views.parts import STRETCH, button, column, framed, label, row

_LARGEST = 10**9


class MethodDialog(Dialog):
    """Picks a method and its settings. One that does not fit the detector or the classes says why."""

    def __init__(
        self,
        parent: QWidget,
        problem_with: Callable[[Method], str | None],
        current: Method,
        stored: Mapping[str, Mapping[str, Any]],
    ) -> None:
        super().__init__(parent, "Method and settings", "Use")
        self.resize(820, 540)
        self._problem_with, self._stored = problem_with, stored
        self.methods = QListWidget()
        self.methods.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        for method in METHODS.values():
            self.methods.addItem(QListWidgetItem(f"{method.title}\n({method.name})"))
        self._page = QScrollArea(widgetResizable=True)
        self.problem = label("", "caution", wrap=True)
        self.fields: dict[str, QWidget] = {}
        self._readers: dict[str, Callable[[], Any]] = {}
        self.defaults = button("Defaults", lambda: self._show({}))
        self.buttons.addButton(self.defaults, QDialogButtonBox.ButtonRole.ResetRole)
        listed = framed(column(self.methods, margin=6), "card")
        listed.setFixedWidth(40 * self.fontMetrics().averageCharWidth())
        self.lay_out(row(listed, column(self._page, self.problem), gap=14))
        self.methods.currentRowChanged.connect(lambda: self._show(self._stored.get(self.method.name, {})))
        self.methods.setCurrentRow(list(METHODS).index(current.name))

    @property
    def method(self) -> Method:
        """The method that is picked."""
        return list(METHODS.values())[self.methods.currentRow()]

    @property
    def settings(self) -> dict[str, Any]:
        """Those that differ from the defaults."""
        values = {name: read() for name, read in self._readers.items()}
        return self.method.settings.model_validate(values).model_dump(mode="json", exclude_defaults=True)

    def accept(self) -> None:
        try:
            _ = self.settings
        except ValidationError as error:
            problem = error.errors()[0]
            self.problem.setText(f"{_title(''.join(map(str, problem['loc'])))}: {problem['msg']}.")
        else:
            super().accept()

    def _show(self, values: Mapping[str, Any]) -> None:
        method, rows = self.method, []
        self.fields, self._readers = {}, {}
        for name, schema in method.settings.model_json_schema()["properties"].items():
            if made := _field(schema, values.get(name, schema.get("default"))):
                self.fields[name], self._readers[name] = made
                rows.append((_title(name), made[0], schema.get("description", "")))
        words = label(method.title, "figure"), label(method.summary, "muted", wrap=True)
        self.facts = label("\n".join(f"•  {fact}" for fact in _facts(method)), wrap=True)
        settings = form(*rows) if rows else label("It has nothing to set.", "muted")
        self._page.setWidget(framed(column(*words, 4, self.facts, 8, settings, STRETCH)))
        self.defaults.setVisible(bool(rows))
        problem = self._problem_with(method)
        self.ok.setEnabled(not problem)
        self.problem.setText(problem or "")


def _facts(method: Method) -> list[str]:
    return [
        "Learns several classes at once, and new ones." if method.multiclass else "Learns only one class.",
        "Needs a cascade, such as the bundled person detector."
        if method.needs_cascade
        else "Starts from any detector.",
        *["Shows its progress as it learns. Stop keeps the best so far."] * method.resumable,
    ]


def _title(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _field(schema: Mapping[str, Any], value: Any) -> tuple[QWidget, Callable[[], Any]] | None:
    """A widget for one JSON Schema property, and a way to read it. Other types keep their default."""
    kind = schema.get("type")
    if "enum" in schema:
        choice = QComboBox()
        choice.addItems([str(each) for each in schema["enum"]])
        choice.setCurrentText(str(value))
        return choice, lambda: schema["enum"][choice.currentIndex()]
    if kind == "boolean":
        tick = QCheckBox()
        tick.setChecked(bool(value))
        return tick, tick.isChecked
    if kind not in ("integer", "number"):
        return None
    spin: Any = QSpinBox() if kind == "integer" else DecimalField(decimals=8)
    spin.setStepType(QSpinBox.StepType.AdaptiveDecimalStepType)
    spin.setMinimum(schema.get("minimum", schema.get("exclusiveMinimum", -_LARGEST)))
    spin.setMaximum(schema.get("maximum", schema.get("exclusiveMaximum", _LARGEST)))
    spin.setValue(value)
    return spin, spin.value
