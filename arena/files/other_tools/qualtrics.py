"""Qualtrics' exports: a row for each person's response, below two or three rows of headings.

Questions that ask in English for a name, an address or a location are dropped.
"""

import re
from dataclasses import replace
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from arena.files import columns
from arena.files.columns import column_name
from arena.files.judges import voter_column
from arena.files.other_tools.nested import (
    column_or_blank,
    field_at,
    has,
    parse_json,
    plain_table,
)
from arena.files.other_tools.own_columns import (
    by_heading,
    may_hold_votes,
    one_row_per_vote,
    outcome_named,
    rows_left_out,
    tool_column,
    tool_columns,
    with_parts,
    without_personal,
)
from arena.files.table import Table
from arena.files.times import read_times

_DATES = ("enddate", "recordeddate", "startdate")
_NOT_KEPT = (
    "(?:start|end|recorded)date|status|progress|finished|durationinseconds|response(?:id|set)"
    "|recipient.+|external.*reference|location(?:latitude|longitude|accuracy)|distributionchannel"
    "|ipaddress"
)
_DETAIL = r"(?:(?:sur)?name|e-?mail|address|phone|(?:zip|post|postal) ?code)"
_PERSONAL_QUESTION = re.compile(
    rf"(?i)\byour (?:\w+ )?(?:{_DETAIL}|id)\b|^(?:(?:first|last|full) )?{_DETAIL}\W*$"
)
# The number in Status is a sum of these, and its text is made of these words.
_STATUSES = (
    (1, "preview", "survey preview"),
    (2, "test", "survey test"),
    (8, "spam", "spam"),
    (256, "synthetic", "synthetic response"),
)


def is_qualtrics(table: Table) -> bool:
    return _is_export(table) and may_hold_votes(table)


def _is_export(table: Table) -> bool:
    dated = "responseid" in table.headings and not table.headings.keys().isdisjoint(_DATES)
    if dated or "responseid" not in by_heading(table):
        return dated
    first = replace(table, cells=table.cells.head(3))
    return bool(tool_column(first, "responseid").str.fullmatch(r"r_\w{15}").any())


def without_header_rows(table: Table) -> Table:
    """A Qualtrics export less its rows of questions and import ids, with its times in UTC."""
    if has(table, "v1") and column_or_blank(table, "v1").head(1).tolist() == ["ResponseID"]:
        table = _with_legacy_names(table)
    if not _is_export(table):
        return table
    own = by_heading(table)
    dates = [own[heading] for heading in _DATES if heading in own]
    # Without a row of import ids, a row of questions is known by the words in place of a date.
    first = table.cells[(*dates, own.get("responseid", table.cells.columns[0]))[0]].head(2).tolist()
    ids = [at for at, cell in enumerate(first) if cell.lstrip().startswith("{")]
    worded = bool(first and first[0] and not re.search("[0-9_]", first[0]))
    cells = table.cells.iloc[ids[-1] + 1 if ids else int(worded) :]
    if zone := ids and field_at(parse_json(first[ids[-1]]), "timeZone"):
        cells = cells.assign(**{name: _in_utc(cells[name], str(zone)) for name in dates})
    questions = {str(name): text for name, text in table.cells.iloc[0].items()} if worded else {}
    personal = frozenset(n for n, text in questions.items() if _PERSONAL_QUESTION.search(text))
    return replace(table, cells=cells, personal=personal, questions=questions)


def _with_legacy_names(table: Table) -> Table:
    """The legacy export calls its own columns V1 to V10, and names them in the row below."""
    numbered = [name for name in table.cells.columns if re.fullmatch("v[0-9]+", name)][:10]
    for name in numbered:
        if (new := column_name(table.cells[name].iloc[0])) and not has(table, new):
            headings = {**table.headings, new: table.cells[name].iloc[0]}
            table = replace(table, cells=table.cells.rename(columns={name: new}), headings=headings)
    return table


def _in_utc(dates: "pd.Series[str]", zone_name: str) -> "pd.Series[str]":
    try:
        zone = ZoneInfo(zone_name)
    except (ZoneInfoNotFoundError, ValueError, OSError):  # as for Z, which is UTC
        return dates
    if (times := read_times(dates)) is None:
        return dates
    summer = np.ones(len(times), dtype=bool)  # for the hour that comes twice in autumn
    local = times.tz_localize(None).tz_localize(zone, summer, "shift_forward")
    return pd.Series(local.tz_convert("UTC"), index=dates.index).astype("str").fillna("")


def from_qualtrics(table: Table) -> Table:
    # A panel's id joins a person's repeated responses, but only if everyone has one.
    own, voter = by_heading(table), voter_column(table)
    voter = (
        voter if voter and (column_or_blank(table, voter) != "").all() else own.get("responseid")
    )
    parts = {"voter": voter, "time": next(filter(None, map(own.get, _DATES)), None)}
    parts["winner"] = None if outcome_named(table) else table.find(columns.WINNER)
    table = one_row_per_vote(with_parts(table, parts), table.cells.columns)
    rows, used = rows_left_out(table, _reasons(table)), tool_columns(table, _NOT_KEPT)
    return without_personal(plain_table(table, "a Qualtrics export", rows, used=used))


def _reasons(table: Table) -> list[str]:
    """Why each response does not count, or nothing."""
    status, channel, finished, progress = (
        tool_column(table, name).str.removesuffix(".0")
        for name in ("status", "distributionchannel", "finished", "progress")
    )
    sums = status.where(status.str.fullmatch("[0-9]{1,6}"), "0").astype(int).to_numpy()
    cases = {
        reason: (sums & bit > 0) | status.str.contains(word, regex=False) | (channel == word)
        for bit, word, reason in _STATUSES
    }
    # True and False are saved in the account's language, but Progress is a number in all.
    unclear = ~finished.isin(("1", "true")) & ~progress.isin(("100", ""))
    cases["unfinished response"] = (finished.isin(("0", "false")) | unclear).to_numpy()
    reasons: list[str] = np.select(list(cases.values()), list(cases), "").tolist()
    return reasons
