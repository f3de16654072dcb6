"""The operator's tabs and steps: which are on offer, and what comes next."""

from dataclasses import dataclass
from types import MappingProxyType

from arena.folder import Folder
from arena.store import listings
from arena.store.listings import Contents

TABS = MappingProxyType(
    {
        "responses": "Responses",
        "study": "Study",
        "invite": "Invite",
        "progress": "Progress",
        "voters": "Voters",
        "battles": "Activity",
        "aside": "Set aside",
    }
)
_SET_UP = "responses", "study", "invite"
_NEXT = MappingProxyType(
    {
        "study": "choose what to ask, and who may vote",
        "invite": "invite people",
        "progress": "follow the votes",
    }
)


@dataclass(frozen=True)
class Navigation:
    """The navigation of the operator's page.

    Until the first battle the tabs are numbered steps. After it, they fold into one tab.
    """

    contents: Contents
    can_vote: bool
    """Whether the arena has anything to show a voter."""

    @classmethod
    def of(cls, folder: Folder) -> "Navigation":
        with folder.db.read() as connection:
            contents = listings.contents(connection)
        modes = folder.config.voting_modes(pool_is_empty=not contents.pool)
        return cls(contents, contents.pairs or "live" in modes)

    @property
    def first_tab(self) -> str:
        if self.contents.battles or self.contents.invitees:
            return "progress"
        return _SET_UP[1] if self.can_vote else "responses"

    @property
    def steps(self) -> dict[str, bool]:
        """Each step, and whether it can be taken yet."""
        tabs = _SET_UP if self.contents.battles else (*_SET_UP, "progress")
        return {tab: self.can_vote or tab in ("responses", "study") for tab in tabs}

    @property
    def tabs(self) -> list[str]:
        """Those beside the set-up, which an arena has from its first battle."""
        offered = ["progress", *["voters"] * self.contents.voters, "battles", "aside"]
        return offered if self.contents.battles else []

    def after(self, tab: str) -> tuple[str, str] | None:
        """The step that follows this one and what it is for, until somebody has voted here."""
        if self.contents.own_battles:
            return None
        if not self.can_vote:
            waiting = tab != "responses" and not self.contents.battles
            return ("responses", "add the responses to compare") if waiting else None
        if tab not in _SET_UP:
            return None if self.contents.invitees else ("invite", _NEXT["invite"])
        following = (*_SET_UP, "progress")[_SET_UP.index(tab) + 1]
        return following, _NEXT[following]
