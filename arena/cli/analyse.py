"""The commands that analyse votes, such as ``rank``, ``audit``, ``report`` and ``plan``."""

import shutil
from contextlib import closing, nullcontext
from dataclasses import replace
from enum import StrEnum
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
from arena.cli.output import Output, OutputOptions, choose_format, deliver, note, write_file
from arena.cli.ranking_options import Assist, RankingOptions, ScopeOptions, SizeOptions
from arena.render.formats import Format
from arena.text import printable

if TYPE_CHECKING:
    from arena.analysis.query import VoteQuery
    from arena.analysis.source import VoteSource
    from arena.errors import ArenaError
    from ratings.internal import Note

ReportFile = Annotated[
    Path, Option("--output", "-o", metavar="FILE", help="The HTML file to write.")
]
Bundle = Annotated[
    Path | None,
    Option(metavar="DIR", help="Also write the votes, figures and the command that rebuilds it."),
]
Top = Annotated[
    int | None, Option(min=1, metavar="N", help="Show only the first N models of each ranking.")
]


@option_groups
def rank(
    source: SourceArgument = Path(),
    *,
    top: Top = None,
    assist: Assist = None,
    filters: FilterOptions,
    size: SizeOptions,
    scope: ScopeOptions,
    fit: RankingOptions,
    opening: SourceOptions,
    dry_run: DryRun = False,
    to: OutputOptions,
) -> None:
    """Rank the models and show which ranks overlap.

    The defaults for the fit are under [ranking] in arena.toml.
    """
    kind, query = to.format(opening.paths(source)), size.applied(filters.query())
    scope.refuse_cluster(fit)

    from arena.analysis.advice import advised
    from arena.analysis.criteria import rank_with_criteria
    from arena.analysis.leaderboard import rank_votes, with_call_stats
    from arena.render import wording
    from arena.render.leaderboard import export, summary_lines

    with closing(opening.open(source)) as opened:
        if dry_run:
            show_reading(opened)
            return
        ranking, population = fit.ranking(opened.config, assist), fit.population(opened.config)
        ranking = scope.applied(ranking, opened)
        board = rank_with_criteria(opened, query, lambda on: rank_votes(on, ranking, population))
        how = "use {}" if fit.cluster is None else "use {} in place of --cluster"
        board = advised(with_call_stats(board, opened, public=False), partial(_advice, how=how))
    to.show(
        partial(export, board, top=top),
        kind,
        summary_lines(board, top),
        wording.notes(board),
    )


@option_groups
def history(
    source: SourceArgument = Path(),
    *,
    filters: FilterOptions,
    scope: ScopeOptions,
    fit: RankingOptions,
    opening: SourceOptions,
    dry_run: DryRun = False,
    to: OutputOptions,
) -> None:
    """Show the ratings and their intervals as the votes came in.

    The table shows a few points. CSV, JSON, Excel and Parquet hold them all.
    """
    kind, query = to.format(opening.paths(source)), filters.query()
    scope.refuse_cluster(fit)

    from arena.analysis.history import history_of_votes
    from arena.analysis.query import select_votes
    from arena.render.history import export_history, lead

    with closing(opening.open(source)) as opened:
        if dry_run:
            show_reading(opened)
            return
        ranking = scope.applied(fit.ranking(opened.config), opened)
        votes = select_votes(opened, query)
        result = history_of_votes(votes, ranking, fit.population(opened.config))
    to.show(partial(export_history, result), kind, lead(result), result.notes)


def _advice(about: "Note | ArenaError", how: str = "use {}") -> str:
    """``ratings`` advises an argument, for which the command line has a flag."""
    if about.code != "few_clusters":
        return about.advice
    plural = f"{about.values['noun']}s"
    flag = f"--these-{plural}"
    return f"For a result about these {plural} only, {how.format(flag)}." if how else ""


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
    found = advised(found, partial(_advice, how="use {}" if by else ""))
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


