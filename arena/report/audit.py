"""An audit as HTML that needs no server, and as the bytes of a file."""

from dataclasses import asdict

import pandas as pd
from markupsafe import Markup
from rich.cells import set_cell_size

from arena.analysis.audit import Audited
from arena.report import wording
from arena.report.audit_tables import Evidence, evidence_table
from arena.report.documents import pipe_table
from arena.report.exports import FORMAT_VERSION, json_text, table_bytes
from arena.report.kinds import Format
from arena.report.tables import sentence
from arena.report.templating import render
from arena.report.terminal import column_widths
from ratings.internal import Finding

_PAGE_ROWS, _TEXT_ROWS = 30, 15


def audit_html(audit: Audited) -> Markup:
    """The conclusion and findings. Whatever may be published needs a public ``audit``."""
    findings = [(item, evidence_table(item.evidence, _PAGE_ROWS)) for item in audit.findings]
    return render("audit.html", audit=audit, findings=findings, remarks=audit.notes)


def lead(audit: Audited) -> list[str]:
    warning = [wording.SIMULATED] if audit.simulated else []
    return [*warning, audit.conclusion, audit.account.sentence]


def export_audit(audit: Audited, kind: Format, *, width: int = 80) -> bytes:
    """Text is in UTF-8. Only JSON and Excel hold all of the evidence."""
    if kind.tabular:
        rows = [(item.name, item.status, item.sentence) for item in audit.findings]
        table = pd.DataFrame(rows, columns=["name", "status", "sentence"])
        notes, more = [*lead(audit), *audit.notes], {f.name: f.evidence for f in audit.findings}
        return table_bytes(table, kind, notes, simulated=audit.simulated, more=more)
    if kind is Format.JSON:
        return _as_json(audit).encode()
    blocks = [sentence(line, kind, width) for line in lead(audit)]
    for item in audit.findings:
        blocks += _finding(item, kind, width)
    if kind is not Format.TABLE:
        blocks += [sentence(f"Note: {note}", kind, width) for note in audit.notes]
    return ("\n\n".join(blocks) + "\n").encode()


def _as_json(audit: Audited) -> str:
    findings = [vars(f) | {"evidence": f.evidence.to_dict("records")} for f in audit.findings]
    return json_text(
        {
            "format_version": FORMAT_VERSION,
            "conclusion": audit.conclusion,
            "simulated": audit.simulated,
            "findings": findings,
            "votes": asdict(audit.account),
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
    widths = column_widths(grid)
    return "\n".join(
        "".join(
            "  " + (cell.rjust(width) if numeric else set_cell_size(cell, width))
            for cell, width, numeric in zip(cells, widths, table.numeric, strict=True)
        ).rstrip()
        for cells in grid
    )
