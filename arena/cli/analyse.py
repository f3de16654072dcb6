"""The ``rank`` command."""

import shutil
from contextlib import closing, nullcontext
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from arena.cli.options import (
    Columns,
    DryRun,
    Encoding,
    Judges,
    LlmJudge,
    SourceArgument,
    make_reading,
    show_reading,
)
from arena.cli.output import Kind, Output, Where, choose_format, deliver, note, read_conditions
from arena.cli.ranking_options import RankingOptions, takes_fit
from arena.render.formats import Format


@takes_fit
def rank(
    source: SourceArgument = Path(),
    *,
    fit: RankingOptions,
    judges: Judges = None,
    column: Columns = None,
    llm_judge: LlmJudge = None,
    encoding: Encoding = None,
    dry_run: DryRun = False,
    kind: Kind = None,
    output: Output = None,
) -> None:
    """Rank the models and show which ranks overlap.

    The defaults for the fit are under [ranking] in arena.toml.
    """
    kind = choose_format(kind, output, source)

    from arena.analysis.leaderboard import rank_votes
    from arena.analysis.model_stats import with_call_stats
    from arena.analysis.source import open_source
    from arena.render import wording
    from arena.render.leaderboard import export

    with closing(open_source(source, make_reading(column, llm_judge, encoding), judges)) as opened:
        if dry_run:
            show_reading(opened)
            return
        ranking, population = fit.ranking(opened.config), fit.population(opened.config)
        board = rank_votes(fit.dates.apply(opened.votes()), ranking, fit.conditions, population)
        board = with_call_stats(board, opened)
    deliver(export(board, kind, width=shutil.get_terminal_size().columns), kind, output)
    if output or kind.tabular:
        note(*map(wording.printable, [*wording.lead(board), wording.summary(board)]))
    note(*(f"Note: {wording.printable(remark)}" for remark in wording.remarks(board)))


def groups(
    source: SourceArgument = Path(),
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Compare the groups of this one attribute.")
    ] = None,
    where: Where = None,
    judges: Judges = None,
    column: Columns = None,
    llm_judge: LlmJudge = None,
    encoding: Encoding = None,
    dry_run: DryRun = False,
    kind: Kind = None,
    output: Output = None,
) -> None:
    """Test whether groups of voters or prompts disagree.

    Without --by, screen every attribute and split the votes into a tree.
    """
    kind, conditions = choose_format(kind, output, source), read_conditions(where)

    from arena.analysis.groups import make_groups
    from arena.analysis.query import select
    from arena.analysis.source import open_source
    from arena.render.groups import export_groups, lead, remarks
    from arena.render.wording import printable

    with closing(open_source(source, make_reading(column, llm_judge, encoding), judges)) as opened:
        if dry_run:
            show_reading(opened)
            return
        found = make_groups(select(opened.votes(), conditions), opened.config.ranking, by)
    deliver(export_groups(found, kind, width=shutil.get_terminal_size().columns), kind, output)
    if output or kind.tabular:
        note(*map(printable, [*lead(found), found.account.sentence]))
    note(*(f"Note: {printable(remark)}" for remark in remarks(found)))


def audit(
    source: SourceArgument = Path(),
    where: Where = None,
    judges: Judges = None,
    column: Columns = None,
    llm_judge: LlmJudge = None,
    encoding: Encoding = None,
    dry_run: DryRun = False,
    kind: Kind = None,
    output: Output = None,
) -> None:
    """Check how far the ranking can be trusted."""
    kind, conditions = choose_format(kind, output, source), read_conditions(where)

    from arena.analysis.audit import make_audit
    from arena.analysis.source import open_source
    from arena.render.audit import export_audit, lead
    from arena.render.wording import printable

    with closing(open_source(source, make_reading(column, llm_judge, encoding), judges)) as opened:
        if dry_run:
            show_reading(opened)
            return
        result = make_audit(opened, conditions)
    deliver(export_audit(result, kind, width=shutil.get_terminal_size().columns), kind, output)
    if output or kind.tabular:
        note(*map(printable, lead(result)))
    note(*(f"Note: {printable(remark)}" for remark in result.notes))
    if any(f.name == "suspect voters" and f.status == "flagged" for f in result.findings):
        first = "" if opened.folder else "import the votes into an arena, audit that, and "
        note(f"To set a voter aside, {first}run: arena exclude voter ID --reason TEXT")


