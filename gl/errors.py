"""The one error that a command reports as a sentence rather than a traceback."""


class Refusal(Exception):
    """A command cannot go on. The message says what happened and what to do next."""
