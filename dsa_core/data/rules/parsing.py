"""From a rule's text to its condition. The text is parsed, and never run as code.

rule       = all {"or" all}
all        = one {"and" one}
one        = "not" one | ("(" rule ")" | criterion) ["for" span]
criterion  = name [operator value ["within" span] | ("rises" | "falls") value "in" span]
"""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any, Literal, NoReturn

from dsa_core.data.rules.criteria import Change, Comparison, Criterion, State
from dsa_core.data.rules.logic import Condition, Joined, Lasting, Not
from dsa_core.data.typed import conversion_meant, value_meant, variable_meant
from dsa_core.data.units import Conversion
from dsa_core.data.variables import VARIABLES, Meaning, find_variable, variable_named
from dsa_core.support.errors import InputError
from dsa_core.tables.table import column_key
from dsa_core.timeline import LONGEST_STAY_HOURS

MOST_CHARACTERS, MOST_CRITERIA, MOST_LEVELS = 1000, 20, 10

_EXAMPLE = "Write a measurement and a limit, such as: map <= 65."
_KEYWORD = r"(?:and|or|not|for|within|rises?|falls?)\b"
_LETTERS = r"[^\s()<>=≤≥!&|\"]+"
# A unit may follow a name in brackets, as in a table's header.
_NAME = (
    rf'"[^"]+"|(?!{_KEYWORD}){_LETTERS}(?:\s+(?!{_KEYWORD}|[-−.\d]){_LETTERS})*'
    r"(?:\s*\([^()<>=≤≥]+\)(?=\s*[<>≤≥]))?"
)
_UNIT = rf"(?!{_KEYWORD}|in\b){_LETTERS}"
_NUMBER = r"[-−+]?(?:\d+(?:[.,]\d+)*|\.\d+)(?:e[-+]?\d+)?"
_OPERATORS = {"≤": "<=", "≥": ">=", "=<": "<=", "=>": ">="}
_TIME_UNIT = r"(?:m|mins?|minutes?|h|hrs?|hours?|d|days?)\b"
_HOURS = {"m": 1 / 60, "h": 1, "d": 24}


class RuleError(InputError):
    """A mistake in a rule's `text`, from character `start` up to `end`, counted from 0."""

    def __init__(self, problem: str, text: str, start: int, end: int) -> None:
        self.problem, self.text, self.start, self.end = problem, text, start, end
        before = " ".join(text[:start].split())[-30:]
        after = f", after “{before}”" if before else ""
        super().__init__(f"In the rule, at character {start + 1}{after}: {problem}")

    def __reduce__(self) -> tuple[type, tuple[str, str, int, int]]:
        return RuleError, (self.problem, self.text, self.start, self.end)


def parse(text: str, own: Collection[str] | None) -> Condition:
    """The condition that `text` states. The arguments are those of `Rule.parse`."""
    if len(text) > MOST_CHARACTERS:
        problem = f"A rule may have at most {MOST_CHARACTERS:,} characters."
        raise RuleError(problem, text, MOST_CHARACTERS, len(text))
    return _Parser(text, own).whole()


def name_as_text(name: str) -> str:
    """A variable's name, in quotes if it would otherwise be read as part of the language."""
    return name if re.fullmatch(_NAME, name, re.IGNORECASE) else f'"{name}"'


