"""Where votes come from: an arena's folder, or a votes file."""

import difflib
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Self

import pandas as pd

from arena.analysis.query import by_judges, keep_only
from arena.config import FILE_NAME, Config, load_config, with_settings
from arena.domain import mark_sides
from arena.errors import ArenaError
from arena.files.options import STANDARD_INPUT, ReadOptions
from arena.files.votes import read_vote_set
from arena.privacy import hide_held_out
from arena.text import listed
from arena.vote_set import VoteSet

_SHOWN = 5


def with_aliases(votes: VoteSet, aliases: Mapping[str, str]) -> VoteSet:
    """``aliases`` gives each name's last name. A battle within a merged model is left out."""
    if not aliases or votes.frame.empty:
        return votes
    sides = {side: votes.frame[side].cat for side in ("model_a", "model_b")}
    names = sorted({name for side in sides.values() for name in side.categories})
    votes = replace(votes, notes=(*votes.notes, *_notes(names, aliases)))
    if aliases.keys().isdisjoint(names):
        return votes
    models = pd.Index(sorted({aliases.get(name, name) for name in names}), dtype="str")
    renamed = {}
    for column, side in sides.items():
        places = models.get_indexer(pd.Index([aliases.get(name, name) for name in side.categories]))
        renamed[column] = pd.Categorical.from_codes(places[side.codes], categories=models)
    votes = replace(votes, frame=votes.frame.assign(**renamed))
    apart = renamed["model_a"].codes != renamed["model_b"].codes
    return keep_only(votes, apart, "self-battle under an alias")


def _notes(names: list[str], aliases: Mapping[str, str]) -> list[str]:
    notes = []
    if used := [f"{name!r} counts as {aliases[name]!r}" for name in names if name in aliases]:
        more = f", and {len(used) - _SHOWN:,} more" if len(used) > _SHOWN else ""
        notes.append(f"By [aliases] in arena.toml, {', '.join(used[:_SHOWN])}{more}.")
    if unknown := [name for name in aliases if name not in names]:
        others = [name for name in names if name not in aliases and name not in aliases.values()]
        nearest = difflib.get_close_matches(unknown[0], others, n=1, cutoff=0.8)
        hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
        notes.append(f"No vote names {listed(unknown)}, of [aliases] in arena.toml.{hint}")
    return notes


if TYPE_CHECKING:
    from arena.folder import Folder


class VoteSource:
    """Votes and their configuration. Threads may share one."""

    def __init__(
        self,
        config: Config,
        read: Callable[[], VoteSet],
        version: Callable[[], Hashable],
        folder: "Folder | None" = None,
    ) -> None:
        self.config = config
        self.folder = folder
        self._read = read
        self.version = version
        self._lock = Lock()
        self._latest: tuple[Hashable, VoteSet] | None = None
        self._judged: dict[str | None, VoteSet] = {}

    @classmethod
    def of(cls, folder: "Folder") -> Self:
        from arena.store.frames import vote_set  # late: ranking a file needs no database library

        return cls(folder.config, lambda: vote_set(folder.db), folder.db.version, folder)

    @classmethod
    def of_file(cls, path: Path, reading: ReadOptions) -> Self:
        """A votes file, under the aliases of the current folder's ``arena.toml``."""
        aliases, piped = load_config(Path(FILE_NAME)).aliases, path == STANDARD_INPUT
        config = Config(title="Standard input" if piped else path.name, aliases=aliases)
        reading = reading.with_aliases(aliases)
        # Standard input can be read only once, so its version never changes.
        return cls(config, lambda: read_vote_set(path, reading), lambda: piped or _stamp(path))

    def votes(self, judges: str | None = None) -> VoteSet:
        """The votes as they stand: the very same object for as long as they do not change.

        Aliases are applied, and only the votes of ``judges`` count: by default, as configured.
        """
        judges = judges or self.config.ranking.judges
        with self._lock:
            # The version is taken first, so a vote that lands during the read forces another.
            version = self.version()
            if self._latest is None or self._latest[0] != version:
                self._latest, self._judged = None, {}  # or two readings would be held at once
                votes = _without_held_out_text(self._read())
                mark_sides(votes.frame)
                self._latest = version, with_aliases(votes, self.config.aliases)
            if judges not in self._judged:
                self._judged[judges] = by_judges(self._latest[1], judges)
            return self._judged[judges]

    def close(self) -> None:
        if self.folder:
            self.folder.db.close()


def open_source(
    path: Path, reading: ReadOptions | None = None, judges: str | None = None
) -> VoteSource:
    """Open an arena's folder, a votes file, or ``-``. ``judges`` overrides the configured ones."""
    source = _open(path, reading or ReadOptions())
    if judges is not None:
        ranking = with_settings(source.config.ranking, {"judges": judges.strip()})
        source.config = source.config.model_copy(update={"ranking": ranking})
    return source


def _open(path: Path, reading: ReadOptions) -> VoteSource:
    if path == STANDARD_INPUT:
        return VoteSource.of_file(path, reading)
    try:
        is_folder, exists = path.is_dir(), path.exists()
    except OSError as error:
        raise ArenaError(f"Cannot open {path}: {error.strerror}. Check the path.") from None
    if is_folder:
        from arena.folder import open_folder

        if reading.columns or reading.llm_judge is not None or reading.encoding is not None:
            raise ArenaError(
                f"--column, --encoding and --llm-judge describe a file, and {path} is a folder. "
                "Name a votes file, or choose among an arena's judges with --judges."
            )
        return VoteSource.of(open_folder(path))
    if not exists:
        raise ArenaError(f"{path} does not exist. Name a votes file or an arena's folder.")
    if path.name == FILE_NAME or (path.suffix == ".db" and path.with_name(FILE_NAME).exists()):
        raise ArenaError(f"{path} is one part of an arena. Name its folder instead: {path.parent}")
    return VoteSource.of_file(path, reading)


def _without_held_out_text(votes: VoteSet) -> VoteSet:
    frame = hide_held_out(votes.frame)
    return votes if frame is votes.frame else replace(votes, frame=frame)


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None  # the reader will say what is wrong
    return status.st_mtime_ns, status.st_size
