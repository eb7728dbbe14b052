"""Values as plain data, to cross between the judge and a student's process.

A value arrives equal, or `pack` says why it cannot. Only a student's result is treated loosely:
what merely holds numbers, such as a range or a DataFrame, arrives as a list or an array, and what
is not data stays behind. gl/checks/kinds.py lists the types beyond the built-in ones.

A number, string or None stands for itself, and anything else is a list that starts with a tag.
The bytes of arrays travel beside that structure, which can therefore have a much tighter size cap.
Nothing is unpickled, and `unpack` trusts nothing that it reads.
"""

import math
import numbers
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, MappingView, Set
from functools import lru_cache
from itertools import islice
from typing import Annotated, Any

import msgspec
import numpy as np

from gl.checks.kinds import KINDS, MAX_ITEMS, Kind, is_a, kind_of

STRUCTURE_BYTES = 4 << 20
MAX_ENTRIES = 1 << 25  # of an array
MAX_DIGITS = 100_000  # of a whole number, in base 16
LONG_LIST = 2000
DTYPES = {np.dtype(code).name for code in "?bBhHiIqQefdFD"}
TEXT_OR_TIME = re.compile(r"[<|]([US][1-9]\d*|[Mm]8(\[\w+\])?)")  # the other dtypes that cross
_WORD = 1 << 63  # larger whole numbers cross as text
_AS_THEY_ARE = {type(None), bool, float, str, bytes}
_ATOMS = {*_AS_THEY_ARE, int}
CONTAINERS = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}


class Packet(msgspec.Struct, frozen=True, array_like=True, tag=0):
    structure: Annotated[bytes, msgspec.Meta(max_length=STRUCTURE_BYTES)]
    buffers: Annotated[tuple[bytes, ...], msgspec.Meta(max_length=1 << 16)] = ()


class Garbled(Exception):
    """A packet is not one that `pack` makes."""


def is_array(value: object) -> bool:
    return isinstance(value, np.ndarray) or is_a(value, "torch", "Tensor")


def is_sparse(value: object) -> bool:
    return is_a(value, "scipy.sparse", "sparray") or is_a(value, "scipy.sparse", "spmatrix")


def is_data(value: object) -> bool:
    return is_a(value, "torch_geometric.data", "Data")


def pack(value: Any, keep: Callable[[Any], int] | None = None) -> Packet:
    """With `keep`, pack a student's result. `keep` stores what is not data, and numbers it."""
    packer = _ResultPacker(keep) if keep else _Packer()
    try:
        structure = msgspec.msgpack.encode(packer.plain(value))
    except RecursionError:
        raise ValueError("the value holds itself, or is nested too deeply to be checked") from None
    if len(structure) > STRUCTURE_BYTES:
        raise ValueError("the value has too many parts to be checked")
    return Packet(structure, tuple(packer.buffers))


def unpack(
    packet: Packet, handle: Callable[[int, str], Any] | None = None, floats: Any = None
) -> Any:
    """`handle` makes the stand-in for a kept object, from its number and the name of its type.

    With a torch dtype as `floats`, float32 tensors arrive in that dtype.
    """
    try:
        unpacker = _Unpacker(packet.buffers, handle, floats)
        return unpacker.value(msgspec.msgpack.decode(packet.structure))
    except Exception as error:
        raise Garbled(type(error).__name__) from error


