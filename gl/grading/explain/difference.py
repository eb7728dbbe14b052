"""What differs between two values, said without either of them."""

import cmath
from collections import Counter
from collections.abc import Callable, Mapping, Set
from contextlib import suppress
from numbers import Number
from typing import Any

from msgspec.structs import replace

from gl.grading.explain.records import Difference

Accepts = Callable[[Any, Any], bool]  # the test's own comparison, of theirs and the expected

TYPES = {
    "NoneType": "None",
    "bool": "True or False",
    "int": "an int",
    "integer": "an int",
    "float": "a float",
    "floating": "a float",
    "str": "a string",
    "list": "a list",
    "tuple": "a tuple",
    "set": "a set",
    "dict": "a dict",
    "ndarray": "an array",
    "Tensor": "a tensor",
    "DataFrame": "a DataFrame",
    "Series": "a Series",
    "generator": "a generator",
    "function": "a function",
    "object": "another kind of object",
}
# A student's process chooses the place, so it is kept too small to spell out a hidden input.
DEEPEST_PLACE, LAST_PLACE = 3, 999
MOST_ENTRIES = 200  # that are put to the test's comparison one by one
_SENTENCES = {
    "none": "",
    "axes": "has the wrong number of axes",
    "transposed": "has its axes in the wrong order",
    "long": "is too long",
    "short": "is too short",
    "missing": "lacks a key or an item",
    "extra": "has a key or an item too many",
    "columns": "has the wrong columns",
    "index": "has the wrong index",
    "dtype": "has the wrong dtype",
    "order": "has the right items in the wrong order",
    "rounding": "is off only by rounding, which this test does not allow",
    "spacing": "differs only in spaces or line breaks",
    "case": "differs only in capitals",
    "nan": "is NaN",
    "value": "has the wrong value",
    "property": "lacks a property that the test asks for, and that the model's value has",
}


def sentence(subject: str, found: Difference) -> str:
    """The difference in words. `subject` names their value."""
    if found.flaw == "type":
        theirs, expected = (list(TYPES.values())[number % len(TYPES)] for number in found.types)
        said = f"is {theirs}, where {expected} is expected"
    elif not (said := _SENTENCES[found.flaw]):
        return ""
    if found.axis in range(DEEPEST_PLACE + 1):
        said += f" along axis {found.axis}"
    place = found.place
    if not place or len(place) > DEEPEST_PLACE or not all(0 <= i <= LAST_PLACE for i in place):
        return f"{subject} {said}."
    entry = f"{subject} first goes wrong at position {list(place)}"
    return f"{entry}." if found.flaw == "value" else f"{entry}, which {said}."


def difference(got: Any, expected: Any, accepts: Accepts) -> Difference:
    """The first of type, shape, order and entries in which the two differ."""
    if isinstance(got, Number) and isinstance(expected, Number):
        return Difference("none") if accepts(got, expected) else _of_numbers(got, expected)
    types = _type(got), _type(expected)
    if all(hasattr(value, "iloc") for value in (got, expected)) and types[0] == types[1]:
        return _of_tables(got, expected, accepts)
    if any(hasattr(value, "shape") for value in (got, expected)):
        with suppress(TypeError, ValueError):
            return _of_arrays(got, expected, accepts)
    is_mixed = {type(got), type(expected)} == {list, tuple}
    if types[0] != types[1] and not (is_mixed and accepts(type(got)(expected), expected)):
        return Difference("type", types=types)
    if isinstance(expected, str):
        return _of_texts(got, expected)
    if isinstance(expected, Mapping | Set):
        return _of_keys(got, expected, accepts)
    if isinstance(expected, list | tuple):
        return _of_sequences(got, expected, accepts)
    return Difference("none" if got == expected else "value")


def _type(value: Any) -> int:
    names = list(TYPES)
    return next(
        names.index(kind.__name__) for kind in type(value).__mro__ if kind.__name__ in TYPES
    )


def _of_numbers(got: Any, expected: Any) -> Difference:
    if got == expected or (got != got and expected != expected):
        return Difference("none")
    is_exact = all(hasattr(value, "__index__") for value in (got, expected))
    if not is_exact and cmath.isclose(got, expected, rel_tol=1e-9, abs_tol=1e-12):
        return Difference("rounding")
    return Difference("nan" if got != got else "value")


