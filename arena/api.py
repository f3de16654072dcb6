"""The arena for Python programs."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

import pandas as pd
from pydantic import ValidationError

from arena.analysis.arena_votes import ArenaVotes
from arena.analysis.battles import BattleQuery
from arena.analysis.leaderboard import rank_votes
from arena.analysis.query import VoteQuery, label_if_llm_judged, select_votes
from arena.analysis.source import FileVotes, VoteSource
from arena.application.fields import SentVote, invalid_fields
from arena.application.voters import KnownVoters
from arena.application.votes import VoteRecorder
from arena.config import with_settings, write_template
from arena.domain import RECORDED
from arena.errors import ArenaError
from arena.export.battles import export_battles
from arena.files.columns import TEXTS
from arena.files.options import ReadOptions
from arena.folder import is_arena, open_folder
from arena.importing.run import NOTHING_STORED, import_with_config
from arena.privacy import hide_held_out
from arena.store.settings import api_token, operator_secret
from arena.vote_set import VoteSet
from ratings import Leaderboard
from ratings.internal import Note

if TYPE_CHECKING:
    from fastapi import FastAPI

    from arena.generate.functions import Function

FilePath = str | PathLike[str]


def read_votes(
    path: FilePath | Iterable[FilePath],
    *,
    columns: Mapping[str, str] | None = None,
    llm_judge: str | None = None,
    judges: str | None = None,
    metric: str | None = None,
    encoding: str | None = None,
    winners: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """One or more votes files as the frame that ``ratings`` takes.

    ``.attrs["notes"]`` says how it was understood, and ``.attrs["left_out"]`` what does not count.

    Args:
        path: A file in any format that ``arena rank`` reads, a list of them, or a folder of shards.
        columns: The file's own name for each part, as in ``{"winner": "pick"}``.
        llm_judge: The model that cast the votes, or ``"FILE=NAME"`` for one file's.
        judges: Whose votes count: ``"people"``, ``"all"`` or an LLM judge's name.
        metric: Which question's votes count, if a ``metric`` column has several: by default the
            overall one. ``"all"`` keeps every row, for a use that tells them apart.
        encoding: The encoding of a text file, as in ``"cp1250"``. By default it is detected.
        winners: The outcome that each of the file's own values stands for, as in
            ``{"1": "model_a", "0": "model_b"}``. ``"model_a:2"`` adds a strength.
    """
    if not (paths := [*map(Path, [path] if isinstance(path, str | PathLike) else path)]):
        raise ArenaError("The list of votes files is empty. Check the names.", code="no_such_file")
    options = ReadOptions(columns or {}, llm_judge, encoding, winners=winners or {})
    source = FileVotes(paths, options)
    return _annotated(_select(source, metric, judges))


class Arena:
    """The arena in ``folder``, which is created if there is none."""

    def __init__(self, folder: FilePath) -> None:
        path = Path(folder)
        if not is_arena(path):
            write_template(path)
        self._folder = open_folder(path)
        self._source = ArenaVotes(self._folder)

    def add_responses(
        self,
        responses: pd.DataFrame | FilePath | Iterable[FilePath],
        *,
        columns: Mapping[str, str] | None = None,
        dry_run: bool = False,
        encoding: str | None = None,
    ) -> list[str]:
        """Load responses, and any prompts files, all or nothing. Returns what was understood.

        ``columns`` names a part's column, as in ``{"response": "result"}``. A dry run stores
        nothing. ``encoding`` is that of text files, and is detected unless given.
        """
        return self._add(
            "responses", responses, ReadOptions(columns or {}, None, encoding), dry_run
        )

    def add_votes(
        self,
        votes: pd.DataFrame | FilePath | Iterable[FilePath],
        *,
        columns: Mapping[str, str] | None = None,
        llm_judge: str | None = None,
        dry_run: bool = False,
        encoding: str | None = None,
        winners: Mapping[str, str] | None = None,
        pool: bool = False,
    ) -> list[str]:
        """Load votes cast elsewhere, as :meth:`add_responses` loads responses.

        ``llm_judge`` is the model that cast them, if people did not. ``winners`` is as in
        :func:`read_votes`. With ``pool``, the texts that come with them are shown to voters too.
        """
        options = ReadOptions(columns or {}, llm_judge, encoding, winners=winners or {})
        return self._add("votes", votes, options, dry_run, pool)

    def _add(
        self,
        kind: Literal["votes", "responses"],
        given: pd.DataFrame | FilePath | Iterable[FilePath],
        options: ReadOptions,
        dry_run: bool,
        pool: bool = False,
    ) -> list[str]:
        db, config = self._folder.db, self._folder.config
        several = [given] if isinstance(given, str | PathLike | pd.DataFrame) else given
        tables = [one if isinstance(one, pd.DataFrame) else Path(one) for one in several]
        done = import_with_config(
            db, config, tables, options, expect=kind, to_pool=pool, dry_run=dry_run
        )
        return [*done.lines, *[NOTHING_STORED] * dry_run]

    def generate(
        self,
        prompts: pd.DataFrame | FilePath | Iterable[str] | None = None,
        *,
        models: "Mapping[str, Function] | Iterable[str] | None" = None,
        versions: Mapping[str, object] | None = None,
        samples: int = 1,
        concurrency: int = 4,
        encoding: str | None = None,
    ) -> list[str]:
        """Fill the pool, asking only for what is missing. Returns the account of the run.

        An answer that fails is logged, and left for the next call. Ctrl-C keeps what is done.

        Args:
            prompts: A prompts file, a DataFrame or a list of texts. By default, the pool's.
            models: A plain or async ``function(prompt, attributes) -> text`` for each name, or
                names of endpoints. By default, every endpoint in ``arena.toml``. A function whose
                code or constants have changed is a new contestant, such as ``name (v2)``.
            versions: For a function's name, anything else whose change makes it a new contestant,
                such as a commit or the text of a file that it reads.
            samples: Responses to have from each model to each prompt.
            concurrency: Calls at once to each model. Plain functions are called in threads.
        """
        from arena.generate.blocking import generate

        return generate(
            self._folder, prompts, models, versions or {}, samples, concurrency, encoding
        )

    def record_vote(
        self,
        *,
        id: str | int,
        model_a: str,
        model_b: str,
        winner: str | Mapping[str, str],
        voter: str | int | None = None,
        prompt: str | list[str] | None = None,
        response_a: str | list[str] | None = None,
        response_b: str | list[str] | None = None,
        prompt_id: str | int | None = None,
        blind: bool = True,
        llm_judge: str | None = None,
        strength: int | Mapping[str, int | None] | None = None,
        reasons: Iterable[str] = (),
        comment: str = "",
        attributes: Mapping[str, str | float | bool] | None = None,
        consent: str | None = None,
    ) -> bool:
        """Store one vote from your own application, under the study's rules.

        It is on disk when this returns: True, or False if it was there already.

        Args:
            id: Yours for this vote, and the same in a retry. Another vote under it is an error.
            model_a: This name and ``model_b`` mean current versions. ``"new (v1)"`` is a first.
            winner: ``"model_a"``, ``"model_b"``, ``"tie"`` or ``"both_bad"``. With criteria, one
                for each by name, and likewise the ``strength`` of a win on a scale.
            prompt: Its text. For a conversation, it and each response are lists of turns.
            blind: False if the voter could know the models. Such a vote is kept, and never ranked.
            llm_judge: The model that voted, in place of ``voter``.
            attributes: Further columns, as in ``{"category": "code"}``.
            consent: The version of the consent text, once the voter has agreed. The error that
                asks for it has both in its ``values``.
        """
        fields = {name: value for name, value in locals().items() if name != "self"}
        try:
            vote = SentVote.model_validate(fields | {"attributes": attributes or {}})
        except ValidationError as error:
            raise invalid_fields(error.errors()) from None
        (recorded,) = self._recorder.record([vote])
        if isinstance(recorded, ArenaError):
            raise recorded
        for note in recorded.notes:
            if note.code == "new_model":
                logging.getLogger(__name__).warning("%s", note)
        return recorded.new

    @cached_property
    def _recorder(self) -> VoteRecorder:
        return VoteRecorder(self._folder, KnownVoters(self._folder))

    def votes(self, *, metric: str | None = None, judges: str | None = None) -> pd.DataFrame:
        """The votes that count. The options and ``.attrs`` are as in :func:`read_votes`."""
        from arena.export.battle_columns import with_texts

        votes = _select(self._source, metric, judges)
        frame = with_texts(self._folder.db, votes.with_battle_ids().frame, held_out=False)
        frame = hide_held_out(frame)
        texts = {name: frame[name].astype("category") for name in TEXTS if name in frame}
        return _annotated(replace(votes, frame=votes.frame.assign(**texts)))

    def battles(
        self,
        *,
        model: str | None = None,
        opponent: str | None = None,
        outcome: str | None = None,
        prompt: str | None = None,
        reason: str | None = None,
        text: str | None = None,
        where: Mapping[str, object] | None = None,
        min: Mapping[str, float] | None = None,
        max: Mapping[str, float] | None = None,
        since: str | None = None,
        until: str | None = None,
        judges: str | None = None,
        held_out: bool = False,
    ) -> pd.DataFrame:
        """The votes that count, with their texts: the rows of ``arena export battles``.

        Args:
            outcome: ``"won"``, ``"lost"``, ``"tie"`` or ``"both_bad"``, from ``model``'s side.
            prompt: A prompt's id.
            text: Words or quoted phrases, each in a prompt, a response or a comment, in any case.
            where: A value or a list of values for each attribute, as in ``{"category": "code"}``.
                ``min`` and ``max`` bound numeric ones, and ``since`` and ``until`` the date.
            held_out: Whether to give the texts of held-out prompts too.
        """
        votes = VoteQuery.of(_as_typed(where), _as_typed(min), _as_typed(max), since, until)
        model, opponent, outcome, prompt, reason, text = (
            "" if given is None else str(given)
            for given in (model, opponent, outcome, prompt, reason, text)
        )
        query = BattleQuery(
            replace(votes, judges=judges), model, opponent, outcome, prompt, reason, text
        )
        found = export_battles(self._source, query, held_out=held_out)
        found.frame.attrs["notes"] = list(found.notes)
        return found.frame

    def leaderboard(self, *, metric: str | None = None, **settings: object) -> Leaderboard:
        """The board that ``arena rank`` prints. ``settings`` override keys of ``[ranking]``."""
        config = self._folder.config
        ranking = with_settings(config.ranking, settings)
        votes = _select(self._source, metric, ranking.judges)
        board = rank_votes(votes, ranking, config.population)
        if board.leaderboard is None:
            why = board.notes or ["Collect some votes first."]
            raise ArenaError(" ".join([board.conclusion, *why]), code="no_votes")
        said = label_if_llm_judged(board.counts.sentence, board.llm_judge)
        judged = [Note(said, code="llm_judged", judges=board.llm_judge)] if board.llm_judge else []
        return replace(board.leaderboard, notes=[*judged, *board.notes])

    def app(self) -> "FastAPI":
        """The site, for any ASGI server."""
        from arena.web.app import create_app

        return create_app(self._source)

    def operator_secret(self, *, new: bool = False) -> str:
        """What opens ``/operator`` on the site. A ``new`` one signs everybody out."""
        return operator_secret(self._folder.db, new=new)

    def api_token(self, *, new: bool = False) -> str:
        """What opens ``/api/v1``, which is off until this is called. A ``new`` one ends the old."""
        return api_token(self._folder.db, new=new)

    def close(self) -> None:
        """Release the database's connections."""
        self._source.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _select(source: VoteSource, metric: str | None, judges: str | None) -> VoteSet:
    query = VoteQuery.of([("metric", metric)] if metric else [])
    return select_votes(source, replace(query, judges=judges))


def _as_typed(filters: Mapping[str, object] | None) -> list[tuple[str, str]]:
    """Each column with each of its values, as a flag would give them. ``None`` means missing."""
    return [
        (column, "" if value is None else str(value))
        for column, given in (filters or {}).items()
        for value in (given if isinstance(given, list | tuple | set) else [given])
    ]


def _annotated(votes: VoteSet) -> pd.DataFrame:
    frame = votes.frame.copy(deep=False)
    frame.attrs |= {"notes": list(votes.notes), "left_out": dict(votes.left_out)}
    if RECORDED in frame:  # so that it outlasts a caller's dropping the column
        frame.attrs[RECORDED] = not frame[RECORDED].isin(["false"]).any()
    return frame
