"""``VoteSource``: where votes come from, which is votes files or an arena's folder."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

import pandas as pd

from arena.analysis.battle_texts import BattleTexts
from arena.config import FILE_NAME, Config, load_config, with_settings
from arena.errors import ArenaError
from arena.files.options import STANDARD_INPUT, ReadOptions
from arena.files.several import read_vote_files
from arena.files.shards import expand_folders, may_hold_shards, tables_in, whole_name
from arena.privacy import hide_held_out
from arena.vote_set import VoteSet

if TYPE_CHECKING:
    from arena.folder import Folder
    from arena.store.feedback import FeedbackRow


class VoteSource(ABC):
    """Votes and their configuration, for ``select_votes``. Threads may share one.

    The methods with a body answer for a source that holds nothing but votes.
    """

    folder: "Folder | None" = None

    def __init__(self, config: Config) -> None:
        self.config = config
        self._lock = Lock()
        self._latest: tuple[Hashable, VoteSet] | None = None
        self._texts: BattleTexts | None = None

    @abstractmethod
    def version(self) -> Hashable:
        """A value that is quick to get, and changes whenever the votes may have."""

    @abstractmethod
    def _read(self) -> VoteSet: ...

    def unselected(self) -> VoteSet:
        """Every judge's votes on every metric, read again only when the version changes."""
        with self._lock:
            # The version is taken first, so a vote that lands during the read forces another.
            version = self.version()
            if self._latest is None or self._latest[0] != version:
                self._latest = self._texts = None  # or two copies would be held at once
                self._latest = version, self._read()
            return self._latest[1]

    def texts(self) -> BattleTexts:
        """The latest votes with their texts, for ``select_battles``. Those are read when wanted."""
        votes = self.unselected()
        with self._lock:
            if self._texts is None or self._texts.votes is not votes:
                self._texts = self._texts_of(votes)
            return self._texts

    def _texts_of(self, votes: VoteSet) -> BattleTexts:
        return BattleTexts(votes)

    def prompt_texts(self) -> tuple[dict[str, str], frozenset[str]]:
        """Each text that is not held out, by its id in the votes frame, and the ids in the pool."""
        return {}, frozenset()

    def calls(self, *, open_battles: bool) -> pd.DataFrame | None:
        """A row for each call to a model that gave an answer or failed."""
        return None

    def retired_models(self) -> frozenset[str]:
        return frozenset()

    def reasons(self) -> list["FeedbackRow"]:
        """The feedback in which a voter ticked a reason."""
        return []

    def voter_ids(self) -> dict[str, int]:
        """Each voter's id in the database, by the pseudonym that the votes frame has."""
        return {}

    def close(self) -> None:
        if self.folder:
            self.folder.db.close()


class FileVotes(VoteSource):
    """Votes files and folders of them, under the aliases of the current folder's ``arena.toml``."""

    def __init__(self, paths: Sequence[Path], options: ReadOptions) -> None:
        aliases = load_config(Path(FILE_NAME)).aliases
        super().__init__(Config(title=_title(paths), aliases=aliases))
        self._paths, self._options = paths, options.with_aliases(aliases)

    def version(self) -> Hashable:
        if STANDARD_INPUT in self._paths:
            return None  # it can be read only once
        try:
            statuses = [path.stat() for path in expand_folders(self._paths)[0]]
        except OSError:
            return None  # the reader will say what is wrong
        return tuple((status.st_mtime_ns, status.st_size) for status in statuses)

    def _read(self) -> VoteSet:
        votes = read_vote_files(self._paths, self._options)
        return replace(votes, frame=hide_held_out(votes.frame))

    def _texts_of(self, votes: VoteSet) -> BattleTexts:
        if STANDARD_INPUT in self._paths:
            return BattleTexts(votes)
        options = replace(self._options, keep_texts=True)
        return BattleTexts(votes, lambda: read_vote_files(self._paths, options).frame)


def _title(paths: Sequence[Path]) -> str:
    names = ["Standard input" if path == STANDARD_INPUT else path.name or "Votes" for path in paths]
    first, *others = dict.fromkeys(map(whole_name, names) if len(names) > 1 else names)
    if len(others) > 1:
        return f"{first} and {len(others):,} other files"
    return " and ".join([first, *others])


def open_source(
    paths: Path | Sequence[Path], options: ReadOptions | None = None, judges: str | None = None
) -> VoteSource:
    """Open an arena's folder, or votes files, folders of them and ``-``.

    ``judges`` overrides the configured ones.
    """
    source = _open([paths] if isinstance(paths, Path) else paths, options or ReadOptions())
    if judges is not None:
        ranking = with_settings(source.config.ranking, {"judges": judges.strip()})
        source.config = source.config.model_copy(update={"ranking": ranking})
    return source


def _open(paths: Sequence[Path], options: ReadOptions) -> VoteSource:
    folders = [path for path in paths if not _holds_tables(path)]
    if not folders:
        return FileVotes(paths, options)
    path = folders[0]
    if len(paths) > 1:
        raise ArenaError(
            f"{path} is not a votes file or a folder of them, so it cannot be read with others.",
            code="arena_among_files",
            advice="Name an arena's folder alone. To add files to it, use `arena import`.",
            path=path,
        )
    from arena.analysis.arena_votes import ArenaVotes  # late: a file needs no database library
    from arena.folder import open_folder

    if options != ReadOptions():
        raise ArenaError(
            f"--column, --winner, --llm-judge and --encoding describe a file, and {path} is a "
            "folder. Name a votes file, or choose among an arena's judges with --judges.",
            code="file_options_for_folder",
            path=path,
        )
    return ArenaVotes(open_folder(path))


def _holds_tables(path: Path) -> bool:
    """Whether a path is to be read as votes. Any other is a folder that should be an arena's."""
    if path == STANDARD_INPUT:
        return True
    try:
        is_folder, exists = path.is_dir(), path.exists()
    except OSError as error:
        message = f"Cannot open {path}: {error.strerror}. Check the path."
        raise ArenaError(message, code="cannot_open", path=path) from None
    if is_folder:
        return may_hold_shards(path) and bool(tables_in(path))
    if not exists:
        message = f"{path} does not exist. Name a votes file or an arena's folder."
        raise ArenaError(message, code="no_such_source", path=path)
    if path.name == FILE_NAME or (path.suffix == ".db" and path.with_name(FILE_NAME).exists()):
        message = f"{path} is one part of an arena. Name its folder instead: {path.parent}"
        raise ArenaError(message, code="part_of_an_arena", path=path)
    return True
