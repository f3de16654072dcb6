"""Assert on an error's code and values, whatever its wording."""

from contextlib import contextmanager

import pytest

from arena.errors import ArenaError


@contextmanager
def refused(code, **values):
    with pytest.raises(ArenaError) as caught:
        yield
    assert caught.value.code == code
    assert {name: caught.value.values[name] for name in values} == values
