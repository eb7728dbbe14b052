"""Which names a piece of compiled code reads, and whether it keeps to what can be watched."""

import dis
import re
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from types import CodeType

from gl.grading.sharing.records import Unshareable

# These reach what the code does not spell, or give another value each time.
_UNWATCHABLE_NAME = re.compile(
    r"globals|locals|vars|dir|eval|exec|compile|(get|set|del|has)attr|input|id|hash|breakpoint"
    r"|__import__|__builtins__"
)
_UNWATCHABLE_WORD = re.compile(r"eval|now|today|utcnow|__(?!name__|doc__|version__)\w+__")
_UNWATCHABLE_STEP = re.compile(r"(STORE|DELETE)_(ATTR|GLOBAL)|DELETE_NAME|.*IMPORT_STAR")
_MAGIC_CALLS = ("run_line_magic", "run_cell_magic")
_HARMLESS_MAGICS = ("time", "timeit", "pinfo", "pinfo2")
_OPTIONS = re.compile(r"^(-[a-z]( ?\d+)?\s+)*")
_WORD = re.compile(r"[^\W\d]\w*")


@dataclass
class CodeReading:
    names: set[str] = field(default_factory=set)  # global ones, read before it has set them
    assigns: set[str] = field(default_factory=set)
    words: set[str] = field(default_factory=set)  # what it spells after a dot, or imports
    imports: set[str] = field(default_factory=set)


@lru_cache(maxsize=1024)
def read(code: CodeType) -> CodeReading:
    """Follows the branches, so that a name counts as set only if it is on every way there."""
    found = CodeReading()
    is_set: set[str] = set()
    arriving: dict[int, set[str]] = {}  # what is set on the jumps to an offset
    in_magic = False  # among the arguments of one
    magics = shell_uses = 0
    steps = (step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG")
    for step, following in pairwise(steps):
        for offset in [offset for offset in arriving if offset <= step.offset]:
            is_set &= arriving.pop(offset)
        action, value = step.opname, step.argval
        if _UNWATCHABLE_STEP.match(f"{action} {step.argrepr if 'INTRINSIC' in action else ''}"):
            raise Unshareable(action)
        if action == "PUSH_EXC_INFO":
            is_set = set()
        elif step.opcode in dis.hasjrel and value > step.offset:
            arriving[value] = is_set & arriving.get(value, is_set)
        elif action == "STORE_NAME":
            is_set.add(value)
            found.assigns.add(value)
        elif action == "IMPORT_NAME":
            found.imports |= {value, value.partition(".")[0]}
        elif step.opcode in dis.hasname and value in _MAGIC_CALLS:
            if following.argval not in _HARMLESS_MAGICS:
                raise Unshareable("a magic")
            in_magic, magics = True, magics + 1
        elif action in ("LOAD_NAME", "LOAD_GLOBAL", "LOAD_FROM_DICT_OR_GLOBALS"):
            found.names |= {value} - is_set
            shell_uses += value == "get_ipython"
        elif step.opcode in dis.hasname:
            found.words.add(value)
        elif isinstance(value, CodeType) or (in_magic and isinstance(value, str)):
            inner = _argument(value) if isinstance(value, str) else read(value)
            found.names |= inner.names - is_set
            found.words |= inner.words
            found.imports |= inner.imports
        elif isinstance(value, str) and "@" in value:  # as in a query of pandas
            found.names |= set(_WORD.findall(value)) - is_set
        elif action == "LOAD_CONST" and value in ("now", "today"):
            raise Unshareable("the time")
        elif action == "CALL":
            in_magic = False
    if shell_uses > magics:
        raise Unshareable("the shell")
    found.names.discard("get_ipython")
    _refuse_unwatchable(found)
    return found


def _argument(text: str) -> CodeReading:
    """A magic's argument must be an expression, which may come after options such as `-n 10`."""
    if text in ("", *_HARMLESS_MAGICS):
        return CodeReading()
    found = read(compile(_OPTIONS.sub("", text.strip()), "<magic>", "eval"))
    if found.assigns:
        raise Unshareable("an assignment in a magic")
    return found


def _refuse_unwatchable(found: CodeReading) -> None:
    if any(map(_UNWATCHABLE_NAME.fullmatch, found.names)):
        raise Unshareable("a builtin that reaches anything")
    if any(map(_UNWATCHABLE_WORD.fullmatch, found.words)):
        raise Unshareable("an attribute that reaches anything")
