"""A judge's versions: one that is asked differently is a new judge, under a name of its own."""

from collections.abc import Collection
from dataclasses import replace
from itertools import count
from typing import Any

from arena.config import Config
from arena.config.endpoints import TOKEN_LIMITS
from arena.store import judges
from arena.store.engine.database import Connection
from arena.store.judges import StoredJudge
from arena.vote_set import VoteSet


def current_version(
    connection: Connection, config: Config, section: str, voted: Collection[str]
) -> StoredJudge:
    """The judge that a section of ``arena.toml`` stands for now. It may have yet to be saved.

    ``voted`` are the names of the judges whose votes the arena holds, imported ones among them.
    """
    protocol, stored = _protocol(config, section), judges.all_judges(connection)
    own = [one for one in stored if one.section == section]
    for one in own:
        # Each criterion is asked on its own, so one more or fewer changes no other's votes.
        questions = protocol["questions"] | one.protocol["questions"]
        same_questions = protocol["questions"].items() <= questions.items()
        if same_questions and one.protocol | {"questions": 0} == protocol | {"questions": 0}:
            return replace(one, protocol=protocol | {"questions": questions})
    idle = {one.name for one in own if not judges.has_voted(connection, one)}  # still being set up
    taken = ({one.name for one in stored} - idle) | {*voted} | (config.judges.keys() - {section})
    names = (section if number == 1 else f"{section}-v{number}" for number in count(1))
    return StoredJudge(0, section, next(name for name in names if name not in taken), protocol)


def with_judge_versions(connection: Connection, config: Config, votes: VoteSet) -> VoteSet:
    """``votes``, in which a section's name means its judge as now configured.

    A first version is stored under that name, so once it is replaced its votes show as ``-v1``.
    """
    if "llm_judge" not in votes.frame:
        return votes
    stored, cast_by = judges.all_judges(connection), votes.frame["llm_judge"]
    voted, meant, old, first = {*cast_by.dropna().unique()}, {}, {}, {}
    for section in config.active_judges.keys() & {one.section for one in stored}:
        current = current_version(connection, config, section, voted).name
        numbered = f"{section}-v1"
        while numbered in voted or numbered in config.judges:
            numbered += "-own"
        if current == section:
            meant[numbered] = section
        else:
            meant[section], first[section] = current, numbered
        for one in stored:
            if one.section == section and one.name != current:
                old[first.get(one.name, one.name)] = one.name
    if first:
        cast_by = cast_by.astype("str").replace(first).astype("category")
        votes = replace(votes, frame=votes.frame.assign(llm_judge=cast_by))
    return replace(votes, judges_meant=meant, old_judges=old)


def _protocol(config: Config, section: str) -> dict[str, Any]:
    """A token limit makes no new judge: a reply that it cuts off is no vote."""
    judge = config.judges[section]
    return judge.protocol(section) | {
        "params": {key: value for key, value in judge.params.items() if key not in TOKEN_LIMITS},
        "rubric": judge.rubric.strip(),
        "show": list(config.voting.show),
        "questions": config.questions,
    }
