"""The Invite tab: the one link of an open study, or a personal link for each person."""

import re
import shlex
from collections.abc import Mapping
from urllib.parse import urlsplit

from markupsafe import Markup

from arena.admin.invitations import MOST_AT_ONCE, invitation_frame, invite
from arena.errors import ArenaError
from arena.files.voters import invitees_named
from arena.folder import Folder
from arena.web.layout import render
from arena.web.middleware.origins import is_loopback

MOST_LISTED = 200
_PROLIFIC = "?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"


def invite_typed(folder: Folder, typed: str) -> None:
    """Invite a number of people, or those who are named one to a line."""
    if not (typed := typed.strip()):
        message = f"Give a name on each line, or a number up to {MOST_AT_ONCE:,}."
        raise ArenaError(message, code="bad_invitee_count", count=0)
    is_number = re.fullmatch("-?[0-9]{1,18}", typed)
    invite(folder.db, int(typed) if is_number else invitees_named(typed.splitlines()))


def _restart_command(folder: Folder, port: int) -> str:
    address = f"--host 0.0.0.0 --port {port} --url http://my-laptop:{port}/"
    return f"arena start {shlex.quote(str(folder.path))} {address}"


def invite_tab(
    folder: Folder, base: str, query: Mapping[str, str], token: str, typed: Mapping[str, str]
) -> Markup:
    """``base`` is the address at which voters reach the arena."""
    access, host = folder.config.study.access, urlsplit(base).hostname or ""
    people = invitation_frame(folder.db, base).to_dict("records")
    before = query.get("before", "")
    earlier = people[: int(before)] if re.fullmatch("[1-9][0-9]{0,8}", before) else people
    return render(
        "operator/invite.html",
        token=token,
        typed=typed,
        access=access,
        shared=base + _PROLIFIC * (access == "prolific"),
        local=is_loopback(host) or host in ("0.0.0.0", "::") or f".{host}".endswith(".localhost"),
        restart=_restart_command(folder, urlsplit(base).port or 80),
        people=earlier[-MOST_LISTED:],
        older=max(0, len(earlier) - MOST_LISTED),
        invited=len(people),
        renewed=[one for one in people if one["link"] and one["voter"] == query.get("renewed")],
        has_quota=bool(folder.config.study.invited_quota),
    )
