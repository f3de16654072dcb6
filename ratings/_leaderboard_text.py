"""The leaderboard in words: its conclusion, its notes, and its tables as text."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import pandas as pd

from ratings._inference.covariance import MIN_MODEL_VOTES, Covariance
from ratings._note import Note
from ratings._text import counted, listed, printable

FEW_CLUSTERS = 7  # below this, their number alone widens the intervals by a quarter or more


def board_notes(
    table: pd.DataFrame, covariance: Covariance | None, anchor: Hashable | None
) -> list[Note]:
    notes = []
    if (groups := len(set(table["component"].tolist()))) > 1:
        notes.append(
            Note(
                f"The models fall into {groups} groups that never met. Each group is ranked on its "
                "own, and ratings cannot be compared across groups.",
                code="disconnected_models",
                groups=groups,
            )
        )
        if anchor is not None:
            notes.append(
                Note(
                    f"The anchor moves only the group that holds {anchor}.",
                    code="anchor_moves_one_group",
                    model=anchor,
                )
            )
    if len(rough := table.index[table["votes"].to_numpy() < MIN_MODEL_VOTES]):
        who = "Every model has" if len(rough) == len(table) else f"{listed(rough)} had"
        notes.append(
            Note(
                f"{who} fewer than {MIN_MODEL_VOTES} votes, which gives only a rough rating.",
                code="models_with_few_votes",
                models=rough,
                minimum=MIN_MODEL_VOTES,
            )
        )
    notes += _tie_rates(table)
    if covariance is not None:
        notes += _precision_notes(covariance, len(table))
    return notes


def board_conclusion(table: pd.DataFrame, has_intervals: bool) -> Note:
    total = table["votes"].sum() // 2
    votes = counted(total, "vote")
    if (groups := table["component"].nunique()) > 1:
        return Note(
            f"The models fall into {groups} groups that never met, so there is no overall order "
            "and each group is ranked on its own.",
            code="no_overall_order",
            groups=groups,
        )
    leader, top = table.index[0], table.index[table["rank"] == 1]
    if not has_intervals:
        return Note(
            f"{listed(top)} {'has' if len(top) == 1 else 'share'} the highest rating, but with "
            "no intervals there is no telling which differences are real.",
            code="no_intervals",
            leaders=top,
        )
    few = table["votes"].median() < MIN_MODEL_VOTES
    contenders = table.index[table["rank_best"] == 1].tolist()
    if len(contenders) == 1:  # every rival trails some model, but perhaps not surely the leader
        contenders += table["overlaps"].iloc[0]
    if table["rank_worst"].iloc[0] == 1:
        lead = f"{leader} is ahead of {table.index[1] if len(table) == 2 else 'every other model'}"
        sentence = f"{lead}, though on only {votes}." if few else f"{lead} after {votes}."
        return Note(sentence, code="leader_ahead", leader=leader, votes=total, few_votes=few)
    if len(contenders) < len(table):
        caveat = f", with only {votes} so far" if few else ""
        return Note(
            f"First place is too close to call between {listed(contenders)}{caveat}.",
            code="too_close_to_call",
            contenders=contenders,
            votes=total,
            few_votes=few,
        )
    if few:
        return Note(
            f"With only {votes}, it is too close to call: too few votes to name a best model.",
            code="too_few_votes_to_call",
            votes=total,
        )
    return Note(
        f"First place is too close to call: after {votes}, no model can be ruled out.",
        code="none_ruled_out",
        votes=total,
    )


def _tie_rates(table: pd.DataFrame) -> list[Note]:
    total, ties, both_bad = (
        table[name].to_numpy().sum() // 2 for name in ("votes", "ties", "both_bad")
    )
    rates = [
        f"{counted(number, noun)} ({number / total:.1%})"
        for number, noun in ((ties, "tie"), (both_bad, "both-bad vote"))
        if number
    ]
    if not rates:
        return []
    sentence = f"The total of {counted(total, 'vote')} includes {listed(rates)}."
    return [Note(sentence, code="tie_rates", votes=total, ties=ties, both_bad=both_bad)]


def _precision_notes(covariance: Covariance, n_models: int) -> list[Note]:
    """Whether more voters, prompts or votes would narrow the intervals most, if clustered."""
    shares = covariance.shares(n_models)
    if not shares:
        return []
    fewest = min((group for group, _ in covariance.clustered), key=lambda group: group.effective)
    noun = fewest.noun if fewest.effective < FEW_CLUSTERS else max(shares, key=shares.__getitem__)
    if fewest.effective >= FEW_CLUSTERS and shares[noun] <= 1 - sum(shares.values()):
        return [Note("More votes would narrow the intervals most.", code="few_votes")]
    group = next(group for group, _ in covariance.clustered if group.noun == noun)
    other, advice = None, ""
    if shares.keys() <= {"prompt", "voter"}:
        other = next(iter(shares.keys() - {noun}), None)
        value = f'"{other}"' if other else "None"
        advice = f"For a result about these {noun}s only, use cluster={value}."
    note = Note(
        f"More {noun}s would narrow the intervals most: they allow for other {noun}s "
        f"like these {group.n_clusters:,}.",
        code="few_clusters",
        advice=advice,
        noun=noun,
        cluster=other,
        clusters=group.n_clusters,
    )
    return [note]


def board_as_text(
    table: pd.DataFrame, effects: pd.DataFrame, settings: Mapping[str, Any], remarks: Sequence[str]
) -> str:
    tables = [
        part.to_string(index_names=False) for part in display_tables(table, effects, settings)
    ]
    return "\n\n".join([board_title(settings), *tables, "\n".join(map(printable, remarks))])


def axis_label(settings: Mapping[str, Any]) -> str:
    interval = f" and {100 * settings['confidence_level']:g}% interval"
    return f"{_method(settings)} rating{interval if settings['n_resamples'] else ''}"


def _method(settings: Mapping[str, Any]) -> str:
    if settings["method"] == "elo":
        return "Elo"
    name = "Graded Bradley-Terry" if settings.get("graded") else "Bradley-Terry"
    return f"Judge-assisted {name.replace('Graded', 'graded')}" if settings.get("assist") else name


def board_title(settings: Mapping[str, Any]) -> str:
    return f"{_method(settings)} ratings from {counted(settings['n_votes'], 'vote')}"


def display_tables(
    table: pd.DataFrame, effects: pd.DataFrame, settings: Mapping[str, Any]
) -> list[pd.DataFrame]:
    interval = f"{100 * settings['confidence_level']:g}% interval"
    models = table[["rank"]].assign(rating=table["rating"].map("{:.0f}".format))
    shown = effects[["effect"]].map("{:+.4g}".format)
    if settings["n_resamples"]:
        models[interval] = _ranges(table["low"], table["high"], ".0f")
        models["rank range"] = _ranges(table["rank_best"], table["rank_worst"], "d")
        shown[interval] = _ranges(effects["low"], effects["high"], "+.4g")
    models = models.join(table[["votes", "wins", "losses", "ties", "both_bad"]])
    if table["component"].nunique() > 1:
        models["component"] = table["component"]
    return [part.rename(index=printable) for part in (models, shown) if len(part)]


def _ranges(lows: "pd.Series[Any]", highs: "pd.Series[Any]", form: str) -> list[str]:
    return [
        "" if pd.isna(low) else f"{low:{form}}" + (f" to {high:{form}}" if high != low else "")
        for low, high in zip(lows, highs, strict=True)
    ]
