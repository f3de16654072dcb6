"""The flags of the fit, which override ``[ranking]`` for every command that ranks."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

if TYPE_CHECKING:
    from arena.analysis.query import VoteQuery
    from arena.analysis.source import VoteSource
    from arena.config import Config, Ranking
    from arena.errors import ArenaError
    from ratings.internal import Note

Targets = dict[str, dict[str, float]]
Assist = Annotated[
    str | None,
    Option(metavar="JUDGE", help="Narrow people's intervals with this LLM judge's votes, or none."),
]


class Method(StrEnum):
    BT = "bt"
    ELO = "elo"


class Ties(StrEnum):
    HALF = "half"
    DROP = "drop"


@dataclass(frozen=True)
class RankingOptions:
    """Each field but ``target`` is named for the key of ``[ranking]`` that it overrides."""

    method: Annotated[Method | None, Option(help="Bradley-Terry or Elo.")] = None
    style: Annotated[
        bool | None,
        Option("--style/--no-style", help="Hold length and Markdown level, and show who moves."),
    ] = None
    controls: Annotated[
        list[str] | None,
        Option("--control", metavar="COL", help="Adjust for this column. Repeatable."),
    ] = None
    weights: Annotated[str | None, Option(metavar="COL", help="Weigh votes by this column.")] = None
    reweight: Annotated[
        bool | None,
        Option("--reweight/--no-reweight", help="Weigh votes to the shares under [population]."),
    ] = None
    target: Annotated[
        list[str] | None,
        Option(metavar="COL=VALUE:SHARE", help="Reweight to this share instead. Repeatable."),
    ] = None
    per_voter: Annotated[
        bool | None, Option("--per-voter/--no-per-voter", help="Give each voter the same weight.")
    ] = None
    weight_cap: Annotated[
        float | None, Option(help="The most that reweighting may multiply a vote by.")
    ] = None
    cluster: Annotated[
        str | None,
        Option(metavar="COLS", help="What to resample: auto, none, or columns joined by commas."),
    ] = None
    ties: Annotated[Ties | None, Option(help="Count a tie as half a win, or drop it.")] = None
    graded: Annotated[
        bool | None, Option("--graded/--no-graded", help="Use how much better each winner was.")
    ] = None
    position: Annotated[
        bool | None, Option("--position/--no-position", help="Fit an advantage for side A.")
    ] = None
    anchor: Annotated[
        str | None, Option(metavar="MODEL=RATING", help="Pin one model, not the mean.")
    ] = None
    joint: Annotated[
        bool | None, Option("--joint/--no-joint", help="Whether all rank ranges hold together.")
    ] = None
    confidence: Annotated[float | None, Option(help="The confidence level, such as 0.95.")] = None
    margin: Annotated[
        float | None,
        Option(metavar="POINTS", help="The verdict takes models this close as equally good."),
    ] = None
    resamples: Annotated[int | None, Option(help="How many; 0 gives no intervals.")] = None
    seed: Annotated[int | None, Option(help="The seed for resampling.")] = None

    def ranking(self, config: "Config", assist: str | None = None) -> "Ranking":
        from pydantic import ValidationError

        given = {name: value for name, value in vars(self).items() if value is not None}
        given |= {name: value.value for name, value in given.items() if isinstance(value, StrEnum)}
        if assist is not None:
            given["assist"] = None if assist.strip().lower() == "none" else assist.strip()
        if given.pop("target", None):
            given.setdefault("reweight", True)
        try:
            ranking = config.ranking.model_validate(config.ranking.model_dump() | given)
        except ValidationError as error:
            first = error.errors()[0]
            raise BadParameter(f"{first['msg']}.", param_hint=_flag(str(first["loc"][0]))) from None
        for name in filter(given.__contains__, ranking.ignored()):
            raise BadParameter("Elo has no such option. Use --method bt.", param_hint=_flag(name))
        return ranking

    def population(self, config: "Config") -> Targets:
        return _targets(self.target or []) or config.population


@dataclass(frozen=True)
class ScopeOptions:
    """Whom a result speaks for."""

    these_voters: Annotated[
        bool, Option("--these-voters", help="Speak for these voters only, not others like them.")
    ] = False
    these_prompts: Annotated[
        bool, Option("--these-prompts", help="Speak for these prompts only, not others like them.")
    ] = False

    @property
    def nouns(self) -> list[str]:
        return ["voter"] * self.these_voters + ["prompt"] * self.these_prompts

    def refuse_cluster(self, fit: RankingOptions) -> None:
        if self.nouns and fit.cluster is not None:
            flag = f"--these-{self.nouns[0]}s"
            raise BadParameter("It and --cluster set the same thing. Keep one.", param_hint=flag)

    def applied(self, ranking: "Ranking", source: "VoteSource") -> "Ranking":
        return ranking.for_these(self.nouns, list(source.unselected().frame.columns))


@dataclass(frozen=True)
class SizeOptions:
    """When the verdict takes its final look."""

    final: Annotated[
        bool, Option("--final", help="These are all the votes: give the final verdict.")
    ] = False
    planned_votes: Annotated[
        int | None, Option(min=1, metavar="N", help="The study was planned to end at N votes.")
    ] = None

    def applied(self, query: "VoteQuery") -> "VoteQuery":
        if self.final and self.planned_votes:
            message = "It and --planned-votes both set the planned size. Keep one."
            raise BadParameter(message, param_hint="--final")
        return replace(query, final=self.final, planned_votes=self.planned_votes)


def flag_advice(about: "Note | ArenaError", how: str = "use {}") -> str:
    """``ratings`` advises an argument, for which the command line has a flag."""
    if about.code != "few_clusters":
        return about.advice
    plural = f"{about.values['noun']}s"
    flag = f"--these-{plural}"
    return f"For a result about these {plural} only, {how.format(flag)}." if how else ""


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
