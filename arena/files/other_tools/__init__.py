"""Other tools' votes. Each module has ``recognises``, and ``convert`` to a plain votes table."""

from collections.abc import Callable

from arena.files.other_tools import (
    alpaca_eval,
    comparia,
    label_studio,
    lmarena,
    open_webui,
    win_counts,
)
from arena.files.table import Table

# The first that fits is used, so those that only add to a plain table come last.
_FORMATS = (
    (lmarena.is_fastchat_log, lmarena.from_fastchat_log),
    (open_webui.recognises, open_webui.convert),
    (label_studio.recognises, label_studio.convert),
    (alpaca_eval.recognises, alpaca_eval.convert),
    (lmarena.is_kaggle, lmarena.from_kaggle),
    (win_counts.recognises, win_counts.convert),
    (comparia.recognises, comparia.convert),
    (lmarena.is_battles, lmarena.from_battles),
)


def converter(table: Table) -> Callable[[Table], Table] | None:
    """What makes a plain votes table of this one, if it is in a known format."""
    return next((convert for recognises, convert in _FORMATS if recognises(table)), None)
