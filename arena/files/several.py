"""Several votes files, of any formats and columns, as one ``VoteSet``."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from arena.domain import RECORDED
from arena.errors import ArenaError
from arena.files.columns import MODEL_A, MODEL_B, WINNER
from arena.files.judges import NO_JUDGE, voter_column
from arena.files.options import MAX_MODELS, ReadOptions
from arena.files.read import read_tables
from arena.files.repeats import IF_NO_REPEATS, find_repeats
from arena.files.shards import expand_folders, whole_name
from arena.files.table import Table
from arena.files.values import refuse_lookalikes
from arena.files.votes import read_vote_set
from arena.text import counted, listed
from arena.vote_set import VoteSet, number_of_votes
from ratings.internal import Note

_SIDES = ["model_a", "model_b"]
_WHERE_ABSENT = {"count": 1, "simulated": False, RECORDED: "true"}
_FEW_FILES = 3
_COPY = r"(?i)^copy of |[\W_]*(?:copy\b.*|backup|\([0-9]+\))$"


def read_vote_files(paths: Sequence[Path], options: ReadOptions) -> VoteSet:
    """The votes in these files and folders, in their order. A repeated vote counts once."""
    files, notes = expand_folders(paths)
    tables = read_tables(files, options.columns, options.encoding, distinct_names=True)
    tables, judges = with_file_voters(tables), judge_of_each(tables, options.llm_judge)
    if len(tables) > 1:
        # An address must hash alike in all of them, to stand for one voter.
        options = replace(options, address_key=hashlib.blake2b(tables[0].content).hexdigest())
        notes += _one_judge_note(judges)
    parts = [
        (table.name, read_vote_set(table, replace(options, columns={}, llm_judge=judge)))
        for table, judge in zip(tables, judges, strict=True)
    ]
    del tables
    votes = _combined(parts, options.aliased) if len(parts) > 1 else parts[0][1]
    return replace(votes, notes=(*notes, *votes.notes))


def with_file_voters(tables: list[Table]) -> list[Table]:
    """The tables, each with its file as the voter if they are one sheet that raters filled in.

    That matters where two raters agree throughout, and a third shows that they are no copies.
    """
    names = [re.sub(r"\.\w+(?:\.gz)?$", "", table.name) for table in tables]
    if len(tables) < 3 or len({len(table.cells) for table in tables}) > 1:
        return tables
    if any(voter_column(t) or t.find(["llm_judge"]) or not t.find(WINNER) for t in tables):
        return tables
    if len({_hashes(table, MODEL_A, MODEL_B).sum() for table in tables}) > 1:
        return tables
    answers = {_hashes(table, MODEL_A, MODEL_B, WINNER).tobytes() for table in tables}
    originals = {re.sub(_COPY, "", name) for name in names}
    if len(answers) in (1, len(tables)) or len(originals) < len(names):
        return tables
    fact = "The files have the same pairs, and each is taken for one voter's, though some agree."
    note = Note(fact, code="file_for_each_voter", advice="If one is a copy, leave it out.")
    found: dict[str, Table] = {}
    for table, name in zip(tables, names, strict=True):
        digest = table.digest()
        if digest in found:  # or an import would take it for the same file
            digest = hashlib.sha256(f"{digest} {name}".encode()).hexdigest()
        cells = table.cells.assign(voter=name)
        found[digest] = replace(table.with_notes(note), cells=cells, sha256=digest)
    return list(found.values())


def _hashes(table: Table, *parts: Sequence[str]) -> np.ndarray:
    cells = table.cells[[*filter(None, map(table.find, parts))]].assign(row=0)
    return pd.util.hash_pandas_object(cells, index=False).to_numpy()


def judge_of_each(tables: Sequence[Table], given: str | None) -> list[str | None]:
    """The LLM judge that the user names for each table: ``NAME`` for all, or ``FILE=NAME``."""
    file, equals, name = (given or "").rpartition("=")
    meant = [Path(table.name).name == Path(file).name for table in tables]
    if equals and sum(meant) > 1:
        meant = [Path(table.name).resolve() == Path(file).resolve() for table in tables]
        if sum(meant) != 1:
            fact = f"Several of the files are called {Path(file).name}, so the judge's is unclear."
            advice = "Give the judge's file another name."
            raise ArenaError(fact, code="unclear_judge_file", advice=advice, file=file)
    if equals and any(meant):
        return [name if is_meant else None for is_meant in meant]
    if equals and len(tables) > 1:
        fact, advice = f"{file} is not among the files.", "Write --llm-judge FILE=NAME for one."
        raise ArenaError(fact, code="judge_without_votes", advice=advice, file=file)
    return [given] * len(tables)


def _one_judge_note(judges: list[str | None]) -> list[Note]:
    if None in judges or NO_JUDGE in judges:
        return []
    fact = f"The votes of all {len(judges):,} files are taken to be by {judges[0]!r}."
    advice = "If people cast some, name the judge's file: --llm-judge FILE=NAME."
    return [Note(fact, code="judge_of_all_files", advice=advice, judge=judges[0])]


def _combined(parts: list[tuple[str, VoteSet]], aliased: frozenset[str]) -> VoteSet:
    names, frames = [name for name, _ in parts], [votes.frame for _, votes in parts]
    models = _models(names, frames, aliased)
    columns = dict.fromkeys(column for frame in frames for column in frame.columns)
    frame = pd.DataFrame({column: _joined(frames, column) for column in columns}, copy=False)
    for side in _SIDES:
        frame[side] = frame[side].cat.set_categories(models)
    file = np.repeat(np.arange(len(parts)), [len(part) for part in frames])
    repeats = _repeats(frame, file)
    left_out = Counter[str]()
    notes = merged_notes([(name, votes.notes) for name, votes in parts])
    for number, (name, votes) in enumerate(parts):
        repeated = (file == number) & (repeats >= 0)
        # The votes that a file leaves out are taken to repeat along with those that count.
        earlier = (
            Counter(parts[other][1].left_out) for other in np.unique(file[repeats[repeated]])
        )
        left_out += Counter(votes.left_out) - sum(earlier, Counter())
        if again := number_of_votes(frame[repeated]):
            fact = f"{name}: not counted again, as an earlier file has them: "
            fact += f"{counted(again, 'vote')}."
            advice = "" if "voter" in votes.frame else IF_NO_REPEATS
            notes.append(Note(fact, code="duplicate_votes", advice=advice, file=name, votes=again))
    frame = _with_source(frame, pd.Categorical([*map(whole_name, names)]).take(file), repeats < 0)
    total = number_of_votes(frame)
    fact = f"Together, the {len(parts):,} files have {counted(total, 'vote')}."
    notes.append(Note(fact, code="files_combined", files=names, votes=total))
    simulated = any(votes.simulated for _, votes in parts)
    return VoteSet(frame, tuple(notes), dict(left_out), simulated)


def _models(names: list[str], frames: list[pd.DataFrame], aliased: frozenset[str]) -> pd.Index:
    """Every file's models, which must be spelled alike and be within the limit together."""
    known: set[str] = set()
    for name, frame in zip(names, frames, strict=True):
        sides = frame[_SIDES].set_axis(frame.index + 1)
        own = set(sides["model_a"].cat.categories)
        columns = {side: pd.Categorical(sides[side]) for side in _SIDES}
        refuse_lookalikes(Table(name, sides, "vote", b""), columns, known | (aliased & own))
        known |= own
        if len(known) > MAX_MODELS:
            message = (
                f"With {name}, the files together are over the limit of {MAX_MODELS:,} models."
            )
            raise ArenaError(message, code="too_many_models", file=name)
    return pd.Index(sorted(known), dtype="str")


