"""The error that users' data or options cause."""

from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from types import UnionType
from typing import TypeVar

Kind = TypeVar("Kind")


class InputError(ValueError):
    """Input that cannot be used. The message says what to change; `code` is stable."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class MissingFileError(InputError, FileNotFoundError):
    pass


def existing_file(path: str | PathLike[str]) -> Path:
    file = Path(expect(path, str | PathLike, "the path of a file"))
    if not file.is_file():
        raise MissingFileError("file_not_found", f"There is no file {path}.")
    return file


def require(what: str, rules: Mapping[str, bool]) -> None:
    """Check parameters: each rule, in words, and whether it holds."""
    for rule, holds in rules.items():
        if not holds:
            raise InputError("bad_parameter", f"{what}: {rule}.")


def expect(given: Kind, kind: type | UnionType, what: str, advice: str = "") -> Kind:
    """The argument, if it is of the right class."""
    if not isinstance(given, kind):
        detail = f"Expected {what}, not {type(given).__name__}. {advice}"
        raise InputError("wrong_type", detail.strip())
    return given


def one_of(given: object, choices: Collection[str], name: str) -> str:
    """The parameter, if it is one of the choices."""
    if not (isinstance(given, str) and given in choices):
        raise InputError("bad_parameter", f"{name} is one of {', '.join(choices)}, not {given!r}.")
    return given


def suggestion(unknown: str, known: Iterable[str]) -> str:
    """A sentence with the known name that is nearest, if any is near, and then all of them."""
    names = sorted(known)
    if not names:
        return "There are none here."
    unknown = unknown[:100].lower()
    nearest = get_close_matches(unknown, names, 1) or [n for n in names if unknown in n.split("_")]
    listed = f"The known ones are {', '.join(names)}."
    return f"Did you mean {nearest[0]}? {listed}" if nearest else listed
