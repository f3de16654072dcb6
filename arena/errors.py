"""The exceptions that users of the arena are meant to see."""

from typing import Any


class ArenaError(Exception):
    """A problem with data or configuration. The message names the cause and the fix.

    ``code`` names the kind of problem and ``values`` holds what the message mentions. The message
    is ``fact`` followed by ``advice``, the part that names a flag or a command, which a page
    replaces with its own.
    """

    def __init__(self, *args: object, code: str = "error", advice: str = "", **values: Any) -> None:
        self.code, self.advice, self.values = code, advice, values
        self.fact = str(args[0]) if args else ""
        super().__init__(*([f"{self.fact} {advice}"] if advice else args))


class StorageError(ArenaError):
    """The database could not be read or written. Nothing was half done."""


class NotReady(ArenaError):
    """A result is still being worked out, and asking again soon will find it."""
