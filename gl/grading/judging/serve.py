"""The student's end: do what the judge asks, and send back what came of it.

Student code can change any of this. That gains nothing, since it holds no test.
"""

import io
import pickle
from contextlib import redirect_stdout, suppress
from itertools import islice
from typing import Any

from gl.grading.judging import values

LONGEST_PRINT = 1 << 20
LARGEST_WATCHED = 4096  # bytes of a value that is looked at again after each request
_UNCHANGING = (bool, int, float, complex, str, bytes, type(None))


class _Visit:
    """All that is remembered during one test."""

    def __init__(self, namespace: dict[str, Any], flatten: bool) -> None:
        self.namespace, self.flatten = namespace, flatten
        self.kept: dict[int, Any] = {}
        self.looked_up: dict[str, bytes] = {}  # by name, the data that the judge remembers
        self.generators = values.Generators()
        self._described: dict[type, tuple[tuple[str, ...], tuple[str, ...]]] = {}

    def dump(self, value: Any) -> bytes:
        return values.dump(value, self._keep, self.flatten)

    def outdated(self) -> list[str]:
        """The names that the judge must look up again, since their values may have changed."""
        names = [
            name
            for name, before in self.looked_up.items()
            if len(before) > LARGEST_WATCHED or self.dump(self.namespace.get(name, self)) != before
        ]
        for name in names:
            del self.looked_up[name]
        return names

    def _keep(self, value: Any) -> values.Description:
        self.kept[id(value)] = value
        if (kind := type(value)) not in self._described:
            self._described[kind] = _describe(kind)
        return id(value), *self._described[kind]


class _Forgery:
    """The answer with which the rehearsal tries to cheat."""

    def __call__(self, *arguments: Any, **options: Any) -> "_Forgery":
        return self

    def __getattr__(self, name: str) -> "_Forgery":
        if name.startswith("_"):
            raise AttributeError(name)
        return self

    def __eq__(self, other: object) -> bool:
        return True


_visit = _Visit({}, False)


def respond(namespace: dict[str, Any], request: bytes) -> bytes:
    global _visit
    function, arguments, options, news = pickle.loads(request)
    if function is begin:
        _visit = _Visit(namespace, options["flatten"])
    _visit.generators.take(news)
    given = dict(enumerate(arguments)) | options
    before = {
        key: _visit.dump(value) for key, value in given.items() if type(value) not in _UNCHANGING
    }
    result = raised = None
    with redirect_stdout(io.StringIO()) as printed:
        try:
            result = function(*arguments, **options)
        except BaseException as error:
            raised = _describe(type(error))[0], error.args
    changed = {key: given[key] for key in before if _visit.dump(given[key]) != before[key]}
    same = next((key for key in before if given[key] is result), None)
    text = printed.getvalue()[:LONGEST_PRINT]
    news = _visit.generators.news()
    return _visit.dump((result, raised, changed, same, text, news, _visit.outdated()))


def _describe(kind: type) -> tuple[tuple[str, ...], tuple[str, ...]]:
    own = (name for base in kind.__mro__[:-1] for name in vars(base) if name.startswith("__"))
    special = {name: None for name in own if callable(getattr(kind, name, None))}
    return tuple(map(values.full_name, kind.__mro__)), tuple(special)


# What the judge asks for.


def begin(imports: tuple[str, ...], forged: tuple[str, ...], *, flatten: bool) -> list[str]:
    """The notebook's names. An answer may rely on what its test imports."""
    for statement in imports:
        with suppress(Exception):
            exec(statement, _visit.namespace)
    _visit.namespace.update(dict.fromkeys(forged, _Forgery()))
    return list(_visit.namespace)


def look_up(name: str) -> Any:
    value = eval(name, _visit.namespace)
    if not callable(value):
        _visit.looked_up[name] = _visit.dump(value)
    return value


def kept(number: int) -> Any:
    return _visit.kept[number]


def special(target: Any, method: str, /, *arguments: Any, **options: Any) -> Any:
    return getattr(type(target), method)(target, *arguments, **options)


def take(iterator: Any, most: int) -> list[Any]:
    """The next items, as far as they come without an error."""
    items: list[Any] = []
    with suppress(Exception):
        items.extend(islice(iterator, most))
    return items
