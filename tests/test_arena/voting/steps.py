from contextlib import contextmanager

import pytest

from arena.voting.screen import Refusal


@contextmanager
def refused(*codes):
    """The block must raise a refusal with one of these codes."""
    with pytest.raises(Refusal) as caught:
        yield caught
    assert caught.value.code in codes
