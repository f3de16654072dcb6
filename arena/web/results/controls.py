"""The filters and switches of the results pages, which live in the address."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple, Self
from urllib.parse import urlencode

from markupsafe import Markup

from arena.analysis.anonymity import Facets
from arena.analysis.columns import missing_label
from arena.analysis.leaderboard import METHODS
from arena.analysis.query import VoteQuery
from arena.background.cache import VoteSummary
from arena.config import Config, Ranking
from arena.errors import ArenaError
from arena.vote_set import MIN_VOTERS
from arena.web.layout import render
from ratings import Verdict
from ratings.internal import Note

_PREFIXES = ("is.", "min.", "max.")
_DATES = ("since", "until")
_CHOICES: Mapping[str, Mapping[str, str]] = MappingProxyType(
    {
        "method": METHODS,
        "graded": {"off": "Who won", "on": "By how much"},
        "style": {"off": "As voted", "on": "Style held level"},
        "people": {"voters": "Those who voted", "population": "Target population"},
        "voters": {"like": "Voters like these", "only": "These voters only"},
        "prompts": {"like": "Prompts like these", "only": "These prompts only"},
        "final": {"no": "More votes may come", "yes": "These are all the votes"},
    }
)


@dataclass(frozen=True)
class UrlQuery:
    """What follows the question mark in an address, without the fields that were left blank."""

    pairs: tuple[tuple[str, str], ...]
    operator: bool = False
    """Whether the operator asked, whose pages have more links."""

    @classmethod
    def of(cls, pairs: Iterable[tuple[str, str]], *, operator: bool = False) -> Self:
        filled = (p for p in pairs if p[1] or p[0].startswith("is."))
        return cls(tuple(dict.fromkeys(filled)), operator)

    def get(self, name: str) -> str:
        return dict(self.pairs).get(name, "")

    def without(self, *names: str) -> "UrlQuery":
        return UrlQuery(tuple(pair for pair in self.pairs if pair[0] not in names))

    def only(self, *names: str) -> "UrlQuery":
        return UrlQuery(tuple(pair for pair in self.pairs if pair[0] in names))

    def unfiltered(self) -> "UrlQuery":
        return self.without(*_DATES, *(n for n, _ in self.pairs if n.startswith(_PREFIXES)))

    def board(self) -> "UrlQuery":
        """The part that chooses a board's votes, which a link to their battles must keep."""
        filters = (name for name, _ in self.pairs if name.startswith(_PREFIXES))
        return self.only(*_DATES, *filters, "method", "style", "people")

    def link(self, page: str, /, **changes: object) -> str:
        query = urlencode([*self.without(*changes).pairs, *changes.items()])
        return f"{page}?{query}" if query else page

    def choice(self, switch: str) -> str:
        """The position of a switch, or nothing if the address does not set it."""
        if (value := self.get(switch)) and value not in _CHOICES[switch]:
            message = f"There is no such choice of {switch}. Use {' or '.join(_CHOICES[switch])}."
            raise ArenaError(message, code="no_such_choice", switch=switch)
        return value

    def votes(self) -> VoteQuery:
        values, lows, highs = (
            [(name.removeprefix(p), value) for name, value in self.pairs if name.startswith(p)]
            for p in _PREFIXES
        )
        return VoteQuery.of(values, lows, highs, self.get("since"), self.get("until"))

    def ranking(self, configured: Ranking, summary: VoteSummary) -> Ranking:
        """The configured settings, as the switches change them."""
        changes: dict[str, object] = {}
        if method := self.choice("method"):
            changes["method"] = method
        if graded := self.choice("graded"):
            changes["graded"] = graded == "on"
        if style := self.choice("style"):
            changes["style"] = style == "on"
        if people := self.choice("people"):
            changes["reweight"] = people == "population"
        if assist := self.get("assist"):
            if assist not in (choices := _assist_choices(summary)):
                message = f"There is no such choice of assist. Use {' or '.join(choices)}."
                raise ArenaError(message, code="no_such_choice", switch="assist")
            changes["assist"] = None if assist == "none" else assist
        scopes = {noun: self.choice(f"{noun}s") for noun in ("voter", "prompt")}
        if any(scopes.values()):
            changes["cluster"] = "auto"
        only = [noun for noun, scope in scopes.items() if scope == "only"]
        return configured.model_copy(update=changes).for_these(only, summary.columns)


