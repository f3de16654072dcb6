"""``arena.toml``: what it may hold, and reading it."""

from arena.config.endpoints import Calls, Model
from arena.config.load import FILE_NAME, load_config, with_settings, write_template
from arena.config.ranking import Ranking
from arena.config.schema import Config, Guards, Limits, Question, Voting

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