def _of_texts(got: str, expected: str) -> Difference:
    if got == expected:
        return Difference("none")
    if "".join(got.split()) == "".join(expected.split()):
        return Difference("spacing")
    return Difference("case" if got.lower() == expected.lower() else "value")


def _of_keys(got: Any, expected: Any, accepts: Accepts) -> Difference:
    if set(got) != set(expected):
        return Difference("missing" if set(expected) - set(got) else "extra")
    if not isinstance(expected, Mapping):
        return Difference("none")
    flaw = _of_entries([got[key] for key in expected], list(expected.values()), accepts).flaw
    return Difference(flaw if flaw in ("none", "rounding") else "value")


def _of_sequences(got: Any, expected: Any, accepts: Accepts) -> Difference:
    if len(got) != len(expected):
        return Difference("long" if len(got) > len(expected) else "short")
    found = _of_entries(got, expected, accepts)
    is_shuffled = found.place and Counter(map(repr, got)) == Counter(map(repr, expected))
    return Difference("order") if is_shuffled else found


def _of_entries(got: Any, expected: Any, accepts: Accepts) -> Difference:
    least = Difference("none")
    for number, pair in enumerate(zip(got, expected, strict=True)):
        found = difference(*pair, accepts)
        if found.flaw == "rounding":
            least = found
        elif found.flaw != "none":
            return replace(found, place=(number, *found.place))
    return least


def _of_arrays(got: Any, expected: Any, accepts: Accepts) -> Difference:
    import numpy as np

    if not all(
        hasattr(v, "shape") or isinstance(v, list | tuple | Number) for v in (got, expected)
    ):
        raise TypeError("not an array")
    ours, theirs = (np.asarray(v.detach() if hasattr(v, "detach") else v) for v in (expected, got))
    if not ours.ndim and theirs.size > 1 and accepts(np.full(theirs.shape, ours), expected):
        ours = np.full(theirs.shape, ours)  # the test holds every entry against one number
    if theirs.ndim != ours.ndim:
        is_scalar = not hasattr(got, "shape") or not hasattr(expected, "shape")
        if is_scalar and 0 in (theirs.ndim, ours.ndim):
            raise TypeError("a number for an array")
        return Difference("axes")
    if theirs.shape != ours.shape:
        if sorted(theirs.shape) == sorted(ours.shape):
            return Difference("transposed")
        axis = next(i for i in range(ours.ndim) if theirs.shape[i] != ours.shape[i])
        flaw = "long" if theirs.shape[axis] > ours.shape[axis] else "short"
        return Difference(flaw, axis=axis if ours.ndim > 1 else None)  # type: ignore[arg-type]
    if {theirs.dtype.kind, ours.dtype.kind} <= set("biufc"):
        is_single = "float32" in (theirs.dtype.name, ours.dtype.name)
        relative, absolute = (1e-5, 1e-7) if is_single else (1e-9, 1e-12)
        wrong = np.argwhere(~np.isclose(theirs, ours, relative, absolute, equal_nan=True))
        places = (tuple(map(int, each)) for each in wrong[:MOST_ENTRIES])
        for place in places:
            if not accepts(theirs[place], ours[place]):
                return Difference("nan" if np.isnan(theirs[place]) else "value", place)
        if len(wrong):
            return Difference("value")
        is_same = np.array_equal(theirs, ours, equal_nan=True)
        found = Difference("none" if is_same else "rounding")
    else:
        found = difference(theirs.tolist(), ours.tolist(), accepts)
    is_typed = all(getattr(value, "ndim", 0) for value in (got, expected))
    if found.flaw == "none" and is_typed and theirs.dtype.kind != ours.dtype.kind:
        return Difference("dtype")
    return found


def _of_tables(got: Any, expected: Any, accepts: Accepts) -> Difference:
    if list(getattr(got, "columns", ())) != list(getattr(expected, "columns", ())):
        return Difference("columns")
    found = _of_arrays(got.to_numpy(), expected.to_numpy(), accepts)
    if found.flaw in ("none", "rounding", "dtype") and list(got.index) != list(expected.index):
        return Difference("index")
    if found.flaw == "none" and str(got.dtypes) != str(expected.dtypes):
        return Difference("dtype")
    return found