File = Annotated[Path, Option("--output", "-o", metavar="FILE", help="The HTML file to write.")]
Bundle = Annotated[
    Path | None,
    Option(metavar="DIR", help="Also write the votes, figures and the command that rebuilds it."),
]


@takes_fit
def report(
    source: SourceArgument = Path(),
    *,
    output: File,
    bundle: Bundle = None,
    fit: RankingOptions,
    judges: Judges = None,
    column: Columns = None,
    llm_judge: LlmJudge = None,
    encoding: Encoding = None,
) -> None:
    """Write one offline HTML file to publish: ranking, groups, audit and methods.

    The defaults for the fit are under [ranking] in arena.toml.
    """
    if output.suffix.lower() not in (".html", ".htm"):
        raise BadParameter(
            "End the name in .html. For a PDF, print that file from a browser.",
            param_hint="--output",
        )
    reading = make_reading(column, llm_judge, encoding)

    from arena.analysis.report import make_report
    from arena.analysis.source import open_source
    from arena.files.write import write_atomically
    from arena.render import wording
    from arena.render.report.page import bundle_files, report_html, require_room, written

    if bundle:
        require_room(bundle)
    with closing(open_source(source, reading, judges)) as opened:
        ranking, population = fit.ranking(opened.config), fit.population(opened.config)
        study = make_report(opened, ranking, population, fit.conditions, fit.dates)
    html = report_html(study, bundled=bundle is not None)
    with written(bundle, bundle_files(study)) if bundle else nullcontext():
        write_atomically(output, html.encode())
    note(*map(wording.printable, [*wording.lead(study.board), wording.summary(study.board)]))
    note(f"Wrote {output}" + (f", and its bundle in {bundle}." if bundle else "."))


class PlanFormat(StrEnum):
    TABLE = "table"
    JSON = "json"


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
    judges: Judges = None,
    column: Columns = None,
    llm_judge: LlmJudge = None,
    encoding: Encoding = None,
    kind: Annotated[
        PlanFormat | None, Option("--format", help="Default: from the suffix of -o, or else table.")
    ] = None,
    output: Output = None,
) -> None:
    """Say how many voters, prompts and votes it takes to resolve a gap, and the cost.

    What no flag gives is taken from the arena or the votes, or else assumed.
    """
    chosen = choose_format(Format(kind.value) if kind else None, output, source)
    if chosen not in (Format.TABLE, Format.JSON):
        raise BadParameter("End the name in .txt or .json.", param_hint="--output")
    asked = {
        "gap": gap,
        "power": power,
        "models": models,
        "prompts": prompts,
        "live": live,
        "votes_per_voter": votes_per_voter,
        "voter_sd": voter_sd,
        "prompt_sd": prompt_sd,
        "tie_rate": tie_rate,
        "seconds_per_vote": seconds_per_vote,
        "pay_per_hour": pay_per_hour,
    }

    from arena.analysis import preregistration
    from arena.analysis.plan import make_plan
    from arena.analysis.source import open_source
    from arena.folder import is_arena
    from arena.render.plan import freezing_notes, plan_bytes

    # Only the current folder may be bare: any other path without an arena is a slip.
    bare = source == Path() and not is_arena(source) and not freeze
    reading = make_reading(column, llm_judge, encoding)
    with nullcontext() if bare else closing(open_source(source, reading, judges)) as opened:
        if freeze and opened and not opened.folder:
            raise BadParameter("Name an arena's folder, not a file.", param_hint="--freeze")
        found = make_plan(opened, {name: v for name, v in asked.items() if v is not None})
        width = min(shutil.get_terminal_size().columns, 100)
        deliver(plan_bytes(found, chosen, width), chosen, output)
        if freeze and opened:
            note(*freezing_notes(preregistration.freeze(opened, found)))