class _Parser:
    def __init__(self, text: str, own: Collection[str] | None) -> None:
        self.text, self.own = text, own
        # What was taken last lies from `start` up to `at`.
        self.start = self.at = self.criteria = 0

    def whole(self) -> Condition:
        condition = self.rule(0)
        if self.take(r"\)"):
            self.refuse("This bracket closes none. Remove it.")
        if not self.peek("$"):
            self.expected("Join criteria with “and” or “or”.")
        return condition

    def rule(self, level: int) -> Condition:
        return self.joined("or", lambda: self.joined("and", lambda: self.one(level)))

    def joined(self, by: Literal["and", "or"], part: Callable[[], Condition]) -> Condition:
        parts = [part()]
        while self.take(rf"{by}\b"):
            parts.append(part())
        return Joined(by=by, parts=tuple(parts)) if len(parts) > 1 else parts[0]

    def one(self, level: int) -> Condition:
        if level > MOST_LEVELS:
            self.refuse(f"Brackets and “not” may be at most {MOST_LEVELS} deep.")
        if self.take(r"not\b"):
            return Not(opposite_of=self.one(level + 1))
        if self.take(r"\("):
            opened, part = self.start, self.rule(level + 1)
            if self.peek("$"):
                raise RuleError("This bracket is never closed.", self.text, opened, opened + 1)
            self.need(r"\)", "Close the bracket, or join criteria with “and” or “or”.")
        else:
            part = self.criterion()
        return Lasting(part=part, for_hours=self.span()) if self.take(r"for\b") else part

    def criterion(self) -> Criterion:
        meaning = self.variable()
        name, variable = meaning.variable, variable_named(meaning.variable)
        self.criteria += 1
        if self.criteria > MOST_CRITERIA:
            self.refuse(f"A rule may have at most {MOST_CRITERIA} criteria.")
        if operator := self.take(r"[<>]=?|[≤≥]|=[<>]"):
            return self.comparison(meaning, _OPERATORS.get(operator, operator))
        if verb := self.take(r"(?:rises?|falls?)\b(?:\s+by\b)?"):
            return self.change(meaning, "rises" if verb.lower().startswith("r") else "falls")
        yes_or_no = "=" in variable.unit or name not in VARIABLES
        if not yes_or_no or self.peek(rf"[=!]|{_NUMBER}"):
            usual = f"{name} alone, or not {name}" if "=" in variable.unit else "<, <=, > or >="
            self.expected(f"For {variable.label}, write {usual}.")
        if variable.static:
            return Comparison(variable=name, operator=">=", limit=1, hold_hours=variable.hold_hours)
        if self.take(r"within\b"):
            self.refuse(f"{variable.label} is on or off until it changes. Leave “within” out.")
        return State(variable=name)

    def variable(self) -> Meaning:
        spelling = self.need(_NAME, _EXAMPLE).strip('"')
        if self.own is None and not find_variable(spelling) and re.match(r"[^\W\d]", spelling):
            return Meaning(column_key(spelling))
        with self.pointing():
            return variable_meant(spelling, self.own or (), _EXAMPLE)

    def comparison(self, meaning: Meaning, operator: Any) -> Comparison:
        variable = variable_named(meaning.variable)
        number, start = self.need(_NUMBER, "Give the limit as a number."), self.start
        conversion = self.conversion(meaning)
        limit = self.value(number, start, conversion, variable.low, variable.high, meaning)
        if variable.kind == "state" and limit not in (0, 0.5, 1):
            self.refuse(f"{variable.label} is on or off, and has no dose. Write its name alone.")
        hold = self.span() if self.take(r"within\b") else variable.hold_hours
        return Comparison(
            variable=meaning.variable, operator=operator, limit=limit, hold_hours=hold
        )

    def change(self, meaning: Meaning, direction: Literal["rises", "falls"]) -> Change:
        variable, measure = variable_named(meaning.variable), "unit"
        number, start = self.need(_NUMBER, "Say by how much, such as 0.3 or 1.5x."), self.start
        if self.take(r"(?:x|×|times|-?fold)(?!\w)"):
            measure, amount = "x", self.value(number, start, Conversion(), 1, 1000)
        elif not variable.conversion("%") and self.take("%"):
            most = 100 if direction == "falls" else 100_000
            measure, amount = "%", self.value(number, start, Conversion(), 0, most)
        else:
            # A difference of 9 °F is one of 5 °C.
            conversion = self.conversion(meaning).model_copy(update={"offset": 0})
            amount = self.value(number, start, conversion, 0, variable.high - variable.low, meaning)
        if amount == (1 if measure == "x" else 0):
            self.refuse("That is no change. Give a larger one.")
        self.need(r"(?:in|within)\b", "Say over what time, such as: in 48 h.")
        fields = {"direction": direction, "amount": amount, "measure": measure}
        return Change.model_validate(
            fields | {"variable": meaning.variable, "span_hours": self.span()}
        )

    def conversion(self, meaning: Meaning) -> Conversion:
        """From the unit that follows, if any. A word that is none may begin another criterion."""
        variable, unit = variable_named(meaning.variable), self.peek(rf"{_UNIT}(?:\s+{_UNIT})*")
        if unit and not variable.conversion(unit) and self.peek(rf"(?:{_NAME})\s*[<>≤≥]"):
            self.expected("Join criteria with “and” or “or”.")
        with self.pointing():
            return conversion_meant(variable, self.take(re.escape(unit)) if unit else meaning.unit)

    def value(
        self,
        number: str,
        start: int,
        conversion: Conversion,
        low: float,
        high: float,
        meaning: Meaning | None = None,
    ) -> float:
        """The `number` that was taken at `start`, which must lie from `low` to `high`."""
        self.start = start
        with self.pointing():
            value = value_meant(number.replace("−", "-"), conversion, low, high)
        if not low <= value <= high:
            unit, *others = variable_named(meaning.variable).units if meaning else [""]
            advice = f" Add the unit if you mean {' or '.join(others)}." if others else ""
            self.refuse(f"This must lie between {low:g} and {f'{high:g} {unit}'.strip()}.{advice}")
        return value

    def span(self) -> float:
        """A duration, in hours."""
        advice = "Give a time in min, h or d, such as 2 h."
        number, start = self.need(_NUMBER, advice), self.start
        hours = _HOURS[self.need(_TIME_UNIT, advice)[0].lower()]
        return self.value(number, start, Conversion(), 0, LONGEST_STAY_HOURS / hours) * hours

    def peek(self, pattern: str) -> str:
        """What comes next, if it matches. The end of the text matches as a space."""
        found = self._match(pattern)
        return (found[1] or " ") if found else ""

    def take(self, pattern: str) -> str:
        if not (found := self._match(pattern)):
            return ""
        self.start, self.at = found.span(1)
        return found[1]

    def need(self, pattern: str, advice: str) -> str:
        return self.take(pattern) or self.expected(advice)

    def expected(self, advice: str) -> NoReturn:
        """Refuse what comes next."""
        found = self.take(rf"{_LETTERS}|[<>=!&|]+|\S|$")
        self.refuse(f"“{found}” cannot stand here. {advice}" if found else advice)

    def refuse(self, problem: str) -> NoReturn:
        """Refuse what was taken last."""
        raise RuleError(problem, self.text, self.start, self.at)

    @contextmanager
    def pointing(self) -> Iterator[None]:
        """Point an `InputError` at what was taken last."""
        try:
            yield
        except InputError as error:
            self.refuse(str(error))

    def _match(self, pattern: str) -> re.Match[str] | None:
        return re.compile(rf"\s*+({pattern})", re.IGNORECASE).match(self.text, self.at)
