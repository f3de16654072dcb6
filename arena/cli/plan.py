"""``arena plan``."""

import shutil
from contextlib import closing, nullcontext
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from arena.cli.options import SourceArgument, SourceOptions, option_groups
from arena.cli.output import Output, choose_format, deliver, note
from arena.render.formats import Format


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
