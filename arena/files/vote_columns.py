"""The columns of a votes table that need rules: the winner, LLM judges and IP addresses."""

import functools
import hashlib
import hmac
import ipaddress
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from arena.domain import OUTCOMES
from arena.errors import ArenaError
from arena.files.options import MAX_NAME_LENGTH
from arena.files.table import Table
from arena.files.values import labels, map_categories
from arena.text import listed
from ratings.internal import Note

SKIPPED = len(OUTCOMES)
_SPELLINGS = (
    ("modela", "a", "left", "abetter", "aisbetter", "awins", "responsea", "leftvote"),
    ("modelb", "b", "right", "bbetter", "bisbetter", "bwins", "responseb", "rightvote"),
    ("tie", "tied", "draw", "equal", "same", "bothgood", "tievote"),
    ("bothbad", "tiebothbad", "botharebad", "neither", "bothbadvote"),
    ("skip", "skipped"),
)
_WINNER_FIX = "Use model_a, model_b, tie, both_bad, or the winning model's name."
# FastChat puts people and models in one column: expert_3, gpt4_pair, or ["gpt-4", "pair-v2"].
_LLM_JUDGE = r'(?i)(?:\[\s*"([^"]+)",\s*"pair[^"]*"\s*\]|(gpt-?[0-9].*|(?:claude|gemini)-[0-9].*))'
_MAYBE_LLM = r"^\s*(?:\[|[gG][pPeE]|[cC][lL])"  # far quicker on a million people
_ADDRESS_COLUMN = (
    r"(.*[_.])?(ip|ipv[46]|ip_?addr(ess)?|remote_?addr(ess)?|forwarded_for)"
    r"|(client|user|remote)ip"
)
_NOT_ADDRESSES = r"model_[ab]|winner|prompt|response_[ab]|.*version.*"
_MAYBE_ADDRESS = r"[0-9]\.[0-9]+\.[0-9]+\.[0-9]|::|(?::[0-9a-fA-F]+){7}"
_IPV4 = r"(?:[0-9]{1,3}\.){3}[0-9]{1,3}"
_ADDRESS = re.compile(
    rf"(?<![0-9a-z])(?:[0-9a-f]{{0,4}}:){{2,8}}(?:{_IPV4}|[0-9a-f]{{0,4}})(?![0-9a-z])"
    rf"|(?<![0-9]){_IPV4}(?![0-9])",
    re.IGNORECASE,
)


def read_outcomes(
    table: Table, column: str, model_a: pd.Categorical, model_b: pd.Categorical
) -> NDArray[np.int64]:
    """Each row's outcome as an index into OUTCOMES, or SKIPPED. The sides share categories."""
    said = labels(table.cells[column])
    fix = f"{_WINNER_FIX} Remove rows that hold no vote."
    table.refuse(said.isna(), column, "is empty", fix, code="empty_cell")
    words = {word: code for code, spellings in enumerate(_SPELLINGS) for word in spellings}
    by_word = map_categories(
        said, lambda text: words.get(re.sub(r"[\s_().-]", "", text.lower()), -1)
    )
    models = {name.casefold(): code for code, name in enumerate(model_a.categories)}
    named = map_categories(said, lambda text: models.get(text.casefold(), -1))
    by_name = np.select([named == model_a.codes, named == model_b.codes], [0, 1], -1)

    # Models may be called A and B. A reading that explains every row is preferred to a mixture.
    names_suffice = ((by_name >= 0) | (by_word >= 2)).all()
    words_suffice = (by_word >= 0).all()
    if words_suffice and not names_suffice:
        return by_word
    if words_suffice or not names_suffice:
        unclear = (by_name >= 0) & (by_word >= 0) & (by_name != by_word)
        fault = "could be a model's name or a word for the outcome"
        fix = "Write model_a or model_b for the winning side, or rename the model."
        unclear &= model_a.codes != model_b.codes
        table.refuse(unclear, column, fault, fix, code="ambiguous_winner")
    outcomes = np.where(by_name >= 0, by_name, by_word)
    if (outcomes < 0).any():
        coded = said.categories.str.fullmatch(r"-?[0-9.]+").any()
        fix = (
            f"A number does not say which side it stands for. {_WINNER_FIX}"
            if coded
            else _WINNER_FIX
        )
        table.refuse(outcomes < 0, column, "has an unknown value", fix, code="unknown_winner")
    return outcomes