def _joined(frames: list[pd.DataFrame], name: str) -> pd.Series:
    """One column of all the frames. It is text if it is text in any."""
    parts = [
        frame[name] if name in frame else pd.Series(_WHERE_ABSENT.get(name), frame.index)
        for frame in frames
    ]
    kinds = [part.dtype for part in parts if part.notna().any()] or [parts[0].dtype]
    if all(kind != "category" for kind in kinds):
        empty = float if kinds[0].kind in "iuf" else kinds[0]
        parts = [part if part.notna().any() else part.astype(empty) for part in parts if len(part)]
        return pd.concat(parts, ignore_index=True) if parts else pd.Series(dtype=kinds[0])
    texts = [part if part.dtype == "category" else _as_labels(part) for part in parts]
    texts = [part.cat.set_categories(part.cat.categories.astype("str")) for part in texts]
    return pd.Series(pd.api.types.union_categoricals(texts, sort_categories=name != "winner"))


def _as_labels(values: pd.Series) -> pd.Series:
    return values.astype("str").str.removesuffix(".0").astype("category")


def _repeats(frame: pd.DataFrame, file: np.ndarray) -> np.ndarray:
    """For each vote, the position of the one in an earlier file that it repeats, or -1."""
    # A conversation's turns are a list, which has no hash. Its item stands for it.
    hashes = pd.util.hash_pandas_object(frame.loc[:, frame.dtypes != "object"], index=False)
    known = frame.reindex(columns=["voter", "prompt", "time"])
    known["time"] = (
        pd.to_datetime(known["time"], utc=True) - pd.Timestamp(0, tz="UTC")
    ).dt.total_seconds()
    found = np.full(len(frame), -1)
    shared = pd.Series(file).groupby(hashes).transform("min").to_numpy() < file
    for number in np.unique(file[shared]):
        own, earlier = file == number, np.flatnonzero((file < number) & (found < 0))
        new, old = hashes[own].reset_index(drop=True), hashes[earlier].reset_index(drop=True)
        same = find_repeats(new, old, file[earlier], known[own], np.zeros(len(old), bool))
        found[own] = np.where(same < 0, -1, earlier[same])
    return found


def _with_source(
    frame: pd.DataFrame, files: "pd.Categorical[str]", keep: np.ndarray
) -> pd.DataFrame:
    """The votes to keep, each with its file in ``source`` if there are several to tell apart."""
    if not keep.all():
        frame, files = frame[keep].reset_index(drop=True), files[keep].remove_unused_categories()
    if len(files.categories) < 2:
        return frame
    source = pd.Series(files)
    if "source" in frame:
        source = frame["source"].astype("str").fillna(source.astype("str")).astype("category")
    return frame.assign(source=source)


def merged_notes(parts: Sequence[tuple[str, Sequence[Note]]]) -> list[Note]:
    """Each file's notes. One that is true of several files is given once."""
    alike: dict[tuple[str, str], list[tuple[str, Note]]] = defaultdict(list)
    for name, notes in parts:
        for note in notes:
            kind = note.fact.replace(name, "") + note.advice
            if note.code == "votes_read":
                kind = name if len(parts) <= _FEW_FILES else ""
            alike[note.code, kind].append((name, note))
    merged = []
    for (name, first), *rest in alike.values():
        others = [other for other, _ in rest if other != name and name in first.fact]
        more = f"Likewise for {listed(others, _FEW_FILES)}."
        merged.append(first.followed_by(more) if others else first)
    return merged
