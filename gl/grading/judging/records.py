"""What the worker and the judge say to each other."""

from msgspec import Struct

# The modules that answer the worker's requests, in the two processes.
JUDGE, STUDENT = "gl.grading.judging.testing", "gl.grading.judging.serve"
START, REPLY, GIVE_UP = b"s", b"r", b"x"  # to the judge
QUESTION, FINISHED = b"?", b"="  # from the judge


class Brief(Struct, frozen=True, omit_defaults=True):
    """What the judge needs of the cells above a test."""

    prelude: tuple[str, ...] = ()  # the instructor's imports, functions and constants
    theirs: tuple[str, ...] = ()  # names that are the student's, though the judge may have them too
    imports: tuple[str, ...] = ()  # the test's own
    answers: tuple[str, ...] = ()  # the names that the answers above define; for the rehearsal
    objects: bool = True  # whether the model's objects do arithmetic with the test's values
    seconds: float = 0  # that the test takes in the judge with the model answer


class JudgeOrder(Struct, frozen=True):
    source: str
    brief: Brief
    flatten: bool = False  # take each of the student's objects for the data that it amounts to
    forged: tuple[str, ...] = ()  # to try the test: names to replace by a thing that equals all


class Ruling(Struct, frozen=True):
    """How a test went in the judge."""

    problem: str = ""  # why it did not run to its end, in words of ours
    lied: bool = False  # an object claimed to equal a decoy
    stderr: str = ""
    value: str = ""  # its last value, if that is a number or a truth
    used_answer: bool = False
    compared: bool = False  # it asked one of the answer's objects whether it equals something
    computed: bool = False
    crossings: int = 0  # requests to the student's process
    megabytes: float = 0
    seconds: float = 0
