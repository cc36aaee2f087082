"""What was understood while reading, and the wording that the messages share."""

import re
import shlex
import warnings
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from avbayes.errors import AvbayesWarning


class Notes:
    """Sentences for ``attrs["notes"]``; those that must not be missed are also warnings."""

    def __init__(self) -> None:
        self.lines: dict[str, bool] = {}
        self.dropped: Counter[tuple[str, str]] = Counter()

    def add(self, line: str) -> None:
        self.lines.setdefault(line, False)

    def warn(self, line: str) -> None:
        self.lines[line] = True

    def drop(self, number: float, unit: str, reason: str) -> None:
        if number:
            self.dropped[unit, reason] += round(number)

    def repeated(self, number: int, unit: str, expected: bool) -> None:
        line = f"{plural(number, unit)} repeated a subject and stimulus; their counts were summed."
        (self.add if expected else self.warn)(line)

    @property
    def warnings(self) -> list[str]:
        return [line for line, urgent in self.lines.items() if urgent]

    def close(self) -> str:
        """Issue the warnings and return every note, one a line."""
        if self.dropped:
            parts = (f"{plural(n, unit)} {why}" for (unit, why), n in sorted(self.dropped.items()))
            self.warn(f"Dropped {'; '.join(parts)}.")
        package = (str(Path(__file__).parents[1]),)
        for line in self.warnings:
            warnings.warn(line, AvbayesWarning, skip_file_prefixes=package)
        return "\n".join(self.lines)


def option(name: str, *values: str) -> str:
    """Name an option for Python, and for the command line so that it can be pasted."""
    flag = f"--{name.replace('_', '-')}"
    choices = [f"{flag} {_for_shell(value)}" for value in values] or [flag]
    return f"{series(choices, 'or')} (in Python, {name}=)"


def _for_shell(value: str) -> str:
    """Double quotation marks, where they will do, also work on Windows."""
    if re.fullmatch(r"[\w.,:=/+-]+", value):
        return value
    return shlex.quote(value) if re.search(r'["$`!\\]', value) else f'"{value}"'


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def quote(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def listed(values: Iterable[object], most: int = 8, quoted: bool = True, word: str = "") -> str:
    """The first few values, and how many more there are. A `word` stands before the last one."""
    items = list(values)
    shown = [quote(item) if quoted else str(item) for item in items[:most]]
    if len(items) > most:
        return f"{', '.join(shown)} {word or 'and'} {len(items) - most:,} more"
    if word and len(shown) > 1:
        return f"{', '.join(shown[:-1])} {word} {shown[-1]}"
    return ", ".join(shown)


def series(items: Iterable[object], word: str = "and") -> str:
    """A list as prose has it: "a, b and c"."""
    return listed(items, most=12, quoted=False, word=word)
