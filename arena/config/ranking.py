"""The settings of a fit: ``[ranking]``, which flags and a page's controls can overrule."""

from collections.abc import Collection
from typing import Annotated, Literal

from pydantic import Field

from arena.config.section import ConfigSection


class Ranking(ConfigSection):
    method: Literal["bt", "elo"] = "bt"
    cluster: str = "auto"
    """``auto``, ``none``, or column names joined by commas."""
    judges: Annotated[str, Field(min_length=1)] | None = None
    """``people``, ``all`` or an LLM judge's name. By default people, or else a lone judge."""
    assist: Annotated[str, Field(min_length=1)] | None = None
    """The LLM judge whose votes narrow the intervals of people's ranking."""
    ties: Literal["half", "drop"] = "half"
    graded: bool = False
    """Use how much better each winner was, and take a tie as the middle grade."""
    position: bool = False
    style: bool = False
    controls: tuple[str, ...] = Field(default=(), strict=False)
    weights: str | None = None
    reweight: bool = False
    per_voter: bool = False
    weight_cap: float = Field(default=10.0, gt=1)
    anchor: str | None = None
    """``MODEL=RATING``."""
    joint: bool = True
    confidence: float = Field(default=0.95, gt=0, lt=1)
    margin: float = Field(default=20.0, ge=0)
    """Models within this many points are as good as each other."""
    resamples: int = Field(default=1000, ge=0, le=100_000)
    seed: int = Field(default=0, ge=0)

    def ignored(self, by: Literal["method", "groups", "plan"] = "method") -> list[str]:
        """The settings that differ from their defaults, and that this analysis has no use for."""
        adjustments = ("graded", "style", "controls", "weights", "reweight", "per_voter", "assist")
        names = {
            "method": ("ties", "position", "anchor", *adjustments) if self.method == "elo" else (),
            "groups": ("method", "ties", "position", *adjustments),
            "plan": ("method", *adjustments),
        }[by]
        return [name for name in names if getattr(self, name) != getattr(Ranking(), name)]

    def effective(self) -> "Ranking":
        """These settings, with those that the method ignores back at their defaults."""
        return Ranking(**self.model_dump(exclude=set(self.ignored())))

    @property
    def clusters(self) -> str | list[str] | None:
        """``cluster`` as ``ratings`` takes it."""
        word = self.cluster.strip().lower()
        if word in ("auto", "none"):
            return word if word == "auto" else None
        return [name.strip() for name in self.cluster.split(",")]

    def resamples_by(self, column: str) -> bool:
        return self.clusters == "auto" or column in (self.clusters or ())

    def for_these(self, nouns: Collection[str], columns: Collection[str]) -> "Ranking":
        """These settings, for these voters or prompts only: ``nouns`` are not resampled.

        ``columns`` are those that the votes have.
        """
        if not nouns:
            return self
        clusters = self.clusters or []
        if isinstance(clusters, str):
            clusters = [name for name in ("voter", "prompt") if name in columns]
        kept = [name for name in clusters if name not in nouns]
        return self.model_copy(update={"cluster": ",".join(kept) or "none"})

    def with_intervals(self, least: int = 1) -> "Ranking":
        """These settings, with the default number of resamples if they have under ``least``."""
        enough = self.resamples >= least
        return self if enough else self.model_copy(update={"resamples": Ranking().resamples})
