"""``arena gate``."""

from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import BadParameter, Exit, Option

from arena.cli.options import FilterOptions, SourceArgument, SourceOptions, option_groups
from arena.cli.output import Output, OutputOptions, write_file
from arena.cli.ranking_options import Assist, Method, RankingOptions, ScopeOptions
from arena.errors import ArenaError
from arena.render.formats import Format

_EXIT_CODES = {"pass": 0, "worse": 3, "undecided": 4}


@option_groups
def gate(
    source: SourceArgument = Path(),
    *,
    candidate: Annotated[str, Option(metavar="NAME", help="The model under test.")],
    baseline: Annotated[str, Option(metavar="NAME", help="The model that it must keep up with.")],
    margin: Annotated[
        float | None,
        Option(metavar="POINTS", help="How far behind it may be: 20 is 47% of votes, 70 is 40%."),
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Test each value of this too. Default: category.")
    ] = None,
    confidence: Annotated[float | None, Option(help="The confidence level, such as 0.95.")] = None,
    assist: Assist = None,
    filters: FilterOptions,
    scope: ScopeOptions,
    opening: SourceOptions,
    kind: Annotated[
        Literal["table", "json", "markdown"] | None,
        Option("--format", help="Default: from the suffix of -o, or else table."),
    ] = None,
    output: Output = None,
) -> None:
    """Test whether a candidate is worse than a baseline, for CI.

    Exit 0: no worse than the margin; 3: worse; 4: cannot tell yet. The defaults are under [ranking]
    in arena.toml.
    """
    to = OutputOptions(Format(kind) if kind else None, output)
    if (chosen := to.format(opening.paths(source))).tabular or chosen is Format.LATEX:
        raise BadParameter("End the name in .txt, .json or .md.", param_hint="--output")

    from arena.analysis.gate import gate_votes
    from arena.render.gate import export_gate, export_no_result, lead

    try:
        query = filters.query()
        with closing(opening.open(source)) as opened:
            fit = RankingOptions(Method.BT, margin=margin, confidence=confidence)
            ranking = scope.applied(fit.ranking(opened.config, assist), opened)
            result = gate_votes(opened, query, ranking, candidate, baseline, by)
    except BaseException:
        if output:  # or an earlier run's pass would be posted
            with suppress(ArenaError):
                write_file(output, export_no_result(chosen))
        raise
    notes = () if chosen is Format.MARKDOWN else result.notes
    to.show(partial(export_gate, result), chosen, lead(result), notes)
    raise Exit(_EXIT_CODES[result.test.state])
