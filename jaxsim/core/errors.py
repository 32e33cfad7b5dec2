"""Errors that name the value, the cause and the fix. The command line prints them plainly."""

import difflib
import numbers
from collections.abc import Iterable
from typing import Any

MAX_COUNT = 2**31 - 1


class InputError(ValueError):
    """Something that the caller passed cannot be used."""


class InputTypeError(InputError, TypeError):
    """Something that the caller passed is of the wrong kind."""


def unknown_name(kind: str, name: Any, choices: Iterable[Any]) -> InputError:
    """The error for a name that is not among `choices`, with the nearest one as a hint."""
    known = sorted(map(str, choices))
    nearest = difflib.get_close_matches(str(name).lower(), known, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(known)}.")


def check_count(name: str, value: Any, low: int = 1, high: int = MAX_COUNT) -> int:
    """Return `value` as an int, if it is a whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise InputTypeError(f"{name} must be a whole number, but it is {value!r}.")
    count = int(value)
    if not low <= count <= high:
        bound = f"at least {low:,}" if count < low else f"at most {high:,}"
        raise InputError(f"{name} must be {bound}, but it is {count:,}.")
    return count
