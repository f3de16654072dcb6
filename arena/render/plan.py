"""A plan as text or JSON, and what is said of a frozen one."""

from collections.abc import Sequence

from arena.analysis.preregistration import Registration
from arena.config import Config
from arena.render.formats import Format
from arena.render.leaderboard import FORMAT_VERSION, json_text
from arena.text import counted
from ratings import Plan
from ratings.internal import plan_as_text


def plan_bytes(plan: Plan, kind: Format, width: int) -> bytes:
    if kind is Format.TABLE:
        text = plan_as_text(plan.table, plan.settings, plan.notes, width, plan.reach)
        return f"{text}\n".encode()
    document = {
        "format_version": FORMAT_VERSION,
        "conclusion": plan.conclusion,
        **{str(rule): row for rule, row in plan.table.to_dict("index").items()},
        "settings": plan.settings,
        "notes": plan.notes,
        "reach": None if plan.reach is None else plan.reach.to_dict("index"),
    }
    return json_text(document).encode()


def freezing_notes(records: Sequence[Registration], config: Config) -> list[str]:
    notes = [f"Frozen on {records[-1].when}. `arena report` will show any departure."]
    if planned := records[-1].settings.get("planned_votes"):
        said, gap = f"The planned size is {counted(planned, 'vote')}", records[-1].size["gap"]
        if planned < (needed := records[-1].fewest_planned):
            said += f", though a gap of {gap:g} points takes {needed:,}"
        notes.append(f"{said}.")
    if decides := config.what_decides:
        notes.append(f"{decides} Then freeze again.")
    if len(records) > 1:
        notes.append(
            f"The first plan, frozen on {records[0].when}, is kept, and departures are still "
            "measured from it."
        )
    return notes
