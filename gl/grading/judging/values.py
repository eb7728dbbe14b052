"""What crosses from a student's process to the judge: data as a copy, any other object by number.

Both ends use pickle, but the judge builds only the types that `is_data` lists.
"""

import io
import pickle
import random
import re
import sys
from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import suppress
from typing import Any

_TYPES = re.compile(
    r"""builtins\.(bool|int|float|complex|str|bytes|bytearray|list|tuple|dict|set|frozenset
                   |range|slice|NoneType|NotImplementedType|ellipsis)
    | collections\.(Counter|OrderedDict|defaultdict|deque)
    | datetime\.(date|datetime|time|timedelta|timezone) | decimal\.Decimal | fractions\.Fraction
    | pathlib(\._local)?\.(Pure)?PosixPath | torch\.Size
    | numpy\.(ndarray|matrix|dtype|dtypes\.\w+|bool_?|str_|bytes_|u?longlong|[a-z]+\d+)
    | pandas\.([\w.]+\.)?(DataFrame|Series|Categorical|Timestamp|Timedelta|Period|Interval
                          |NAType|NaTType|\w*(Index|Dtype|Array|BlockManager)|offsets\.\w+)""",
    re.VERBOSE,
)
_BUILDERS = re.compile(
    r"""numpy\._?core\.\w+\.(_reconstruct|_frombuffer|scalar)
    | pandas\.[\w.]+\.(_new_\w+|\w*_unpickle\w*)
    | gl\.grading\.judging\.values\.(_same|_tensor|_kept)""",
    re.VERBOSE,
)
_PACKAGES = re.compile(
    r"(builtins|collections|datetime|decimal|fractions|pathlib|torch|numpy|pandas|gl)(\.\w+)*"
)
_TABLES = re.compile(r"pandas\.([\w.]+\.)?(DataFrame|Series|\w*Index)")
_BASES: tuple[Any, ...] = (int, float, complex, bytes, list, tuple, dict, set, frozenset)

# An object that stays behind: its number, its classes from the nearest on, its special methods.
Description = tuple[int, tuple[str, ...], tuple[str, ...]]


def is_data(value: Any) -> bool:
    """Whether this is plain data, or one of the classes and functions that build it."""
    if isinstance(value, type):
        return bool(_TYPES.fullmatch(full_name(value)))
    return bool(_BUILDERS.fullmatch(full_name(value)) if callable(value) else is_data(type(value)))


def full_name(named: Any) -> str:
    return f"{getattr(named, '__module__', '')}.{getattr(named, '__qualname__', '')}"


def dump(value: Any, keep: Callable[[Any], Description] | None, flatten: bool = False) -> bytes:
    """`keep` takes each object that is not data. `flatten` makes data of it where it can."""
    pickler = _Pickler(file := io.BytesIO(), 5)
    pickler.keep, pickler.flatten = keep, flatten
    pickler.dump(value)
    return file.getvalue()


class _Pickler(pickle.Pickler):
    keep: Callable[[Any], Description] | None
    flatten: bool

    def reducer_override(self, part: Any) -> Any:
        if is_data(part) and not (self.keep and _is_mixed_table(part)):
            return NotImplemented
        if full_name(type(part)) in ("torch.Tensor", "torch.nn.parameter.Parameter"):
            with suppress(TypeError, RuntimeError):  # NumPy lacks its layout or its dtype
                return _tensor, (part.numpy(force=True), part.requires_grad)
        if self.flatten and (flat := _flattened(part)) is not part:
            return _same, (flat,)
        if not self.keep:
            raise pickle.PicklingError("not data")
        return _kept, self.keep(part)


def load(message: bytes, stand_in: Callable[..., Any]) -> Any:
    """`stand_in` is called with the Description of each object that stayed behind."""

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            if _PACKAGES.fullmatch(module) and name.isidentifier() and "__main__" not in module:
                found = super().find_class(module, name)
                if is_data(found):
                    return stand_in if found is _kept else found
            raise pickle.UnpicklingError(f"{module}.{name} is not data")

    return Unpickler(io.BytesIO(message)).load()


def _is_mixed_table(value: Any) -> bool:
    """pandas cannot be rebuilt around stand-ins, so such a table stays behind as a whole."""
    if not _TABLES.fullmatch(full_name(type(value))):
        return False
    try:
        dump(value, None)
    except pickle.PicklingError:
        return True
    return False


def _flattened(value: Any) -> Any:
    """The data that an object amounts to, or else the object."""
    with suppress(Exception):
        if isinstance(value, str):
            return str.__str__(value)
        for base in _BASES:
            if isinstance(value, base):
                return base(value)
        for kind, base in ((Mapping, dict), (Set, set), (Sequence, list)):
            if isinstance(value, kind):
                return base(value)
        for method in ("toarray", "__array__", "__index__", "__float__"):
            if hasattr(type(value), method):
                flat = getattr(value, method)()
                return flat if is_data(flat) else value
    return value


def _same(value: Any) -> Any:
    return value


def _tensor(array: Any, requires_grad: bool) -> Any:
    import torch

    return torch.tensor(array, requires_grad=bool(requires_grad))


def _kept(*description: Any) -> None:
    """Marks the place of a stand-in."""


class Generators:
    """Keeps the global random generators in step with the other process, as if there were one."""

    def __init__(self) -> None:
        self._shared: dict[str, Any] = {}

    def news(self) -> dict[str, Any]:
        """The states that the other process does not have yet."""
        states: dict[str, Any] = {"random": random.getstate()}
        if numpy := sys.modules.get("numpy.random"):
            name, key, *rest = numpy.get_state()
            states["numpy.random"] = (name, key.tobytes(), *rest)
        if torch := sys.modules.get("torch"):
            states["torch"] = torch.get_rng_state().numpy().tobytes()
        news = {name: state for name, state in states.items() if state != self._shared.get(name)}
        self._shared |= news
        return news

    def take(self, news: dict[str, Any]) -> None:
        self._shared |= news
        if state := news.get("random"):
            random.setstate(state)
        if (state := news.get("numpy.random")) and (numpy := sys.modules.get("numpy.random")):
            numpy.set_state((state[0], memoryview(state[1]).cast("I"), *state[2:]))
        if (state := news.get("torch")) and (torch := sys.modules.get("torch")):
            torch.set_rng_state(torch.frombuffer(bytearray(state), dtype=torch.uint8))
