"""The gate's result as text, as JSON, and as Markdown that is safe to post on a pull request."""

import re
from collections.abc import Callable
from dataclasses import asdict
from itertools import islice

from arena.analysis.columns import missing_label
from arena.analysis.gate import GateResult
from arena.render import wording
from arena.render.formats import Format
from arena.render.leaderboard import FORMAT_VERSION, json_text
from arena.render.notes import other_notes
from arena.render.text_tables import TextTable, paragraph, write
from arena.text import counted, printable
from ratings.internal import GapBounds, share_of_votes

Quote = Callable[[str], str]
"""Makes a name or a prompt safe to put among our own words."""

_HEADS = {"pass": "Pass", "worse": "Fail", "undecided": "Cannot tell yet"}
_PARTS_SHOWN = 10
_LONGEST_CELL = 100
_NOTES_WIDTH = 90


def export_gate(result: GateResult, kind: Format, *, width: int = 80) -> bytes:
    if kind is Format.JSON:
        return json_text(_record(result)).encode()
    if kind is Format.MARKDOWN:
        return _as_markdown(result).encode()
    tables = _tables(result, lambda text: _cut(text, max(width - 20, 20)))
    return write([*lead(result), *tables, _account(result)], kind, width).encode()


def lead(result: GateResult, quote: Quote = str) -> list[str]:
    return [
        *[wording.SIMULATED] * result.simulated,
        _sentence(result, quote) + _beside(result, quote),
    ]


def export_no_result(kind: Format) -> bytes:
    said = "No result: the gate stopped with an error, which is in its log."
    record = {"format_version": FORMAT_VERSION, "state": "error", "conclusion": said}
    return (json_text(record) if kind is Format.JSON else f"{said}\n").encode()


def _account(result: GateResult) -> str:
    counts, own = result.counts, result.candidates_votes
    if own == counts.counted:
        return counts.sentence
    return f"{counts.sentence} The candidate is in {own:,} of those counted."


def _beside(result: GateResult, quote: Quote) -> str:
    """What the votes that did not decide have to say."""
    if not (other := result.set_aside):
        return ""
    if result.judge_alone:
        failed = result.test.regressed if other.test.state == "pass" else ()
        on = f" {_where(result, failed[0], quote)}" if failed else ""
        return f" People's {counted(other.counts.counted, 'vote')} cannot tell yet{on}."
    judge = f"the LLM judge {quote(other.llm_judge)}"
    if result.test.state == "undecided":
        return f" People's votes do not bear out the pass by {judge}."
    if other.test.state == "pass":
        return f" People's votes overrule {judge}, which passes it."
    on = f" {_where(other, other.test.regressed[0], quote)}" if other.test.regressed else ""
    return f" People's votes overrule {judge}, which fails it{on}."


def _sentence(result: GateResult, quote: Quote) -> str:
    test, margin = result.test, result.ranking.margin
    candidate, baseline = quote(result.candidate), quote(result.baseline)
    head = _HEADS[test.state] + (f" on {quote(result.criterion)}" if result.criterion else "")
    if found := result.sameness:
        said = f"{head}: {candidate} and {baseline} gave identical answers to"
        if found.same == found.prompts:
            return f"{said} all {found.prompts:,} prompts."
        said += f" {found.same:,} of {found.prompts:,} prompts, so even losing on the rest would"
        return f"{said} leave it within {margin:g} points."
    if result.judge_alone:
        head += f", by the LLM judge {quote(result.llm_judge)} alone"
    elif result.llm_judge:
        head += f", with votes by the LLM judge {quote(result.llm_judge)}"
    behind = f"behind {baseline}"
    if margin:
        split = f"{_share(result, -margin)} of votes to {_share(result, margin)}"
        behind += f" by more than {margin:g} points ({split})"
    if test.obstacle and test.obstacle.code == "parts_missing":
        value, *others = result.missing
        where = _where(result, value, quote) + f" (and in {len(others):,} more)" * bool(others)
        return f"{head}: {where}, too few votes compare {candidate} with {baseline}."
    if test.obstacle or not (test.overall or test.regressed):
        return f"{head}: for {candidate} against {baseline}, {test.obstacle}{_forecast(result)}."
    if test.regressed and not (test.overall and test.overall.high < -margin):
        value, *others = test.regressed
        where = _where(result, value, quote)
        also = f", and it fails in {len(others):,} more" if others else ""
        figures = _figures(result, test.parts[value])
        return f"{head}: {where}, {candidate} is {behind}, as {figures}{also}."
    assert test.overall
    figures = _figures(result, test.overall)
    if test.state == "undecided":
        return f"{head}: {candidate} may be {behind}, as {figures}{_forecast(result)}."
    if test.state == "worse":
        return f"{head}: {candidate} is {behind}, as {figures}."
    said = f"{head}: {candidate} is not {behind}, as {figures}."
    if test.suspect:
        where = _where(result, test.suspect[0], quote)
        said += f" It looks worse {where}, but too few votes are there to be sure."
    return said


def _where(result: GateResult, value: str, quote: Quote) -> str:
    return f"where {quote(result.by or '')} is {quote(_label(result, value))}"


