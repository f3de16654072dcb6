"""How a report's numbers were made, in words and as a command."""

import platform
import shlex
from dataclasses import replace
from importlib.metadata import version

from arena.analysis.report import ReportData
from arena.config import Ranking
from arena.render import wording
from arena.text import counted

VOTES_FILE = "votes.csv"
CRITERIA_FILE = "votes_by_criterion.csv"
_REVERSALS = (
    "Each criterion is fitted on its own votes. Two criteria are said to disagree only where each "
    "puts a different one of two models ahead, with Bonferroni's correction for the pairs and "
    "criteria."
)
_ACCESS = {
    "open": "come by an open link",
    "invitation": "come by personal invitation",
    "prolific": "are recruited on Prolific",
}
_PACKAGES = ("pairwise-arena", "numpy", "scipy", "pandas")


def versions() -> str:
    packages = ", ".join(f"{name} {version(name)}" for name in _PACKAGES)
    return f"{packages}, Python {platform.python_version()}"


def warnings(report: ReportData) -> list[str]:
    """What must go wherever a result does."""
    found = [wording.SIMULATED] if report.board.simulated else []
    if judges := report.board.llm_judge:
        found.append(f"LLM judge: these votes are by {judges}. A judge's taste is not a person's.")
    return found


def paragraph(report: ReportData) -> str:
    """Fit to paste into a paper."""
    made = f"Made with {versions()}."
    criteria = report.board.criteria
    if report.board.has_no_deciding_criterion and criteria:  # they are all fitted alike
        first = next(iter(criteria.boards.values()))
        one = replace(report, board=replace(first, counts=report.board.counts, criterion=""))
        return " ".join([_data(one), *_fit(one), _uncertainty(one), _REVERSALS, made])
    if not report.board.leaderboard:
        return " ".join(["No vote counts, so nothing was fitted.", *_design(report), made])
    parts = [_data(report), *_fit(report), _uncertainty(report), *_stopping(report)]
    return " ".join([*parts, *[_REVERSALS] * bool(criteria), made])


def command(report: ReportData, votes_file: str = VOTES_FILE) -> str:
    """Run in the bundle. Its votes are already selected, so only the fit needs flags."""
    words = ["arena", "report", votes_file, "-o", "rebuilt.html"]
    defaults = Ranking().model_dump()
    for name, value in report.board.ranking.model_dump().items():
        flag = name.replace("_", "-")
        if value == defaults[name] and name != "seed":
            continue
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        elif isinstance(value, tuple):
            words += [f"--control={column}" for column in value]
        else:
            words.append(f"--{flag}={value}")
    for column, shares in report.population.items():
        words += [f"--target={column}={value}:{share}" for value, share in shares.items()]
    if report.board.planned_votes:
        words.append(f"--planned-votes={report.board.planned_votes}")
    return shlex.join(words)


def extent(report: ReportData) -> str:
    """How many votes, models, voters and prompts there are, and of what dates."""
    frame, board = report.frame, report.board
    parts = [f"{counted(board.counts.counted, 'vote')} on {counted(len(board.table), 'model')}"]
    for word, role in (("from", "voter"), ("over", "prompt")):
        if role in frame:
            parts.append(f"{word} {counted(frame[role].nunique(), role)}")
    if "time" in frame and frame["time"].notna().any():
        first, last = (f"{time:%Y-%m-%d}" for time in (frame["time"].min(), frame["time"].max()))
        parts.append(f"dated {first}" if first == last else f"dated {first} to {last}")
    return ", ".join(parts)


def _data(report: ReportData) -> str:
    board = report.board
    judged = f" The votes are LLM-judged, by {board.llm_judge}." if board.llm_judge else ""
    made_up = " They include simulated votes." if board.simulated else ""
    ranking = f"{wording.on_criterion(board.criterion)}, the" if board.criterion else "The"
    rests = f"{ranking} ranking rests on {extent(report)}.{judged}{made_up}"
    return " ".join([rests, *_design(report)])


