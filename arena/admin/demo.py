"""The demo arena: its folder, made from the packaged pool, and its simulated votes."""

from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from arena.config import FILE_NAME
from arena.domain import Feedback
from arena.errors import ArenaError
from arena.files.write import write_atomically
from arena.folder import DEMO_MARK, is_arena, is_demo, open_folder
from arena.importing.run import import_tables
from arena.store import feedback
from arena.store.content import any_simulated
from arena.store.engine.database import Database
from arena.store.frames import vote_set
from ratings.internal import STYLES, style_counts

VOTERS, VOTES_EACH, ALWAYS_A = 90, 40, 2
WEAK_MODEL, WEAK_CATEGORY = "smollm2-135m-plain", "advice"
BEST_MODEL, STRONG_CATEGORY = "smollm2-360m-plain", "writing"
DIVISIVE_MODEL = "smollm2-360m-brief"
JUDGE = "simulated-judge"
FIRST_DAY = pd.Timestamp("2026-01-05", tz="UTC")

_SHOWN = tuple(f"{name}_{side}" for name in ("model", "correct", *STYLES) for side in "ab")
_CONFIG = f"""{DEMO_MARK} Edit it as you like, or delete the folder to start again.
title = "Demo: small language models"

[voting]
reveal = true
"""
_SURVEY = """
[study]
show_battles = true  # a real study would keep its voters blind

[survey.role]
question = "How would you describe your use of language models?"
choices = ["casual", "expert"]

[survey.age]
question = "How old are you?"

[population]
role = { casual = 0.5, expert = 0.5 }
"""


def prepare(path: Path, *, simulate: bool) -> None:
    """Create the demo at ``path``, or find it there with its votes."""
    if not is_arena(path):
        try:
            path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ArenaError(
                f"Cannot create {path}: {error.strerror}.",
                code="cannot_create",
                advice="Use --dir.",
                path=str(path),
            ) from None
        write_atomically(path / FILE_NAME, (_CONFIG + _SURVEY * simulate + _protocols()).encode())
    elif not is_demo(path):
        raise ArenaError(
            f"{path} holds an arena that is not the demo.",
            code="not_the_demo",
            advice="Give --dir a new folder.",
            path=str(path),
        )
    pool = _pool()
    with closing(open_folder(path).db) as db:
        import_tables(db, [pool / "prompts.jsonl", pool / "responses.jsonl"])
        if simulate and not any_simulated(db):
            import_tables(db, simulated_votes(pool), simulated=True)
            _simulate_feedback(db)


def _simulate_feedback(db: Database) -> None:
    """Give every third simulated win a reason that fits it, and a few of them a comment."""
    votes = vote_set(db).with_battle_ids().frame
    votes = votes[votes["simulated"] & votes["llm_judge"].isna()]
    votes = votes[votes["winner"].isin(["model_a", "model_b"])][::3]
    with db.write() as connection:
        for number, vote in enumerate(votes.to_dict("records")):
            won, lost = "ab" if vote["winner"] == "model_a" else "ba"
            reason = (
                "more detailed" if vote[f"length_{won}"] > vote[f"length_{lost}"] else "shorter"
            )
            if [str(vote[f"correct_{side}"]).lower() for side in (won, lost)] == ["true", "false"]:
                reason = "more accurate"
            comment = "" if number % 4 else f"Simulated comment: the winner is {reason}."
            feedback.add(connection, vote["battle_id"], Feedback((reason,), comment))


def _protocols() -> str:
    """How the pool's responses were made, without the addresses at which the models ran."""
    text = (_pool() / FILE_NAME).read_text("utf-8")
    lines = text[text.index("\n[models.") :].splitlines(keepends=True)
    return "".join(line for line in lines if not line.startswith("base_url"))


def _pool() -> Path:
    """A wheel carries the pool in this package; a checkout keeps it in ``data``."""
    packaged = Path(__file__).parent / "demo_pool"
    return packaged if packaged.is_dir() else packaged.parents[2] / "data" / "demo"


def simulated_votes(pool: Path) -> list[pd.DataFrame]:
    """People's votes on the pool's real responses, and an LLM judge's."""
    rng = np.random.default_rng(0)
    pairs = _pairs(pool, rng)
    return [_votes_of_people(pairs, rng), _votes_of_judge(pairs, rng)]


