"""In the judge: the line to the student's process, and stand-ins for the objects there."""

import builtins
import copy
import io
import numbers
import random
import re
import sys
import types
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import cloudpickle

from gl.grading.judging import serve, values

LIE = "the answer gives an object that claims to equal or contain anything"
_EQUALITY = re.compile(r"__(eq|ne)__|eq|equals?|(all|is)close|is(sub|super)set|(starts|ends)with")
_ARITHMETIC = re.compile(
    r"__(lt|le|gt|ge|[ri]?(add|sub|mul|matmul|truediv|floordiv|mod|divmod|pow|and|or|xor|.shift))__"
)
_OTHER_METHODS = re.compile(
    r"""__(call|len|iter|reversed|(get|set|del)item|bool|int|float|complex|index|round|abs|neg|pos
    |invert|floor|ceil|trunc|hash|array|fspath|enter|exit|instancecheck|subclasscheck)__""",
    re.VERBOSE,
)
# These would let the student's process hand over an address, or take over a library's function.
_NOT_FORWARDED = ("__array", "__torch", "__cuda", "__dlpack", "__pandas")
_NAMELESS = {values.full_name(t): t for t in vars(types).values() if isinstance(t, type)}
_ONE_BY_ONE = 64  # items of an iterator, after which they come in growing batches
_chance = random.SystemRandom()


class Ended(BaseException):
    """The test cannot go on. It is no Exception, so that the test does not catch it."""


