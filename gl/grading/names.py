"""Which global names a piece of code binds and reads, found without running it."""

import symtable
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple


class Scope(NamedTuple):
    bound: frozenset[str] = frozenset()
    read: frozenset[str] = frozenset()


@lru_cache(maxsize=1024)
def scope(source: str) -> Scope:
    """Code that is not plain Python has no names.

    >>> scope("def f(x): return g(x)")
    Scope(bound=frozenset({'f'}), read=frozenset({'g'}))
    """
    try:
        table = symtable.symtable(source, "<cell>", "exec")
    except (SyntaxError, ValueError):
        return Scope()
    bound = (symbol.get_name() for symbol in table.get_symbols() if symbol.is_local())
    return Scope(frozenset(bound), frozenset(_read(table)))


def _read(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced())
    for inner in table.get_children():
        yield from _read(inner)
