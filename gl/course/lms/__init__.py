"""Between the course and Canvas, Moodle or Blackboard.

In: `importing` has `unzip` open a bulk download, `download` read its names, `senders` find whose
they are, and `attempts` put them in submitted/. Out: `sheet` fills a grade sheet and `pack` zips
the feedback. For both, `table` and `classlist` read spreadsheets, and `people` matches students.
"""

from msgspec import Struct

CANVAS, MOODLE, BLACKBOARD = "Canvas", "Moodle", "Blackboard"


class Outcome(Struct, frozen=True):
    """What a command did."""

    summary: str
    notes: tuple[str, ...] = ()  # what needs a person
    content: bytes = b""
