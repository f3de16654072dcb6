"""``arena.toml``: what it may hold, and reading it."""

from arena.config.load import FILE_NAME, load_config, with_settings, write_template
from arena.config.schema import Calls, Config, Guards, Limits, Model, Question, Ranking, Voting

__all__ = [
    "FILE_NAME",
    "Calls",
    "Config",
    "Guards",
    "Limits",
    "Model",
    "Question",
    "Ranking",
    "Voting",
    "load_config",
    "with_settings",
    "write_template",
]