def with_judges(table: Table, given: str | None) -> Table:
    """The table with an ``llm_judge`` column, from its own ``judge`` column and from ``given``."""
    table = _from_judge_column(table)
    if given is None:
        return table
    name = given.strip()
    if not name or not name.isprintable() or len(name) > MAX_NAME_LENGTH:
        message = "Give the LLM judge a short name, as in --llm-judge gpt-4o."
        raise ArenaError(message, code="invalid_judge_name", name=name)
    if name.lower() in ("people", "all"):
        message = f"--llm-judge takes the name of the model that voted, not {name!r}."
        raise ArenaError(message, code="invalid_judge_name", name=name)
    own, notes = _llm_judges(table), table.notes
    unnamed = own.isin(("", "unnamed"))
    if others := sorted(set(own[~unnamed].unique()) - {name}):
        fact = f"{table.name} names its own judges, and their votes keep {listed(others)}."
        notes += (Note(fact, code="own_judges_kept", file=table.name, judges=others),)
    return replace(table, cells=table.cells.assign(llm_judge=own.mask(unnamed, name)), notes=notes)


def _llm_judges(table: Table) -> "pd.Series[str]":
    if table.find(["llm_judge"]):
        return table.cells["llm_judge"].str.strip()
    return pd.Series("", index=table.cells.index, dtype="str")


def _from_judge_column(table: Table) -> Table:
    if not table.find(["judge"]) or table.find(["llm_judge"]):
        return table
    judges = table.cells["judge"]
    likely = pc.match_substring_regex(pa.array(judges), _MAYBE_LLM).to_numpy(zero_copy_only=False)
    distinct = pd.Series(judges[likely].unique(), dtype="str")
    models = distinct[distinct.str.strip().str.fullmatch(_LLM_JUDGE)]
    if models.empty:
        return table
    names = models.str.strip().str.extract(_LLM_JUDGE).fillna("").sum(axis=1)
    llm_judge = judges.map(dict(zip(models, names, strict=True))).fillna("").astype("str")
    llms, advice = list(names.unique()), "If they are people, add --column voter=judge."
    fact = f"{table.name}: these in column 'judge' are taken for LLMs: {listed(llms)}."
    note = Note(fact, code="judges_taken_for_llms", advice=advice, file=table.name, judges=llms)
    cells = table.cells.assign(judge=judges.mask(llm_judge != "", ""), llm_judge=llm_judge)
    return replace(table, cells=cells, notes=(*table.notes, note))


def address_columns(names: Iterable[str]) -> list[str]:
    return [name for name in names if re.fullmatch(_ADDRESS_COLUMN, name)]


def hide_addresses(data: dict[str, Any], table: Table, key: str | None) -> list[Note]:
    """Hash or drop the IP addresses in ``data``, in place. Returns a note if there were any."""

    @functools.cache
    def secret() -> bytes:
        # Without a key, all of IPv4 could be tried in minutes. Whoever can work this one out has
        # the file. It is not the file's SHA-256, which reports publish.
        return key.encode() if key else hashlib.blake2b(table.content).digest()

    def hashed(text: str) -> str:
        return "net-" + hmac.new(secret(), f"address {text}".encode(), "sha256").hexdigest()[:16]

    def if_address(match: re.Match[str]) -> str:
        try:
            return hashed(str(ipaddress.ip_address(match[0])))
        except ValueError:
            return re.sub(_IPV4, if_address, match[0]) if ":" in match[0] else match[0]

    whole = address_columns(table.cells.columns)
    found = bool(whole)
    for name, values in data.items():
        if isinstance(values, pd.Categorical) and not re.fullmatch(_NOT_ADDRESSES, name):
            texts = pd.Series(values.categories, dtype="str")
            if name not in whole and (likely := texts.str.contains(_MAYBE_ADDRESS)).any():
                hidden = texts.copy()
                hidden[likely] = [_ADDRESS.sub(if_address, text) for text in texts[likely]]
                if not hidden.equals(texts):
                    data[name] = labels(hidden).take(values.codes, allow_fill=True)
                    found = True
    for name in whole:
        data.pop(name, None)
    fact = f"{table.name}: the network addresses in it are not kept."
    if whole and "voter" not in data:
        values = labels(table.cells[whole[0]])
        if len(values.categories):
            hidden = pd.Series([hashed(text) for text in values.categories], dtype="str")
            data["voter"] = labels(hidden).take(values.codes, allow_fill=True)
            fact += " A hash of each stands for a voter, though people may share an address."
    return [Note(fact, code="addresses_hidden", file=table.name)] if found else []
