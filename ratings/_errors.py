"""The one error that the library raises."""

from typing import Any


class RatingsError(ValueError):
    """The votes or options cannot be used; the message gives the cause and the fix.

    ``code`` names the kind of problem and ``values`` holds what the message mentions. The message
    is ``fact`` followed by ``advice``, the part that names an argument.
    """

    def __init__(self, *args: object, code: str = "error", advice: str = "", **values: Any) -> None:
        self.code, self.advice, self.values = code, advice, values
        self.fact = str(args[0]) if args else ""
        super().__init__(*([f"{self.fact} {advice}"] if advice else args))


def invalid_option(option: str, given: str, fact: str) -> RatingsError:
    """The error for an argument that cannot be used. ``given`` describes its value."""
    return RatingsError(fact, code="invalid_option", option=option, given=given)