class _Packer:
    """Packs what arrives equal, and refuses the rest. Iterators and views become lists."""

    def __init__(self) -> None:
        self.buffers: list[bytes] = []

    def plain(self, value: Any) -> Any:
        if type(value) in _AS_THEY_ARE:
            return value
        if type(value) is int:
            return self.integer(value)
        if type(value) in (list, tuple, set, frozenset):
            return self.container(type(value).__name__, value)
        if type(value) is dict:
            return ["dict", [[self.plain(key), self.plain(item)] for key, item in value.items()]]
        if type(value) is np.ndarray:
            return self.array(value)
        if isinstance(value, np.generic) and not isinstance(value, str | bytes):
            return self.scalar(value)
        if is_a(value, "torch", "Tensor"):
            return self.tensor(value.detach().cpu())
        if kind := self.kind_of(value):
            return self.in_parts(kind, kind.parts(value))
        return self.as_built_in(value)

    def kind_of(self, value: Any) -> Kind | None:
        return kind_of(value)

    def in_parts(self, kind: Kind, parts: Iterable[Any]) -> list[Any]:
        return [kind.tag, [self.plain(part) for part in parts]]

    def integer(self, whole: int) -> Any:
        if whole.bit_length() > 4 * MAX_DIGITS - 16:
            raise ValueError("a whole number has too many digits to be checked")
        return whole if -_WORD <= whole < _WORD else ["int", hex(whole)]

    def container(self, name: str, items: Any) -> list[Any]:
        plain = self.plain
        return [name, [i if type(i) is int and -_WORD <= i < _WORD else plain(i) for i in items]]

    def scalar(self, value: Any) -> Any:
        return ["scalar", self.array(np.asarray(value))]

    def array(self, value: np.ndarray) -> Any:
        if value.size > MAX_ENTRIES:
            raise ValueError(f"an array of shape {value.shape} is too large to be checked")
        if value.dtype == object:
            return ["objects", value.shape, [self.plain(item) for item in value.flat]]
        dtype = _dtype_name(value.dtype)
        self.buffers.append(np.asarray(value, dtype).tobytes())
        return ["array", dtype, value.shape, len(self.buffers) - 1]

    def tensor(self, value: Any) -> list[Any]:
        import torch

        if value.layout != torch.strided:
            coo = value.to_sparse_coo().coalesce()
            parts = tuple(coo.shape), coo.values().numpy(), coo.indices().numpy()
            return self.in_parts(KINDS["scipy.sparse.sparray"], parts)
        return ["tensor", self.array(value.numpy(force=True))]

    def as_built_in(self, value: Any) -> Any:
        """A named tuple or other instance of a subclass, as the built-in value that it equals."""
        if isinstance(value, str):
            return str.__str__(value)  # an enum's own `__str__` gives its name
        bases: tuple[Any, ...] = (int, float, bytes, *CONTAINERS.values())
        for kind in bases:
            if isinstance(value, kind):
                return self.plain(kind(value))
        if isinstance(value, np.ndarray):
            return self.array(np.asarray(value))
        if isinstance(value, Mapping) and not isinstance(value, Set):  # `g.nodes` is both
            return self.plain(dict(value))
        return self.other(value)

    def other(self, value: Any) -> Any:
        if isinstance(value, range):
            return ["range", *map(self.plain, (value.start, value.stop, value.step))]
        if isinstance(value, Iterator | MappingView | Set):
            return self.listed(value)
        raise TypeError(f"a test cannot pass a {type(value).__name__}, which is not plain data")

    def listed(self, value: Any) -> list[Any]:
        items = list(islice(value, MAX_ITEMS + 1))
        if len(items) > MAX_ITEMS:
            raise ValueError(f"the {type(value).__name__} is too long to be checked")
        return self.container("list", items)


@lru_cache(maxsize=64)  # NumPy takes longer to name a dtype than to copy a small array
def _dtype_name(dtype: np.dtype) -> str:
    if dtype.name in DTYPES:
        return dtype.name
    if not TEXT_OR_TIME.fullmatch(name := dtype.newbyteorder("<").str):
        raise TypeError(f"an array of dtype {dtype} cannot be checked")
    return name


