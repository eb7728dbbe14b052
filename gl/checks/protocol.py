"""What the judge may ask of a student's process, and what comes back."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct

from gl.checks.wire import Packet

REPLY_BYTES = 32 << 20
MAX_CASES = 2000
Text = Annotated[str, Meta(max_length=1000)]
Positions = Annotated[tuple[int, ...], Meta(max_length=100)]  # of arguments, from 1

# value: the object itself. call: its result.
# gradients: those of the result, by parameter name and argument position.
Action = Literal["value", "call", "gradients"]


class Request(Struct, frozen=True, array_like=True):
    target: str | int  # a name in the notebook, or the number of a kept object
    attribute: str
    action: Action
    cases: tuple[Packet, ...]  # each is (args, kwargs)
    seed: int
    first: bool  # objects kept for earlier requests may go
    watch: tuple[str, ...]  # library functions to look out for, as "package.name"


class Raised(Struct, frozen=True, array_like=True, tag=1):
    kind: Text
    message: Text


class Reply(Struct, frozen=True, array_like=True):
    outcomes: Annotated[tuple[Packet | Raised, ...], Meta(max_length=MAX_CASES)]
    shortcut: Text = ""
    changed: Annotated[dict[int, Positions], Meta(max_length=MAX_CASES)] = {}  # by case


# Swapping NumPy's generator for one of these is far quicker than copying its state out and back.
_spares: list[np.random.MT19937] = []
_numpy: Any = np.random  # its type stubs lack the two functions for that


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generators, and put them back afterwards."""
    torch = sys.modules.get("torch")
    states = random.getstate(), _numpy.get_bit_generator(), torch and torch.get_rng_state()
    random.seed(seed)
    spare = _spares.pop() if _spares else np.random.MT19937(0)
    _numpy.set_bit_generator(spare)
    np.random.seed(seed % 2**32)
    if torch:
        torch.default_generator.manual_seed(seed)
    try:
        yield
    finally:
        random.setstate(states[0])
        _numpy.set_bit_generator(states[1])
        _spares.append(spare)
        if torch:
            torch.set_rng_state(states[2])


def default_floats() -> Any:
    """torch's default dtype if a notebook has changed it from float32, and otherwise None."""
    torch = sys.modules.get("torch")
    changed = torch and torch.get_default_dtype() != torch.float32
    return torch.get_default_dtype() if torch and changed else None


@contextmanager
def using_floats(dtype: Any) -> Iterator[None]:
    """Make `dtype` torch's default for a while; None stands for float32."""
    before = default_floats()
    if dtype == before:
        yield
        return
    torch = sys.modules["torch"]
    torch.set_default_dtype(dtype or torch.float32)
    try:
        yield
    finally:
        torch.set_default_dtype(before or torch.float32)
