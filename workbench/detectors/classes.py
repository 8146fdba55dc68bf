"""Picking classes from those that a detector knows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches

# For each class that a detector reports, the numbers of the known classes that count as it.
ClassGroups = tuple[tuple[int, ...], ...]

_MOST_LISTED = 12


class ClassError(ValueError):
    """The classes cannot be found as asked. The message reads on from the detector's name."""


@dataclass(frozen=True)
class ClassList:
    """The classes that a detector can find."""

    names: Mapping[int, str]  # by number
    count: int = 0  # a number under this picks a class too, whether or not it has a name
    aliases: Mapping[str, tuple[int, ...]] = field(default_factory=dict)  # further names, tried first

    def pick(self, wanted: Sequence[str | int]) -> dict[str, tuple[int, ...]]:
        """Each wanted class's name and numbers, in order. Names joined by commas are one class."""
        picked = [self._group(each) for each in wanted]
        if not picked:
            raise ClassError("needs at least one class to find")
        names = Counter(name for name, _ in picked)
        numbers = Counter(number for _, group in picked for number in group)
        twice = [self._name(number) for number, count in numbers.items() if count > 1]
        if twice := twice or [name for name, count in names.items() if count > 1]:
            raise ClassError(f"was asked for the class {twice[0]!r} twice")
        return dict(picked)

    def _group(self, wanted: str | int) -> tuple[str, tuple[int, ...]]:
        if whole := self._match(wanted):
            return whole
        parts = []
        for part in wanted.split(",") if isinstance(wanted, str) else [wanted]:
            if not (match := self._match(part)):
                raise self._unknown(str(part).strip())
            parts.append(match)
        return ",".join(name for name, _ in parts), tuple(n for _, numbers in parts for n in numbers)

    def _match(self, wanted: str | int) -> tuple[str, tuple[int, ...]] | None:
        text = str(wanted).strip()
        if isinstance(wanted, str):
            known = [*self.aliases.items(), *((name, (number,)) for number, name in self.names.items())]
            alike = [each for each in known if each[0].casefold() == text.casefold()]
            if alike:
                return next((each for each in alike if each[0] == text), alike[0])
        if text.isdecimal() and len(text) < 10 and int(text) < self.count:
            return self._name(int(text)), (int(text),)
        return None

    def _name(self, number: int) -> str:
        return self.names.get(number, str(number))

    def _unknown(self, text: str) -> ClassError:
        names = list(self.names.values())
        if self.count and text.isdecimal():
            return ClassError(f"has no class {text}: its classes go from 0 to {self.count - 1}")
        if not names:
            return ClassError(f"does not name its {self.count} classes; give a number from 0 with --class")
        if len(names) == 1:
            return ClassError(f"finds only the class {names[0]}, not {text}")
        listed = list(dict.fromkeys([*get_close_matches(text.casefold(), names), *names]))[:_MOST_LISTED]
        more = ", ..." * (len(names) > _MOST_LISTED)
        return ClassError(f"has no class {text!r}; its classes are {', '.join(listed)}{more}")