def _figures(result: GateResult, bounds: GapBounds) -> str:
    return (
        f"it stands at {bounds.gap:+z.0f} points ({bounds.low:+z.0f} to {bounds.high:+z.0f}), "
        f"or {_share(result, bounds.gap)} of votes"
    )


def _forecast(result: GateResult) -> str:
    test = result.test
    if test.votes_needed is None:
        return ""
    if test.obstacle and test.obstacle.code in ("models_not_linked", "only_ties"):
        return f"; if they are level, about {counted(test.votes_needed, 'vote')} would tell"
    new = f", with new {test.limit}s," if test.limit in ("prompt", "voter") else ""
    about = "at least" if test.at_least else "about"
    return f"; {about} {test.votes_needed:,} more votes between them{new} would tell"


def _share(result: GateResult, gap: float) -> str:
    return wording.percent(float(share_of_votes(gap, result.test.cut_points)))


def _label(result: GateResult, value: str) -> str:
    return value or missing_label(result.by or "")


def _tables(result: GateResult, quote: Quote) -> list[TextTable]:
    parts, failed, tables = result.test.parts, result.test.regressed, []
    if parts:
        rows = [
            [
                quote(_label(result, value)),
                *(f"{points:+z.0f}" for points in (one.gap, one.low, one.high)),
                _share(result, one.gap),
                f"{one.votes:,}",
                *(["fail" if value in failed else ""] if failed else []),
            ]
            for value, one in islice(parts.items(), _PARTS_SHOWN)
        ]
        by = quote(result.by or "")
        some = f" (the lowest {len(rows)} of {len(parts):,})" * (len(parts) > len(rows))
        title = f"The candidate's gap by {by}{some}, with intervals that hold together"
        headings = [by, "Points", "Low", "High", "Share", "Votes", *["Result"] * bool(failed)]
        tables.append(TextTable(title, headings, rows))
    if result.worst:
        rows = [
            [
                quote(row.text or row.id),
                str(one.wins),
                str(one.losses),
                str(one.ties + one.both_bad),
            ]
            for row in result.worst
            if (one := row.record)
        ]
        headings = ["Prompt", "Won", "Lost", "Tied"]
        tables.append(TextTable("The candidate's worst prompts", headings, rows))
    return tables


def _cut(text: str, most: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else text[: most - 3] + "..."


def _as_markdown(result: GateResult) -> str:
    """All foreign text is code: a backslash would not stop a mention, a link or an emoji."""
    blocks = lead(result, _code)
    blocks[-1] = re.sub(f"^{_HEADS[result.test.state]}", r"**\g<0>**", blocks[-1])
    for table in _tables(result, lambda text: _code(_cut(text, _LONGEST_CELL)).replace("|", r"\|")):
        rule = [":--", *["--:"] * (len(table.headings) - 1)]
        lines = (f"| {' | '.join(cells)} |" for cells in (table.headings, rule, *table.rows))
        blocks += [f"{table.title}:", "\n".join(lines)]
    said = [_account(result), *other_notes(result.notes)]
    notes = "\n".join(paragraph(text, _NOTES_WIDTH) for text in said)
    fence = _ticks(notes, 3)
    return "\n\n".join([*blocks, f"{fence}text\n{notes}\n{fence}\n"])


def _code(text: str) -> str:
    text = printable(text) or " "
    ticks, gap = _ticks(text, 1), " " * ("`" in text)
    return f"{ticks}{gap}{text}{gap}{ticks}"


def _ticks(text: str, least: int) -> str:
    """More backticks than any run in the text has."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _record(result: GateResult) -> dict[str, object]:
    test, margin = result.test, result.ranking.margin

    def figures(bounds: GapBounds) -> dict[str, object]:
        return asdict(bounds) | {"share": float(share_of_votes(bounds.gap, test.cut_points))}

    return {
        "format_version": FORMAT_VERSION,
        "state": test.state,
        "conclusion": " ".join(lead(result)),
        "candidate": result.candidate,
        "baseline": result.baseline,
        "margin": margin,
        "margin_share": float(share_of_votes(-margin, test.cut_points)),
        "confidence": result.ranking.confidence,
        "overall": figures(test.overall) if test.overall else None,
        "obstacle": test.obstacle.code if test.obstacle else None,
        "votes_needed": test.votes_needed,
        "limit": test.limit,
        "by": result.by,
        "categories": [
            {"value": value or None, **figures(bounds), "worse": value in test.regressed}
            for value, bounds in test.parts.items()
        ],
        "untested": [value or None for value in test.untested],
        "worst_prompts": [
            {"id": row.id, "prompt": row.text or None, **asdict(row.record)}
            for row in result.worst
            if row.record
        ],
        "criterion": result.criterion or None,
        "llm_judge": result.llm_judge or None,
        "judge_alone": result.judge_alone,
        "identical_prompts": result.sameness.same if result.sameness else None,
        "assist": result.ranking.assist,
        "simulated": result.simulated,
        "votes": asdict(result.counts),
        "notes": result.notes,
    }
