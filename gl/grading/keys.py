"""Digests of all that a grade depends on. A rerun grades a student only if one has changed."""

import hashlib
import sys
from functools import cache
from pathlib import Path

import msgspec

_PACKAGE = Path(__file__).parent.parent
_NO_EFFECT_ON_GRADES = ("cli", "course")


def digest(value: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(value, order="sorted")).hexdigest()[:24]


@cache
def software() -> str:
    """Python, gl's own code and every installed package, since a student may import any."""
    installed = {path.name for folder in sys.path for path in Path(folder).glob("*.dist-info")}
    return digest((sys.version_info[:3], sorted(installed), code()))


def code() -> str:
    """The part of gl that can change a grade."""
    return digest(
        {
            name.as_posix(): path.read_bytes()
            for path in _PACKAGE.rglob("*.py")
            if (name := path.relative_to(_PACKAGE)).parts[0] not in _NO_EFFECT_ON_GRADES
        }
    )
