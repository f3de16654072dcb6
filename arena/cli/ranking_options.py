"""The options that choose the votes and the fit, for every command that ranks."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Option

from arena.cli.output import Where, read_conditions

if TYPE_CHECKING:
    from arena.analysis.query import Selection
    from arena.config import Config, Ranking

Targets = dict[str, dict[str, float]]


class Method(StrEnum):
    BT = "bt"
    ELO = "elo"


class Ties(StrEnum):
    HALF = "half"
    DROP = "drop"


@dataclass(frozen=True)
class RankingOptions:
    """What the flags ask for, to be laid over ``arena.toml``."""

    conditions: dict[str, list[str]]
    dates: "Selection"
    targets: Targets
    flags: Mapping[str, object]

    def ranking(self, config: "Config") -> "Ranking":
        return _with_flags(config.ranking, **self.flags)

    def population(self, config: "Config") -> Targets:
        return self.targets or config.population


def takes_fit(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the options of ``_read`` in the place of a command's parameter ``fit``."""
    own, shared = inspect.signature(command), inspect.signature(_read).parameters

    @wraps(command)
    def run(**values: Any) -> None:
        fit = _read(**{name: values.pop(name) for name in shared})
        command(fit=fit, **values)

    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, given in own.parameters.items()
        for parameter in (shared.values() if name == "fit" else [given])
    ]
    vars(run)["__signature__"] = own.replace(parameters=parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _read(
    method: Annotated[Method | None, Option(help="Bradley-Terry or Elo.")] = None,
    where: Where = None,
    since: Annotated[
        str | None, Option(metavar="DATE", help="Count votes from this day (UTC) on.")
    ] = None,
    until: Annotated[
        str | None, Option(metavar="DATE", help="Count votes up to the end of this day.")
    ] = None,
    style: Annotated[
        bool | None,
        Option("--style/--no-style", help="Hold length and Markdown level, and show who moves."),
    ] = None,
    control: Annotated[
        list[str] | None, Option(metavar="COL", help="Adjust for this column. Repeatable.")
    ] = None,
    weights: Annotated[
        str | None, Option(metavar="COL", help="Weigh votes by this column.")
    ] = None,
    reweight: Annotated[
        bool | None,
        Option("--reweight/--no-reweight", help="Weigh votes to the shares under [population]."),
    ] = None,
    target: Annotated[
        list[str] | None,
        Option(metavar="COL=VALUE:SHARE", help="Reweight to this share instead. Repeatable."),
    ] = None,
    per_voter: Annotated[
        bool | None, Option("--per-voter/--no-per-voter", help="Give each voter the same weight.")
    ] = None,
    weight_cap: Annotated[
        float | None, Option(help="The most that reweighting may multiply a vote by.")
    ] = None,
    cluster: Annotated[
        str | None,
        Option(metavar="COLS", help="What to resample: auto, none, or columns joined by commas."),
    ] = None,
    ties: Annotated[Ties | None, Option(help="Count a tie as half a win, or drop it.")] = None,
    position: Annotated[
        bool | None, Option("--position/--no-position", help="Fit an advantage for side A.")
    ] = None,
    anchor: Annotated[
        str | None, Option(metavar="MODEL=RATING", help="Pin one model, not the mean.")
    ] = None,
    joint: Annotated[
        bool | None, Option("--joint/--no-joint", help="Whether all rank ranges hold together.")
    ] = None,
    confidence: Annotated[float | None, Option(help="The confidence level, such as 0.95.")] = None,
    margin: Annotated[
        float | None,
        Option(metavar="POINTS", help="The verdict takes models this close as equally good."),
    ] = None,
    resamples: Annotated[int | None, Option(help="How many; 0 gives no intervals.")] = None,
    seed: Annotated[int | None, Option(help="The seed for resampling.")] = None,
) -> RankingOptions:
    conditions, targets = read_conditions(where), _targets(target or [])
    flags = {
        "method": method and method.value,
        "cluster": cluster,
        "ties": ties and ties.value,
        "position": position,
        "style": style,
        "controls": tuple(control) if control else None,
        "weights": weights,
        "reweight": True if targets and reweight is None else reweight,
        "per_voter": per_voter,
        "weight_cap": weight_cap,
        "anchor": anchor,
        "joint": joint,
        "confidence": confidence,
        "margin": margin,
        "resamples": resamples,
        "seed": seed,
    }
    return RankingOptions(conditions, _dates(since, until), targets, flags)


def _with_flags(defaults: "Ranking", **flags: object) -> "Ranking":
    from pydantic import ValidationError

    from arena.analysis.fit import unused_settings

    given = {name: value for name, value in flags.items() if value is not None}
    try:
        ranking = defaults.model_validate(defaults.model_dump() | given)
    except ValidationError as error:
        first = error.errors()[0]
        raise BadParameter(f"{first['msg']}.", param_hint=_flag(str(first["loc"][0]))) from None
    for name in unused_settings(ranking):
        if name in given:
            raise BadParameter("Elo has no such option. Use --method bt.", param_hint=_flag(name))
    return ranking


def _flag(setting: str) -> str:
    return "--control" if setting == "controls" else f"--{setting.replace('_', '-')}"


def _targets(texts: list[str]) -> Targets:
    targets: Targets = {}
    for text in texts:
        group, _, number = text.rpartition(":")
        column, equals, value = (part.strip() for part in group.partition("="))
        try:
            share = float(number)
        except ValueError:
            share = None
        if share is None or not (column and equals):
            raise BadParameter(
                f"Write it like role=agent:0.2, not {text!r}.", param_hint="--target"
            )
        if value in targets.setdefault(column, {}):
            raise BadParameter(f"{group!r} is given twice. Keep one.", param_hint="--target")
        targets[column][value] = share
    return targets


def _dates(since: str | None, until: str | None) -> "Selection":
    from arena.analysis.query import Selection, read_date
    from arena.errors import ArenaError

    try:
        return Selection(since=read_date(since), until=read_date(until))
    except ArenaError as error:
        raise BadParameter(str(error), param_hint="--since/--until") from None