class _ResultPacker(_Packer):
    """A result is right in any container, so it is sent in the plainest one."""

    def __init__(self, keep: Callable[[Any], int]) -> None:
        super().__init__()
        self.keep = keep

    def kind_of(self, value: Any) -> Kind | None:
        kind = kind_of(value)
        return kind if kind and not (kind.is_wrapper or kind.is_layer) else None

    def container(self, name: str, items: Any) -> list[Any]:
        if name == "list" and len(items) > LONG_LIST and (numeric := _numeric(items)) is not None:
            return self.array(numeric)  # as nested lists it would not fit the caps
        return super().container(name, items)

    def scalar(self, value: Any) -> Any:
        return super().scalar(float(value) if value.dtype == np.longdouble else value)

    def array(self, value: np.ndarray) -> Any:
        if value.dtype.kind in "OUST":
            return self.plain(value.tolist())
        return super().array(value.astype(float) if value.dtype == np.longdouble else value)

    def tensor(self, value: Any) -> list[Any]:
        return super().tensor(value.half() if str(value.dtype) == "torch.bfloat16" else value)

    def other(self, value: Any) -> Any:
        if isinstance(value, numbers.Number):  # such as sympy's
            whole, real = isinstance(value, numbers.Integral), isinstance(value, numbers.Real)
            kind: Any = int if whole else float if real else complex
            return self.plain(kind(value))
        if not isinstance(value, type) and not is_a(value, "torch.nn", "Module"):
            if hasattr(value, "__array__"):
                return self.array(np.asarray(value))
            if isinstance(value, Iterable):
                return self.listed(value)
        return ["kept", self.keep(value), type(value).__name__]


def _numeric(items: list[Any]) -> np.ndarray | None:
    """The list as an array, if that changes no number in it."""
    try:
        found = np.asarray(items)
    except (ValueError, TypeError, RuntimeError):
        return None
    rounded = found.dtype == float and (np.abs(found[np.isfinite(found)]) >= 2**53).any()
    return found if found.dtype.name in DTYPES and not rounded else None


class _Unpacker:
    def __init__(
        self, buffers: tuple[bytes, ...], handle: Callable[[int, str], Any] | None, floats: Any
    ):
        self.buffers = dict(enumerate(buffers))
        self.handle = handle
        self.floats = floats

    def value(self, plain: Any) -> Any:
        if type(plain) in _ATOMS:
            return plain
        match plain:
            case [str(kind), list(items)] if kind in CONTAINERS:
                is_flat = _ATOMS.issuperset(map(type, items))
                return CONTAINERS[kind](items if is_flat else map(self.value, items))
            case ["dict", list(pairs)]:
                return {self.value(key): self.value(item) for key, item in pairs}
            case ["array", *_]:
                return self.array(plain)
            case ["tensor", array]:
                return self.tensor(self.array(array))
            case [str(kind), list(parts)] if kind in KINDS and not (
                self.handle and KINDS[kind].is_layer
            ):
                return KINDS[kind].made_from([self.value(part) for part in parts])
            case ["scalar", array]:
                return self.array(array).reshape(())[()]
            case ["int", str(digits)] if len(digits) <= MAX_DIGITS:
                return int(digits, 16)
            case ["kept", int(number), str(kind)] if self.handle:
                return self.handle(number, kind[:80])
            # No result is packed as one of these, and a short range could stand for any amount.
            case ["range", *bounds] if not self.handle:
                return range(*map(self.value, bounds))
            case ["objects", list(shape), list(items)] if not self.handle:
                return np.fromiter(map(self.value, items), object, len(items)).reshape(shape)
        raise ValueError("unknown tag")

    def array(self, plain: Any) -> np.ndarray:
        tag, dtype, shape, index = plain
        if tag != "array" or not (dtype in DTYPES or TEXT_OR_TIME.fullmatch(dtype)):
            raise TypeError(dtype)
        if self.handle and dtype[1] in "US":
            raise TypeError("a result's strings come in lists")
        # An empty array with one huge side would still be endless to loop over.
        if min(shape, default=0) < 0 or math.prod(n or 1 for n in shape) > MAX_ENTRIES:
            raise ValueError(shape)
        # Each buffer serves once, or a small packet could unpack to any size.
        return np.frombuffer(self.buffers.pop(index), dtype).reshape(shape).copy()

    def tensor(self, array: np.ndarray) -> Any:
        import torch

        tensor = torch.from_numpy(array)
        return tensor.to(self.floats) if self.floats and tensor.dtype == torch.float32 else tensor
