"""An audit as HTML that needs no server, and as the bytes of a file."""

import math
from dataclasses import asdict, dataclass

import pandas as pd
from markupsafe import Markup

from arena.analysis.audit import AuditResult
from arena.render import wording
from arena.render.agreement import agreement_html
from arena.render.formats import Format
from arena.render.leaderboard import FORMAT_VERSION, json_text, table_bytes
from arena.render.notes import below_banner
from arena.render.templating import render
from arena.render.text_tables import column_widths, line, pipe_table, sentence
from ratings import Finding

_LONGEST_CELL = 120
_PAGE_ROWS, _TEXT_ROWS = 30, 15


@dataclass(frozen=True)
class Evidence:
    headings: list[str]
    rows: list[list[str]]
    numeric: list[bool]
    more: str
    """A sentence on the rows left off, if any."""


def evidence_table(frame: pd.DataFrame, most: int) -> Evidence:
    names = [str(name) for name in frame.columns]
    for side in ("model_a", "model_b") if {"model_a", "model_b", "winner"} <= {*names} else ():
        winner = frame["winner"].astype(object)
        frame = frame.assign(winner=winner.mask(winner == side, frame[side].astype(object)))
    # An interval is in the units of the column before it.
    units = [names[names.index("low") - 1] if name in ("low", "high") else name for name in names]
    rows = [list(map(_cell, units, row)) for row in frame.head(most).itertuples(index=False)]
    more = f"The first {most} of {len(frame):,} rows." if len(frame) > most else ""
    headings = [name.replace("_", " ").capitalize() for name in names]
    return Evidence(headings, rows, [kind.kind in "iuf" for kind in frame.dtypes], more)


def _cell(unit: str, value: object) -> str:
    if isinstance(value, int) and unit not in ("voter", "prompt", "similar_prompt"):
        return f"{value:,}"
    if not isinstance(value, float):
        text = " ".join(str(value).split())
        cut = unit.endswith(("text", "prompt")) and len(text) > _LONGEST_CELL
        return wording.printable(text[:_LONGEST_CELL] + "..." if cut else text)
    if not math.isfinite(value):
        return wording.UNKNOWN
    if unit.endswith(("share", "accuracy")):
        return f"{value:.0%}"
    if unit == "p_value":
        return f"{value:.2g}"
    return wording.signed(value) if unit in ("effect", "shift") else wording.points(value)


def audit_html(audit: AuditResult) -> Markup:
    """The conclusion and findings. Whatever may be published needs a public ``audit``."""
    findings = [(item, evidence_table(item.evidence, _PAGE_ROWS)) for item in audit.findings]
    shared = agreement_html(audit.agreement) if audit.agreement else None
    notes = below_banner(audit.notes)
    return render("audit.html", audit=audit, findings=findings, agreement=shared, notes=notes)


def lead(audit: AuditResult) -> list[str]:
    warning = [wording.SIMULATED] if audit.simulated else []
    return [*warning, audit.conclusion, audit.counts.sentence]


def export_audit(audit: AuditResult, kind: Format, *, width: int = 80) -> bytes:
    """Text is in UTF-8. Only JSON and Excel hold all of the evidence."""
    if kind.tabular:
        rows = [(item.name, item.status, item.sentence) for item in audit.findings]
        table = pd.DataFrame(rows, columns=["name", "status", "sentence"])
        notes, more = [*lead(audit), *audit.notes], {f.name: f.evidence for f in audit.findings}
        return table_bytes(table, kind, notes, simulated=audit.simulated, more=more)
    if kind is Format.JSON:
        return _as_json(audit).encode()
    blocks = [sentence(text, kind, width) for text in lead(audit)]
    for item in audit.findings:
        blocks += _finding(item, kind, width)
    if kind is not Format.TABLE:
        blocks += [sentence(f"Note: {note}", kind, width) for note in audit.notes]
    return ("\n\n".join(blocks) + "\n").encode()


def _as_json(audit: AuditResult) -> str:
    findings = [vars(f) | {"evidence": f.evidence.to_dict("records")} for f in audit.findings]
    return json_text(
        {
            "format_version": FORMAT_VERSION,
            "conclusion": audit.conclusion,
            "simulated": audit.simulated,
            "findings": findings,
            "votes": asdict(audit.counts),
            "notes": audit.notes,
        }
    )


def _finding(item: Finding, kind: Format, width: int) -> list[str]:
    blocks = [sentence(f"{item.name.capitalize()} ({item.status}). {item.sentence}", kind, width)]
    wanted = item.status == "flagged" or item.name == "accuracy"
    if not wanted or item.evidence.empty or kind is Format.LATEX:
        return blocks
    most = len(item.evidence) if item.name == "suspect voters" else _TEXT_ROWS
    table = evidence_table(item.evidence, most)
    if kind is Format.TABLE:
        blocks.append(_columns(table))
    else:
        blocks.append(pipe_table([table.headings, *table.rows], table.numeric))
    return [*blocks, f"{table.more} The JSON format holds them all."] if table.more else blocks


def _columns(table: Evidence) -> str:
    grid = [table.headings, *table.rows]
    widths, words = column_widths(grid), [n for n, kind in enumerate(table.numeric) if not kind]
    return "\n".join("  " + line(cells, widths, words) for cells in grid)
