"""The registry of other tools' vote formats. Each has an ``is_`` and a ``from_`` function."""

from collections.abc import Callable
from typing import NamedTuple

from arena.files.other_tools import (
    alpaca_eval,
    label_studio,
    lmarena,
    open_webui,
    win_counts,
)
from arena.files.table import Table


class ToolFormat(NamedTuple):
    recognises: Callable[[Table], bool]
    convert: Callable[[Table], Table]
    """Makes a plain votes table."""


# The first that fits is used, so those that only add to a plain table come last.
_FORMATS = (
    ToolFormat(lmarena.is_fastchat_log, lmarena.from_fastchat_log),
    ToolFormat(open_webui.is_open_webui, open_webui.from_open_webui),
    ToolFormat(label_studio.is_label_studio, label_studio.from_label_studio),
    ToolFormat(alpaca_eval.is_alpaca_eval, alpaca_eval.from_alpaca_eval),
    ToolFormat(lmarena.is_kaggle, lmarena.from_kaggle),
    ToolFormat(win_counts.is_win_counts, win_counts.from_win_counts),
    ToolFormat(lmarena.is_comparia, lmarena.from_comparia),
    ToolFormat(lmarena.is_battles, lmarena.from_battles),
)


def tool_format(table: Table) -> ToolFormat | None:
    """The known format that a table is in, if any."""
    return next((found for found in _FORMATS if found.recognises(table)), None)
