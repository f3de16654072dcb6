"""The Models tab: the list of models, and the page for one."""

import math
from dataclasses import replace
from typing import Any

from markupsafe import Markup

from arena.analysis.advice import advised
from arena.analysis.battles import BattleQuery
from arena.analysis.leaderboard import RankingResult
from arena.analysis.models import ProfilesResult
from arena.background.cache import Analyses
from arena.render import models, wording
from arena.render.leaderboard_rows import sections
from arena.render.notes import below_banner
from arena.web.results.battles import BattleView
from arena.web.results.board import BoardPages, freshness
from arena.web.results.controls import UrlQuery
from ratings.internal import MISSING, OTHER

_OPEN_SLICES = 8
"""A longer table of slices is folded, but for its differences."""


def models_tab(view: BattleView) -> Markup:
    board = BoardPages(view.results).board(view.query)
    if not board.value.leaderboard:
        return view.render("battles/models.html", board=board.value, sections=[], said={})
    found = view.results.get(Analyses.profiles, view.query.votes(), view.public)
    if name := view.query.get("name"):
        return freshness(found) + _one(view, name, board.value, advised(found.value))
    said = {one.model: models.standing_out(one) for one in found.value.differing()}
    return freshness(found) + view.render(
        "battles/models.html",
        board=board.value,
        sections=sections(board.value),
        said={model: words for model, words in said.items() if words},
        wording=wording,
    )


def _one(view: BattleView, name: str, board: RankingResult, found: ProfilesResult) -> Markup:
    profile, results = found.of(name), view.results
    slices, query = profile.slices, BattleQuery(view.query.votes(), model=name)
    reasons = results.get(Analyses.reasons, view.public).value
    own = reasons and reasons.models.get(name)
    places = ((row, len(part.rows)) for part in sections(board) for row in part.rows)
    opened = slices["differs"] | (len(slices) <= _OPEN_SLICES)
    return view.render(
        "battles/model.html",
        name=name,
        board=board,
        conclusion=found.conclusion(profile),
        place=next((place for place in places if place[0].model == name), None),
        profile=profile,
        slices=[
            (models.slices_table(part), [_link(view, name, row) for row in part.to_dict("records")])
            for part in (slices[opened], slices[~opened])
        ],
        reasons=replace(reasons, models={name: own}) if reasons and own else None,
        examples=view.get(Analyses.clearest, query).value,
        notes=below_banner(found.notes),
        models=models,
        wording=wording,
    )


def _link(view: BattleView, model: str, row: dict[Any, Any]) -> str:
    """The address of a model's battles in one slice, or nothing if no filter gives them."""
    column, label, cut, board = row["attribute"], row["slice"], row["cut"], view.query.board()
    facet = view.summary.facets.by_column.get(column)
    if label == OTHER or not facet:
        return ""
    if math.isnan(cut):
        board = board.without(f"min.{column}", f"max.{column}")
        field, value = f"is.{column}", "" if label == MISSING else label
    else:
        lower = label.startswith(f"{column} <=")
        field = f"{'max' if lower else 'min'}.{column}"
        above = round(cut + facet.step, 9)  # without the error of the sum
        value = str(cut if lower else above).removesuffix(".0")
        board = board.without(f"is.{column}")
    return UrlQuery((*board.without(field).pairs, (field, value))).link("battles", model=model)