def _votes_of_people(pairs: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Two camps: experts want right and short answers, and the others want long ones."""
    votes = pairs.iloc[rng.integers(len(pairs), size=VOTERS * VOTES_EACH)].reset_index(drop=True)
    votes = votes.join(_people(rng).loc[votes.index // VOTES_EACH].reset_index(drop=True))
    expert = votes["role"] == "expert"
    odds = _lead(votes, "merit") + np.where(expert, 2.0, 0.6) * _lead(votes, "right")
    odds += np.where(expert, -0.6, 0.6) * _lead(votes, "size")
    odds += np.where(expert, 1.2, -0.4) * _lead(votes, "brief")
    odds += (votes["taste"] + np.where(expert, 1.0, -0.4)) * _lead(votes, "divisive")
    decided = _winners(odds, rng)
    undecided = rng.choice(["", "tie", "both_bad"], len(votes), p=[0.82, 0.1, 0.08])
    hasty = votes.index >= len(votes) - ALWAYS_A * VOTES_EACH
    return votes[[*_SHOWN, "voter", "role", "age"]].assign(
        winner=np.where(hasty, "model_a", np.where(undecided == "", decided, undecided)),
        prompt=votes["prompt_id"],
        seconds=(np.where(hasty, 1, 20) * rng.lognormal(0, 0.4, len(votes))).round(1),
        time=FIRST_DAY + pd.to_timedelta(votes.index * 4, unit="min"),
    )


def _votes_of_judge(pairs: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """A vote on each item, by a judge that likes length more than people do."""
    item = pairs[["model_a", "model_b"]].min(axis=1) + pairs[["model_a", "model_b"]].max(axis=1)
    pairs = pairs.groupby([pairs["prompt_id"], item]).sample(random_state=rng)
    odds = _lead(pairs, "merit") + _lead(pairs, "right") + 1.5 * _lead(pairs, "size")
    return pairs[list(_SHOWN)].assign(
        winner=_winners(odds, rng), prompt=pairs["prompt_id"], llm_judge=JUDGE, time=FIRST_DAY
    )


def _lead(pairs: pd.DataFrame, name: str) -> pd.Series:
    return pairs[f"{name}_a"] - pairs[f"{name}_b"]


def _winners(odds: pd.Series, rng: np.random.Generator) -> np.ndarray:
    return np.where(rng.random(len(odds)) < expit(odds.to_numpy()), "model_a", "model_b")


def _pairs(pool: Path, rng: np.random.Generator) -> pd.DataFrame:
    responses = pd.read_json(pool / "responses.jsonl", lines=True, dtype={"prompt_id": str})
    responses[list(STYLES)] = [style_counts(text) for text in responses["response"]]
    responses = responses.assign(
        right=responses["correct"].astype(float).fillna(0.5),
        correct=responses["correct"].astype("boolean"),
        size=np.log1p(responses["length"]),
        brief=responses["model"].str.endswith("brief").astype(float),
        divisive=(responses["model"] == DIVISIVE_MODEL).astype(float),
        merit=0.7 * responses["model"].str.contains("360m") + rng.normal(0, 0.3, len(responses)),
    )
    model, category = responses["model"], responses["prompt_id"].str.partition("-")[0]
    responses["merit"] -= 3.0 * ((model == WEAK_MODEL) & (category == WEAK_CATEGORY))
    responses["merit"] += 2.0 * ((model == BEST_MODEL) & (category == STRONG_CATEGORY))
    pairs = responses.merge(responses, on="prompt_id", suffixes=("_a", "_b"))
    return pairs[pairs["model_a"] != pairs["model_b"]]


def _people(rng: np.random.Generator) -> pd.DataFrame:
    roles = pd.Series(rng.choice(["casual", "expert", ""], VOTERS, p=[0.66, 0.26, 0.08]))
    return pd.DataFrame(
        {
            "voter": [f"simulated-{number + 1}" for number in range(VOTERS)],
            "role": roles.mask(roles == ""),
            "age": rng.integers(18, 70, VOTERS),
            "taste": rng.normal(0, 1.2, VOTERS),  # for the divisive model, in log-odds
        }
    )