def _design(report: ReportData) -> list[str]:
    """What voters are asked and how they are recruited, and how many do not count."""
    sentences = [f"The arena asks: “{report.question}”"] if report.question else []
    if config := report.design:
        study, checked = config.study, config.checks.items and config.checks.rate
        steps = [_ACCESS[study.access], *["give consent"] * bool(study.consent)]
        steps += [f"are asked for {counted(study.quota, 'vote')} each"] if study.quota else []
        sentences.append(
            f"Voters {', '.join(steps)}{',' * (len(steps) > 1)} and see two unnamed responses on "
            "random sides."
        )
        sentences += ["Check items are mixed in, and are not rated."] * bool(checked)
    if number := report.voters_set_aside:
        sentences.append(f"The votes of {counted(number, 'voter')} were set aside.")
    return sentences


def _fit(report: ReportData) -> list[str]:
    board, ranking = report.board, report.board.ranking
    scale = "on a scale where 400 points are odds of ten to one"
    if ranking.method == "elo":
        return [f"Ratings are Elo ratings {scale}. A tie or a both-bad vote is half a win."]
    level = f"with {ranking.anchor}" if ranking.anchor else "centred on 1000"
    ties = "half a win" if ranking.ties == "half" else "left out of the fit"
    sentences = [
        f"Ratings come from a Bradley-Terry model fitted by maximum likelihood, {level}, {scale}.",
        f"A tie or a both-bad vote is {ties}.",
    ]
    if ranking.graded:
        ties = "the middle grade" if ranking.ties == "half" else ties
        sentences = [
            "Ratings come from a cumulative logit model of how much better each winner was, with "
            f"symmetric cut points (Agresti, 1992), fitted by maximum likelihood, {level}, on a "
            "scale where 400 points multiply the odds of exceeding any grade by ten.",
            f"A tie or a both-bad vote is {ties}.",
            *wording.cut_points(board),
        ]
    if board.assistance:
        weight = board.assistance.values["weight"]
        method = "prediction-powered inference (Angelopoulos, Duchi and Zrnic, 2023)"
        sentences += [board.assistance, f"The method is {method}, with a weight of {weight:.2f}."]
    if len(board.effects):
        sentences.append(f"The fit holds level: {', '.join(board.effects.index)}.")
    if board.weighting:
        cap = f"Weights are capped at {board.weighting.cap:g} times."
        sentences += [board.weighting.sentence, cap]
    elif ranking.weights:
        sentences.append(f"Votes are weighted by {ranking.weights}.")
    return sentences


def _stopping(report: ReportData) -> list[str]:
    board = report.board
    if not board.verdict:
        return []
    if not board.planned_votes:
        return ["No size was planned, so the verdict allows for looking after every vote."]
    endings = "ended_short", "ended_early", "look_at_closing"
    if ended := [note for note in board.notes if note.code in endings]:
        return [ended[-1]]
    look = "was taken" if board.finished else "is still to come"
    size = counted(board.planned_votes, "vote")
    return [f"The verdict is for a planned size of {size}, at which its one final look {look}."]


def _uncertainty(report: ReportData) -> str:
    board, ranking = report.board, report.board.ranking
    if board.table["low"].isna().all():
        return f"There are no intervals (seed {ranking.seed})."
    clusters = " or ".join(map(str, board.settings["cluster"]))
    unit = f"allow for votes that share a {clusters}" if clusters else "take votes as independent"
    hold = "for all models at once" if ranking.joint else "for one model at a time"
    closed_form = (ranking.graded or ranking.assist) and board.settings["shortcut"]
    how = "sandwich estimate" if closed_form else counted(ranking.resamples, "resample")
    return (
        f"The {wording.interval_heading(board)}s {unit} "
        f"({how}, seed {ranking.seed}). Rank ranges hold {hold}."
    )