@option_groups
def report(
    source: SourceArgument = Path(),
    *,
    output: ReportFile,
    bundle: Bundle = None,
    examples: Annotated[
        bool, Option("--examples", help="Quote a win and a loss of each leading model.")
    ] = False,
    top: Top = None,
    assist: Assist = None,
    filters: FilterOptions,
    size: SizeOptions,
    scope: ScopeOptions,
    fit: RankingOptions,
    opening: SourceOptions,
) -> None:
    """Write one offline HTML file to publish: ranking, groups, audit and methods.

    The defaults for the fit are under [ranking] in arena.toml.
    """
    if output.suffix.lower() not in (".html", ".htm"):
        raise BadParameter(
            "End the name in .html. For a PDF, print that file from a browser.",
            param_hint="--output",
        )
    query = size.applied(filters.query())
    scope.refuse_cluster(fit)

    from arena.analysis.report import make_report
    from arena.render import verdict_wording, wording
    from arena.render.report.page import (
        bundle_files,
        refuse_existing_files,
        report_html,
        writing_files,
    )

    if bundle:
        refuse_existing_files(bundle)
    with closing(opening.open(source)) as opened:
        ranking = scope.applied(fit.ranking(opened.config, assist), opened)
        data = make_report(opened, query, ranking, fit.population(opened.config), examples=examples)
    html = report_html(data, bundled=bundle is not None, top=top)
    with writing_files(bundle, bundle_files(data)) if bundle else nullcontext():
        write_file(output, html.encode())
    note(*map(printable, [*verdict_wording.lead(data.board), wording.summary(data.board)]))
    note(f"Wrote {output}" + (f", and its bundle in {bundle}." if bundle else "."))


class PlanFormat(StrEnum):
    TABLE = "table"
    JSON = "json"


@option_groups
def plan(
    source: SourceArgument = Path(),
    *,
    gap: Annotated[float, Option(min=1, max=1000, help="The gap to resolve, in points.")] = 50,
    power: Annotated[float, Option(min=0.5, max=0.99, help="The chance of resolving it.")] = 0.8,
    models: Annotated[int | None, Option(min=2, help="How many models compete.")] = None,
    prompts: Annotated[int | None, Option(min=1, help="How many prompts the pool holds.")] = None,
    live: Annotated[
        bool | None, Option("--live/--no-live", help="Whether voters type their own prompts.")
    ] = None,
    voters: Annotated[
        int | None,
        Option(min=1, help="Say what this many people can resolve. Default: those invited."),
    ] = None,
    votes_per_voter: Annotated[
        int | None, Option(min=1, help="Default: the study's quota, or 50.")
    ] = None,
    voter_sd: Annotated[
        float | None, Option(min=0, help="How far voters' tastes differ, in points.")
    ] = None,
    prompt_sd: Annotated[
        float | None, Option(min=0, help="How far ratings differ by prompt, in points.")
    ] = None,
    tie_rate: Annotated[
        float | None, Option(min=0, max=0.95, help="The share of ties, until votes show it.")
    ] = None,
    seconds_per_vote: Annotated[
        float | None, Option(min=0, help="Default: as measured, or 45.")
    ] = None,
    pay_per_hour: Annotated[float | None, Option(min=0, help="What a voter's hour costs.")] = None,
    freeze: Annotated[
        bool, Option("--freeze", help="Record the analysis settings, for the report to hold to.")
    ] = False,
    opening: SourceOptions,
    kind: Annotated[
        PlanFormat | None, Option("--format", help="Default: from the suffix of -o, or else table.")
    ] = None,
    output: Output = None,
) -> None:
    """Say how many voters, prompts and votes it takes to resolve a gap, and the cost.

    What no flag gives is taken from the arena or the votes, or else assumed.
    """
    chosen = choose_format(Format(kind.value) if kind else None, output, opening.paths(source))
    if chosen not in (Format.TABLE, Format.JSON):
        raise BadParameter("End the name in .txt or .json.", param_hint="--output")
    asked = {
        "gap": gap,
        "power": power,
        "models": models,
        "prompts": prompts,
        "live": live,
        "voters": voters,
        "votes_per_voter": votes_per_voter,
        "voter_sd": voter_sd,
        "prompt_sd": prompt_sd,
        "tie_rate": tie_rate,
        "seconds_per_vote": seconds_per_vote,
        "pay_per_hour": pay_per_hour,
    }

    from arena.analysis import preregistration
    from arena.analysis.plan import make_plan
    from arena.folder import is_arena
    from arena.render.plan import freezing_notes, plan_bytes

    # Only the current folder may be bare: any other path without an arena is a slip.
    bare = opening.paths(source) == [Path()] and not is_arena(source) and not freeze
    with nullcontext() if bare else closing(opening.open(source)) as opened:
        if freeze and opened and not opened.folder:
            raise BadParameter("Name an arena's folder, not a file.", param_hint="--freeze")
        found = make_plan(opened, {name: v for name, v in asked.items() if v is not None})
        width = min(shutil.get_terminal_size().columns, 100)
        deliver(plan_bytes(found, chosen, width), chosen, output)
        if freeze and opened:
            note(*freezing_notes(preregistration.freeze(opened, found), opened.config))
