"""``arena groups``."""

from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

from arena.cli.options import (
    DryRun,
    FilterOptions,
    SourceArgument,
    SourceOptions,
    option_groups,
    show_reading,
)
from arena.cli.output import OutputOptions
from arena.cli.ranking_options import ScopeOptions, flag_advice
from arena.render.formats import Format

if TYPE_CHECKING:
    from arena.analysis.query import VoteQuery
    from arena.analysis.source import VoteSource


@option_groups
def groups(
    source: SourceArgument = Path(),
    *,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Compare the groups of this one attribute.")
    ] = None,
    camps: Annotated[
        bool, Option("--camps", help="Find camps of voters from their votes alone.")
    ] = False,
    model: Annotated[
        str | None,
        Option(metavar="NAME", help="Find where this model is stronger or weaker than its rating."),
    ] = None,
    filters: FilterOptions,
    scope: ScopeOptions,
    opening: SourceOptions,
    dry_run: DryRun = False,
    to: OutputOptions,
) -> None:
    """Test whether groups of voters or prompts disagree.

    Without --by, screen every attribute and split the votes into a tree.
    """
    kind, query = to.format(opening.paths(source)), filters.query()
    if camps and (by or scope.nouns):
        other = "--by" if by else f"--these-{scope.nouns[0]}s"
        raise BadParameter(f"--camps does not go with {other}. Leave one of them out.")
    if model is not None and (camps or scope.nouns):
        other = "--camps" if camps else f"--these-{scope.nouns[0]}s"
        raise BadParameter(f"--model does not go with {other}. Leave one of them out.")

    from arena.analysis.advice import advised
    from arena.analysis.camps import camps_of_votes
    from arena.analysis.groups import group_votes, query_for_groups
    from arena.analysis.query import select_votes
    from arena.render.camps import camps_lead, export_camps
    from arena.render.groups import export_groups, lead
    from ratings.internal import Note

    with closing(opening.open(source)) as opened:
        if dry_run:
            show_reading(opened)
            return
        if model is not None:
            _show_profile(opened, query_for_groups(query, by), model, by, to, kind)
            return
        votes = select_votes(opened, query_for_groups(query, by))
        if camps:
            result = advised(camps_of_votes(votes, opened.config.ranking))
            said = [*camps_lead(result), result.counts.sentence]
            to.show(partial(export_camps, result), kind, said, result.notes)
            return
        found = group_votes(votes, scope.applied(opened.config.ranking, opened), by)
    found = advised(found, partial(flag_advice, how="use {}" if by else ""))
    if scope.nouns and not by:
        unused = Note(
            "The search of all attributes always allows for other voters and prompts.",
            code="scope_not_used",
            advice=f"--these-{scope.nouns[0]}s applies to a comparison: add --by COLUMN.",
        )
        found = replace(found, notes=(*found.notes, unused))
    to.show(partial(export_groups, found), kind, [*lead(found), found.counts.sentence], found.notes)


def _show_profile(
    source: "VoteSource",
    query: "VoteQuery",
    model: str,
    by: str | None,
    to: OutputOptions,
    kind: Format,
) -> None:
    from arena.analysis.advice import advised
    from arena.analysis.battles import BattleQuery, select_battles
    from arena.analysis.columns import find_column
    from arena.analysis.models import profile_votes
    from arena.render.models import export_profile, lead

    battles = select_battles(source, BattleQuery(query), public=False, held_out=True)
    offered = [find_column(battles.votes.frame, by, "to slice by")] if by else None
    found = advised(profile_votes(battles.votes, battles, source.config.ranking, offered))
    profile = found.of(model)
    said = [*lead(found, profile), found.counts.sentence]
    to.show(partial(export_profile, found, profile), kind, said, found.notes)
