"""What an explanation says, and what it is made from."""

from typing import Literal

from msgspec import Struct

LIBRARIES = {"np": "numpy", "pd": "pandas", "torch": "torch", "math": "math"}  # by usual name
SECRET_TAG = "secret"


class Outcome(Struct, frozen=True, omit_defaults=True):
    """What a call did."""

    kind: Literal["gives", "raises", "hangs"]
    text: str = ""  # the value or the error, as Python prints it
    line: str = ""  # of the notebook, where it raised


class Explanation(Struct, frozen=True, omit_defaults=True):
    """Why a plain test failed. The student may see all of it."""

    message: str = ""  # that the test's author wrote for this failure
    call: str = ""  # ready to paste
    theirs: Outcome | None = None
    model: Outcome | None = None
    difference: str = ""  # a sentence that holds no value


class Example(Struct, frozen=True, array_like=True):
    call: str  # statements, of which the last gives the value
    model: Outcome
    value: bytes = b""  # pickled: the model's, or for a property the call's arguments


class Family(Struct, frozen=True):
    """Calls of one function whose results a test examines in one way."""

    function: str
    lines: frozenset[int]  # of the test, that make or examine such a call
    check: str  # raises unless `got` passes for `expected`; empty if only an error is sure to fail
    prelude: tuple[str, ...]  # what the check needs
    examples: tuple[Example, ...] = ()  # from the smallest
    seconds: float = 0  # that the model took for the slowest
    is_property: bool = False  # so other values than the model's may pass


Table = dict[str, tuple[Family, ...]]  # by grade id

Flaw = Literal[
    "none", "type", "axes", "transposed", "long", "short", "missing", "extra", "columns", "index",
    "dtype", "order", "rounding", "spacing", "case", "nan", "value", "property",
]  # fmt: skip


class Difference(Struct, frozen=True):
    """How two values differ. It may be about a hidden case, so it has no room for text."""

    flaw: Flaw
    place: tuple[int, ...] = ()  # of the first wrong entry
    axis: int | None = None
    types: tuple[int, ...] = ()  # theirs and the expected one, as positions in `difference.TYPES`
