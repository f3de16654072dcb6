"""The commands that rank: ``rank``, ``history`` and ``report``."""

from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from arena.cli.options import (
    DryRun,
    FilterOptions,
    SourceArgument,
    SourceOptions,
    option_groups,
    show_reading,
)
from arena.cli.output import OutputOptions, note, write_file
from arena.cli.ranking_options import Assist, RankingOptions, ScopeOptions, SizeOptions, flag_advice
from arena.text import printable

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
        board = advised(with_call_stats(board, opened, public=False), partial(flag_advice, how=how))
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
