"""What is wrong with users' tables: questions that a setting answers, and several at once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from dsa_core.support.errors import InputError


class Question(InputError):
    """A problem that a setting solves. A page shows `text`, and names its own control.

    Args:
        text: The cause, and what is asked.
        option: The command's option that answers it.
        example: What to give that option.
        codes: If it asks what codes mean: by their name in a mapping, the possible answers.
    """

    def __init__(
        self,
        text: str,
        option: str,
        example: str = "",
        codes: dict[str, tuple[str, ...]] | None = None,
    ) -> None:
        super().__init__(f"{text} Use {option} {example}".strip() + ".")
        self.text, self.option, self.codes = text, option, codes or {}


class Several(InputError):
    def __init__(self, problems: Sequence[InputError]) -> None:
        listed = " ".join(f"({number}) {each}" for number, each in enumerate(problems, 1))
        super().__init__(f"{len(problems)} problems. {listed}")
        self.problems = problems


def each_problem(error: InputError) -> Sequence[InputError]:
    return error.problems if isinstance(error, Several) else [error]


class Problems:
    """Collects the errors of independent steps, so that one run names them all."""

    def __init__(self) -> None:
        self.found: list[InputError] = []

    def add(self, error: InputError) -> None:
        known = set(map(str, self.found))
        self.found += [each for each in each_problem(error) if str(each) not in known]

    @contextmanager
    def noting(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.add(error)

    def stop_if_any(self) -> None:
        if self.found:
            raise Several(self.found) if self.found[1:] else self.found[0]
