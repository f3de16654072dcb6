"""The commands that check the votes: ``audit`` and ``agreement``."""

from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from arena.cli.options import (
    DryRun,
    FilterOptions,
    SourceArgument,
    SourceOptions,
    option_groups,
    show_reading,
)
from arena.cli.output import OutputOptions, note


@option_groups
def audit(
    source: SourceArgument = Path(),
    *,
    filters: FilterOptions,
    opening: SourceOptions,
    dry_run: DryRun = False,
    to: OutputOptions,
) -> None:
    """Check how far the ranking can be trusted."""
    kind, query = to.format(opening.paths(source)), filters.query()

    from arena.analysis.audit import audit_votes
    from arena.analysis.query import select_votes
    from arena.render.audit import export_audit, lead

    with closing(opening.open(source)) as opened:
        if dry_run:
            show_reading(opened)
            return
        result = audit_votes(select_votes(opened, query), opened, opened.config.ranking)
    to.show(partial(export_audit, result), kind, lead(result), result.notes)
    flagged = {found.sentence.code for found in result.findings if found.status == "flagged"}
    first = "" if opened.folder else "import the votes into an arena, audit that, and "
    if "voter_burst" in flagged:
        note(f"To set the burst aside, {first}run: arena exclude burst --reason TEXT")
    if "suspect_voters" in flagged:
        note(f"To set a voter aside, {first}run: arena exclude voter ID --reason TEXT")


@option_groups
def agreement(
    source: SourceArgument = Path(),
    *,
    filters: FilterOptions,
    opening: SourceOptions,
    dry_run: DryRun = False,
    to: OutputOptions,
) -> None:
    """Measure how often people agree, and whether each LLM judge can be trusted.

    Every judge has a row, unless --judges names one, or people.
    """
    kind, query = to.format(opening.paths(source)), filters.query()

    from arena.analysis.agreement import measure_agreement
    from arena.render.agreement import export_agreement, lead

    with closing(replace(opening, judges=opening.judges or "all").open(source)) as opened:
        if dry_run:
            show_reading(opened)
            return
        result = measure_agreement(opened, query)
    to.show(partial(export_agreement, result), kind, lead(result), result.notes)
