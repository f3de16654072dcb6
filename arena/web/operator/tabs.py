"""What each tab of the operator's page shows."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from types import MappingProxyType

from markupsafe import Markup

from arena.admin.exclusions import list_exclusions
from arena.admin.prolific_payments import approval_frame, ids_to_approve
from arena.analysis.first_place import burst_warnings
from arena.analysis.leaderboard import RankingResult
from arena.analysis.query import VoteQuery
from arena.background.cache import Analyses
from arena.background.results import Results
from arena.errors import ArenaError, NotReady
from arena.folder import Folder
from arena.render import verdict_wording, wording
from arena.render.leaderboard import call_stats_html
from arena.store import attention_checks, exclusions, feedback, listings, settings, study
from arena.store.erasure import FORGOTTEN
from arena.store.exclusions import UNDONE
from arena.store.labels import pseudonyms
from arena.web.layout import render
from arena.web.media import FileAddresses
from arena.web.operator.downloads import on_offer
from arena.web.operator.navigation import Navigation
from arena.web.results.board import BoardPages, freshness
from arena.web.results.controls import UrlQuery

PAGE_SIZE = 25
CHECK_NOTES = 5
"""Notes on check items that stand above the battles. More would push those out of sight."""

_NO_FLAGS_YET = "The audit is still running, so only failed check items are flagged so far."
_NEWEST = 2**31 - 1
_ONLY = MappingProxyType({"voters": ("flagged",), "battles": ("comments", "reports")})


class OperatorViews:
    def __init__(self, results: Results, folder: Folder) -> None:
        self._results, self._folder, self._db = results, folder, folder.db
        self._boards = BoardPages(results)

    def show(
        self, tab: str, query: Mapping[str, str], token: str, typed: Mapping[str, str]
    ) -> Markup:
        """``typed`` is a form that was refused, which is shown again as it was filled in."""
        choices, only, before = _ONLY.get(tab, ()), query.get("only", ""), query.get("before", "")
        if only not in ("", *choices) or not re.fullmatch("[0-9]{0,9}", before):
            raise ArenaError(
                "There is no such list. Choose one from the tabs.", code="no_such_list"
            )
        lists = {"voters": self._voters, "battles": self._battles, "aside": self._aside}
        gather = partial(lists[tab], only, int(before or _NEWEST)) if tab in lists else None
        values = gather() if gather else self._progress()
        shared = {"tab": tab, "choices": choices, "only": only, "token": token, "when": _when}
        return render(f"operator/{tab}.html", **shared, **values, typed=typed)

    def _progress(self) -> dict[str, object]:
        found = self._boards.board(UrlQuery.of([]))
        board = found.value
        closing = self._folder.config.study.close_when_decided
        paid = self._folder.config.study.access == "prolific"
        with self._db.read() as connection:
            arrivals, contents = listings.arrivals(connection), listings.contents(connection)
            stored = {
                "closed": settings.get(connection, settings.CLOSED) if closing else None,
                "closed_by_operator": settings.get(connection, settings.CLOSED_BY_OPERATOR),
                "paused": settings.get(connection, settings.PAUSED),
                "takes_final_look": study.closing_takes_final_look(connection),
                "arrivals": arrivals,
                "endpoints": listings.endpoints(connection),
            }
        behind = found.staleness is not None and found.staleness.sentence.code == "stale"
        counting = behind and bool(arrivals) and all(size == done for _, size, done in arrivals)
        people = self._board_of_people() if board.llm_judge else board
        undecided = people.verdict is not None and people.verdict.state == "undecided"
        return stored | {
            "headline": verdict_wording.headline(board),
            "explanation": verdict_wording.explanation(board),
            "burst": bool(board.verdict and burst_warnings(board.verdict)),
            "account": wording.account(board),
            "counted": people.counts.counted,
            "planned": people.planned_votes,
            "votes_left": people.votes_left,
            "finished": people.finished,
            "counting": counting and not people.finished and people.planned_votes is not None,
            "needed": people.verdict.votes_needed if people.verdict and undecided else None,
            "call_stats": call_stats_html(board),
            "reasons": self._results.get(Analyses.reasons, False).value,
            "freshness": freshness(found),
            "to_approve": ids_to_approve(approval_frame(self._folder)) if paid else {},
            "downloads": on_offer(self._folder),
            "voted": contents.votes,
            "takes_votes": contents.own_battles or Navigation.of(self._folder).can_vote,
            "paid": paid,
        }

    def _board_of_people(self) -> RankingResult:
        ranking = self._folder.config.ranking.model_copy(update={"reweight": False})
        return self._results.get(Analyses.board, ranking, VoteQuery(judges="people")).value

    def _voters(self, only: str, before: int) -> dict[str, object]:
        try:
            found = self._results.get(Analyses.suspects)
            suspects, note = found.value, freshness(found)
        except NotReady:  # the list itself needs no fit
            suspects, note = {}, render("freshness.html", sentence=_NO_FLAGS_YET)
        with self._db.read() as connection:
            results = attention_checks.results(connection)
            flagged = {*suspects, *(voter for voter, result in results.items() if result.failed)}
            among = list(flagged) if only else None
            rows = listings.voter_page(connection, before, PAGE_SIZE + 1, among)
        ids = [row.id for row in rows]
        return {
            "rows": rows[:PAGE_SIZE],
            "older": _older(ids),
            "names": pseudonyms(self._db.signing_key, ids),
            "aside": self._reasons("voter"),
            "suspects": suspects,
            "freshness": note,
            "results": results,
            "quota": self._folder.config.study.quota,
        }

    def _battles(self, only: str, before: int) -> dict[str, object]:
        with self._db.read() as connection:
            rows = listings.battle_page(connection, before, PAGE_SIZE + 1, only)
        voters = {row.battle.voter_id for row in rows} - {None}
        on_checks = feedback.on_checks(self._db) if before == _NEWEST else []
        if only:
            on_checks = [r for r in on_checks if (r.reported if only == "reports" else r.comment)]
        return {
            "on_checks": on_checks[:CHECK_NOTES],
            "more_on_checks": len(on_checks[CHECK_NOTES:]),
            "rows": rows[:PAGE_SIZE],
            "address": FileAddresses(self._folder, operator=True),
            "older": _older([row.battle.id for row in rows]),
            "names": pseudonyms(self._db.signing_key, voters),
            "counted": feedback.counted_battles(self._db, [row.battle.id for row in rows]),
            "aside": self._reasons("battle"),
            "voters_aside": self._reasons("voter"),
        }

    def _aside(self, _only: str, before: int) -> dict[str, object]:
        numbered = list(enumerate(list_exclusions(self._db)))[:before][: -PAGE_SIZE - 2 : -1]
        return {
            "rows": [row for _, row in numbered[:PAGE_SIZE]],
            "older": _older([number for number, _ in numbered]),
            "kinds": sorted(exclusions.KINDS),
            "final": (("voter", FORGOTTEN), ("battle", UNDONE)),
        }

    def _reasons(self, kind: str) -> dict[int, str]:
        with self._db.read() as connection:
            return exclusions.reasons(connection, kind)


def _older(ids: Sequence[int]) -> int | None:
    """Where the next page begins, if one more row was found than a page holds."""
    return ids[PAGE_SIZE - 1] if len(ids) > PAGE_SIZE else None


def _when(seconds: float | None) -> str:
    return "" if seconds is None else f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"
