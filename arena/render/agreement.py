"""Agreement as a section of the audit, and as the bytes of a file."""

import math
from dataclasses import asdict
from typing import Any

from markupsafe import Markup

from arena.analysis.agreement import AgreementResult
from arena.render import wording
from arena.render.formats import Format
from arena.render.leaderboard import FORMAT_VERSION, json_text, table_bytes
from arena.render.templating import render
from arena.render.text_tables import TextTable, write


def agreement_html(result: AgreementResult) -> Markup:
    """Whatever may be published needs a result from ``public_agreement``."""
    table = _table(result) if result.conclusion.code == "agreement" else None
    return render(
        "agreement.html",
        agreement=result,
        heading=_heading(result),
        judges=result.judges.to_dict("records"),
        table=table,
        legend=_legend(result),
    )


def _heading(result: AgreementResult) -> str:
    plural = "Can these judges be trusted?"
    return {0: "Agreement", 1: "Can this judge be trusted?"}.get(len(result.judges), plural)


def _answers(result: AgreementResult) -> list[str]:
    """With a judge, whether it can be trusted. Otherwise, how often people agree."""
    said = [_heading(result)] if len(result.judges) else []
    for judge in result.judges.to_dict("records"):
        said.append(judge["answer"])
        said += [f"{topic.capitalize()}: {why}" for topic, why in judge["reasons"].items()]
    return said if said and result.conclusion.code == "agreement" else [*said, result.conclusion]


def _judge_records(result: AgreementResult) -> dict[str, Any]:
    if result.judges.empty:
        return {}
    parts = {"judges": result.judges, "biases": result.biases}
    return {name: part.reset_index().to_dict("records") for name, part in parts.items()}


def lead(result: AgreementResult) -> list[str]:
    warning = [wording.SIMULATED] if result.simulated else []
    return [*warning, *_answers(result), result.counts.sentence]


def export_agreement(result: AgreementResult, kind: Format, *, width: int = 80) -> bytes:
    rows = result.table.reset_index()
    if kind.tabular:
        notes = [*lead(result), *result.notes]
        more = {"biases": result.biases.reset_index()} if len(result.judges) else {}
        return table_bytes(rows, kind, notes, simulated=result.simulated, more=more)
    if kind is Format.JSON:
        document = {
            "format_version": FORMAT_VERSION,
            "conclusion": result.conclusion,
            "simulated": result.simulated,
            "confidence": result.confidence,
            "raters": rows.to_dict("records"),
            "votes": asdict(result.counts),
            "notes": result.notes,
        }
        return json_text(document | _judge_records(result)).encode()
    *answer, account = lead(result)
    table: list[str | TextTable] = [_table(result), _legend(result)] if rows["items"].any() else []
    notes = [] if kind is Format.TABLE else [f"Note: {note}" for note in result.notes]
    return write([*answer, *table, account, *notes], kind, width).encode()


def _table(result: AgreementResult) -> TextTable:
    shown = result.table[result.table["items"] > 0]
    columns = {
        "Matches": (".0%", ["agreement", "low", "high"]),
        "Chance": (".0%", ["chance"]),
        "Longer": (".0%", ["longer"]),
        "No ties": (".0%", ["without_ties"]),
        "Alpha": ("z.2f", ["alpha", "alpha_low", "alpha_high"]),
        "Items": (",.0f", ["items"]),
    }
    if shown["longer"].isna().all():
        del columns["Longer"]
    rows = [
        [str(name), *(_cell(form, *row[names]) for form, names in columns.values())]
        for name, row in shown.iterrows()
    ]
    return TextTable("Agreement with a person's vote on the same item", ["Rater", *columns], rows)


def _cell(form: str, value: float, *ends: float) -> str:
    if math.isnan(value):
        return wording.UNKNOWN
    known = ends and not math.isnan(ends[0])
    return f"{value:{form}}" + (f" ({ends[0]:{form}} to {ends[1]:{form}})" if known else "")


def _legend(result: AgreementResult) -> str:
    longer = ", and Longer what picking the longer response would"
    has_lengths = "longer" in result.table and result.table["longer"].notna().any()
    return (
        "An item is the same two responses to the same prompt. Chance is what random votes with "
        f"as many ties would match{longer if has_lengths else ''}. No ties compares only votes "
        "that name a winner. Krippendorff's alpha is 0 for chance and 1 for full agreement. "
        f"Brackets hold {wording.percent(result.confidence)} intervals."
    )