class Switch(NamedTuple):
    name: str
    label: str
    chosen: str
    own_choices: Mapping[str, str] | None = None
    """Where they depend on the votes."""

    @property
    def choices(self) -> Mapping[str, str]:
        return self.own_choices or _CHOICES[self.name]


def _assist_choices(summary: VoteSummary) -> dict[str, str]:
    return {"none": "People alone", **{name: f"Assisted by {name}" for name in summary.judges}}


def fit_switches(ranking: Ranking, summary: VoteSummary, config: Config) -> list[Switch]:
    switches = [Switch("method", "Rating method", ranking.method)]
    if ranking.method == "bt" and summary.has_strengths:
        switches.append(Switch("graded", "What a vote counts", "on" if ranking.graded else "off"))
    if ranking.method == "bt" and summary.has_style:
        switches.append(Switch("style", "Style", "on" if ranking.style else "off"))
    if ranking.method == "bt" and summary.judges:
        chosen, choices = ranking.assist or "none", _assist_choices(summary)
        chosen = dict(summary.judges_meant).get(chosen, chosen)
        switches.append(Switch("assist", "Whether an LLM judge assists", chosen, choices))
    if ranking.method == "bt" and config.population:
        chosen = "population" if ranking.reweight else "voters"
        switches.append(Switch("people", "The ranking speaks for", chosen))
    return switches


def scope_switches(
    ranking: Ranking,
    summary: VoteSummary,
    query: UrlQuery,
    notes: Iterable[Note],
    verdict: Verdict | None = None,
) -> list[Switch]:
    """Whom the intervals speak for. That for voters is offered only where it matters."""
    scarce = {n.values["noun"] for n in notes if n.code == "few_clusters"}
    differs = verdict and verdict.sentence.values.get("these_voters")
    nouns = (
        ["voter", "prompt"] if "voter" in scarce or differs or query.get("voters") else ["prompt"]
    )
    return [
        Switch(
            f"{noun}s",
            f"Which {noun}s the intervals speak for",
            "like" if ranking.resamples_by(noun) else "only",
        )
        for noun in nouns
        if noun in summary.columns
    ]


def final_switches(ranking: Ranking, query: UrlQuery) -> list[Switch]:
    """Whether a votes file is finished, for a board that has a verdict."""
    if ranking.method != "bt" or not ranking.resamples:
        return []
    chosen = "yes" if query.get("final") == "yes" else "no"
    return [Switch("final", "Whether the voting is over", chosen)]


def page_advice(about: Note | ArenaError) -> str:
    """A page names its own controls, and never a flag or an argument."""
    match about.code:
        case "few_clusters":
            plural = f"{about.values['noun']}s"
            switch = _CHOICES[plural]["only"]
            return f"For a result about these {plural} only, choose the option “{switch}” above."
        case "strengths_unused":
            return f"To use both, choose the option “{_CHOICES['graded']['on']}” above."
        case "target_filtered_out":
            return f"Drop that filter, or choose “{_CHOICES['people']['voters']}”."
        case "several_metrics" | "overall_metric":
            return "Choose a metric on this page."
        case "not_an_attribute":
            return "Choose from the filters on the page." if about.advice else ""
    return ""


def filter_form(facets: Facets, query: UrlQuery, action: str, *, opened: bool = False) -> Markup:
    """A form that sends its filters to ``action``, and keeps the rest of ``query``."""
    try:
        conditions = query.votes().conditions
    except ArenaError:
        conditions = ()  # the page says what is wrong; the form still shows what was typed
    active = [f"{condition.column}: {condition}" for condition in conditions]
    active += [f"{name} {query.get(name)}" for name in _DATES if query.get(name)]
    return render(
        "filters.html",
        facets=facets,
        query=query,
        action=action,
        active=active,
        opened=opened,
        min_voters=MIN_VOTERS,
        missing_label=missing_label,
    )
