"""The one error that commands and pages show to users in place of a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(ValueError):
    """Something the user gave cannot be used. The message is one line and says what to do."""


# What a user can mend. Anything else is a fault of ours.
USER_ERRORS = InputError, OSError


def error_text(error: Exception) -> str:
    """One of `USER_ERRORS` in one line."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def first_line(error: BaseException) -> str:
    """A library's message, cut down to fit inside one of ours."""
    return (str(error).strip() or type(error).__name__).splitlines()[0]


def first_problem(error: "ValidationError") -> str:
    """The first field that failed validation, and why."""
    problem = error.errors()[0]
    field = ".".join(map(str, problem["loc"]))
    cause = problem["msg"].removeprefix("Value error, ")
    return f"{field}: {cause}" if field else cause


@contextmanager
def checking(what: str) -> Iterator[None]:
    """Turn a failed validation into an `InputError` about `what`."""
    from pydantic import ValidationError

    try:
        yield
    except ValidationError as error:
        raise InputError(f"{what}: {first_problem(error).rstrip('.')}.") from error
