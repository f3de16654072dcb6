"""Small arenas whose votes are on several criteria."""

import secrets
from dataclasses import replace

from arena.config import load_config
from arena.domain import Feedback, Preference
from arena.store import battles, content, feedback, pool
from arena.store.content import StoredVoter
from arena.store.engine.database import mark_changed
from tests import pools

ANSWERS = {"tone": ("tie", None), "clarity": ("bee", 1), "accuracy": ("ant", 2)}


def with_criteria(folder, names, study=""):
    asked = "".join(f'[criteria.{name}]\nquestion = "Which has more {name}?"\n' for name in names)
    (path := folder.path / "arena.toml").write_text(f"{asked}[study]\n{study}\n")
    return replace(folder, config=load_config(path))


def criteria_arena(folder, *, voters, study="", reason=None):
    """Everyone finds ant more accurate and bee clearer, on each of four prompts."""
    pools.stocked(folder, pools.pool(("ant", "bee")))
    folder = with_criteria(folder, sorted(ANSWERS), study)
    cast(
        folder,
        voters=voters,
        criteria=ANSWERS,
        deciding=folder.config.deciding_criterion,
        reason=reason,
    )
    return folder


def cast(folder, *, voters, criteria, deciding=None, reason=None):
    """Each new voter votes once on each prompt. Without ``criteria``, it is for ant."""
    with folder.db.write() as connection:
        people = [StoredVoter(secrets.token_hex(8)) for _ in range(voters)]
        content.save(connection, people)
        ids, entries = content.contestant_ids(connection), pool.entries(connection).tolist()
        responses = {(prompt, model): response for response, prompt, model in entries}
        for person in people:
            for prompt in sorted({prompt for prompt, _ in responses}):
                names = ("ant", "bee")[:: 1 if (person.id + prompt) % 2 else -1]
                sides = dict(zip(names, ("model_a", "model_b"), strict=True)) | {"tie": "tie"}
                models = tuple(ids[name] for name in names)
                shown = tuple(responses[prompt, model] for model in models)
                draw = battles.Draw(prompt, models, shown, "even", 1.0)
                battle = battles.begin(connection, person.id, draw)
                answers = {n: Preference(sides[won], by) for n, (won, by) in criteria.items()}
                own = answers.get(deciding, next(iter(answers.values()), Preference(sides["ant"])))
                battles.add_vote(connection, battle, **vars(own), revealed=False, criteria=answers)
                if reason:
                    feedback.add(connection, battle.id, Feedback((reason,), ""))
        mark_changed(connection)