class Bridge:
    """`exchange` takes a request to the student's process, and returns its reply.

    With `objects`, arithmetic is left to the student's objects, as the model answer needs.
    """

    def __init__(self, exchange: Callable[[bytes], bytes], objects: bool) -> None:
        self.ended = ""  # why, if it has
        self.compared = self.computed = False  # whether an object's own methods were asked to
        self._exchange, self._objects = exchange, objects
        self._generators = values.Generators()
        self._looked_up: dict[str, Any] = {}
        self._outdated: set[str] = set()
        self._stand_ins: dict[int, Remote] = {}
        self._classes: dict[object, type[Remote]] = {}

    def end(self, reason: str) -> Ended:
        self.ended = self.ended or reason
        return Ended(reason)

    def look_up(self, name: str) -> Any:
        """The value of one of the notebook's names. It crosses again only after a change."""
        if name in self._outdated or name not in self._looked_up:
            self._outdated.discard(name)
            self._looked_up[name] = self.call(serve.look_up, name)
        return self._looked_up[name]

    def call(self, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        """Call a function over there, with the same effects as here."""
        if self.ended:
            raise Ended(self.ended)
        try:
            request = _dump((function, arguments, options, self._generators.news()))
        except Exception as error:
            raise self.end("it gives the answer something that cannot be copied") from error
        reply = self._exchange(request)
        given = dict(enumerate(arguments)) | options
        try:
            parts = values.load(reply, self._stand_in)
            result, raised, changed, same, printed, news, outdated = parts
            self._outdated.update(outdated)
            self._generators.take(news)
            for key, value in changed.items():
                _update(given[key], value)
            sys.stdout.write(printed)
            result = result if same is None else given[same]
            problem = raised and _exception(*raised)
        except Exception as error:
            raise self.end("what the answer gives could not be read") from error
        if problem:
            raise problem
        return result

    def compare(self, ask: Callable[[Any], Any], operand: Any, *, unequal: bool = False) -> Any:
        """Ask an object whether it equals `operand`, among decoys that it must tell apart."""
        candidates = [operand, *(_decoy(operand, step) for step in _chance.sample(range(1, 9), 3))]
        order = _chance.sample(range(len(candidates)), len(candidates))
        said: dict[int, Any] = {}
        for number in order:
            try:
                said[number] = ask(candidates[number])
                if isinstance(said[number], Remote) and not hasattr(type(said[number]), "__len__"):
                    said[number] = bool(said[number])
            except Exception:
                if number == 0:
                    raise
        if (
            _says_equal(said[0], unequal)
            and sum(_says_equal(s, unequal) for s in said.values()) > 1
        ):
            raise self.end(LIE)
        return said[0]

    def _stand_in(
        self, number: int, classes: tuple[str, ...], methods: tuple[str, ...]
    ) -> "Remote":
        if number not in self._stand_ins:
            if (classes, methods) not in self._classes:
                members: dict[str, Any] = {n: m for n in methods if (m := self._method(n))}
                members |= {"__slots__": (), "_gl_bridge": self, "_gl_class": _known_class(classes)}
                members["__doc__"] = property(lambda remote: remote.__getattr__("__doc__"))
                name = classes[0].rpartition(".")[2]
                self._classes[classes, methods] = type(name, (Remote,), members)
            self._stand_ins[number] = self._classes[classes, methods](number)
        return self._stand_ins[number]

    def _method(self, name: str) -> Callable[..., Any] | None:
        def forward(remote: Remote, /, *arguments: Any, **options: Any) -> Any:
            return self.call(serve.special, remote, name, *arguments, **options)

        def equality(remote: Remote, other: Any) -> Any:
            self.compared = True
            return self.compare(lambda x: forward(remote, x), other, unequal=name == "__ne__")

        def contains(remote: Remote, item: Any) -> Any:
            with suppress(Exception):
                if forward(remote, _stranger(item)):
                    raise self.end(LIE)
            return forward(remote, item)

        def arithmetic(remote: Remote, *others: Any) -> Any:
            # Were it told the number that is expected, it could call the difference zero.
            if not self._objects and not all(isinstance(other, Remote) for other in others):
                raise self.end("the test would have to trust the arithmetic of the answer's object")
            self.computed = True
            return forward(remote, *others)

        if name == "__next__":
            return _next
        if name == "__contains__":
            return contains
        if _EQUALITY.fullmatch(name):
            return equality
        if _ARITHMETIC.fullmatch(name):
            return arithmetic
        return forward if _OTHER_METHODS.fullmatch(name) else None


class Remote:
    """Stands for an object in the student's process. A subclass has its special methods."""

    __slots__ = ("_gl_number", "_gl_taken", "_gl_waiting")
    _gl_bridge: Bridge
    _gl_class: type | None  # the nearest of its classes that the judge has too

    def __init__(self, number: int) -> None:
        self._gl_number, self._gl_taken = number, 0
        self._gl_waiting: deque[Any] = deque()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self._gl_class or type(self)

    def __getattr__(self, name: str) -> Any:
        if name.startswith(_NOT_FORWARDED):
            raise AttributeError(name)
        bridge = self._gl_bridge
        found = bridge.call(getattr, self, name)
        if not (_EQUALITY.fullmatch(name) and callable(found)):
            return found

        def compare(other: Any, *arguments: Any, **options: Any) -> Any:
            bridge.compared = True
            return bridge.compare(lambda x: found(x, *arguments, **options), other)

        return compare

    def __setattr__(self, name: str, value: Any) -> None:
        if name in Remote.__slots__:
            object.__setattr__(self, name, value)
        else:
            self._gl_bridge.call(setattr, self, name, value)

    def __repr__(self) -> str:
        return self._gl_bridge.call(repr, self)

    def __str__(self) -> str:
        return self._gl_bridge.call(str, self)

    def __format__(self, form: str) -> str:
        return self._gl_bridge.call(format, self, form)

    def __dir__(self) -> list[str]:
        return self._gl_bridge.call(dir, self)

    def __copy__(self) -> Any:
        return self._gl_bridge.call(copy.copy, self)

    def __deepcopy__(self, memo: object) -> Any:
        return self._gl_bridge.call(copy.deepcopy, self)


def _next(remote: Remote) -> Any:
    remote._gl_taken += 1
    if remote._gl_taken > _ONE_BY_ONE and not remote._gl_waiting:
        remote._gl_waiting.extend(remote._gl_bridge.call(serve.take, remote, remote._gl_taken // 2))
    return (
        remote._gl_waiting.popleft() if remote._gl_waiting else remote._gl_bridge.call(next, remote)
    )


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Remote):
            return serve.kept, (value._gl_number,)
        return super().reducer_override(value)


def _dump(value: Any) -> bytes:
    _Pickler(file := io.BytesIO()).dump(value)
    return file.getvalue()


def _known_class(classes: tuple[str, ...]) -> type | None:
    for full_name in classes[:-1]:
        module, _, name = full_name.rpartition(".")
        members = vars(sys.modules.get(module, builtins)) if module != "__main__" else {}
        found = members.get(name) or _NAMELESS.get(full_name)
        if isinstance(found, type) and values.full_name(found) == full_name:
            return found
    return None


def _exception(classes: tuple[str, ...], arguments: tuple[Any, ...]) -> BaseException:
    """The student's error, as the nearest kind that the judge knows."""
    kind = _known_class(classes)
    if not (kind and issubclass(kind, BaseException)):
        raise TypeError("not an error")
    error = kind.__new__(kind)
    error.args = tuple(arguments)
    return error


def _update(ours: Any, theirs: Any) -> None:
    """Change an argument here as the answer changed its copy."""
    if type(ours) is not type(theirs) or isinstance(ours, Remote):
        return
    if isinstance(ours, dict | set):
        ours.clear()
        ours.update(theirs)
    elif isinstance(ours, list | bytearray | deque):
        ours.clear()
        ours.extend(theirs)
    elif isinstance(ours, tuple):
        for mine, other in zip(ours, theirs, strict=True):
            _update(mine, other)
    elif hasattr(ours, "iloc"):
        ours.__setstate__(theirs.__getstate__())
    elif hasattr(ours, "requires_grad"):
        ours.data = theirs.data
    elif getattr(ours, "shape", None) and ours.shape == theirs.shape:
        ours[...] = theirs


def _says_equal(answer: Any, unequal: bool) -> bool:
    if answer is NotImplemented:
        return False
    if hasattr(type(answer), "__array__"):
        table = answer.__array__()
        return bool(not table.any() if unequal else table.all())
    return bool(answer) != unequal


def _decoy(value: Any, step: int) -> Any:
    """A value that is unequal to `value`, but as much like it as can be."""
    step = step // 2 + 1 if step % 2 else -(step // 2)
    if isinstance(value, Remote):
        return object()
    if isinstance(value, bool):
        return not value
    if isinstance(value, str) and value:
        at = _chance.randrange(len(value))
        return (
            value[:at]
            + _chance.choice([c for c in "etaoin12" if c != value[at].lower()])
            + value[at + 1 :]
        )
    if type(value) in (list, tuple) and value:
        return value[:-1] + type(value)([_decoy(value[-1], abs(step))])
    if type(value) is dict and value:
        key = next(reversed(value))
        return value | {key: _decoy(value[key], abs(step))}
    with suppress(Exception):
        if isinstance(value, numbers.Integral):
            return value + step
        if getattr(value, "size", 1) and abs(value) is not None:
            return value + step * (1 + abs(value))
    return object()


def _stranger(item: Any) -> Any:
    """Something of the kind of `item` that no container holds by chance."""
    number = _chance.getrandbits(60)
    return (
        f"{number:x}"
        if isinstance(item, str)
        else (number, item)
        if isinstance(item, tuple)
        else -number
    )
