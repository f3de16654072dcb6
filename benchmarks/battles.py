"""Filtered pages of battles at 1.67M votes. Run: python -m benchmarks.battles [FOLDER]

The arena is built in FOLDER, if that is empty, and kept there for the next run.

It holds ``big_votes`` on 800 simulated prompts, with 103,200 responses and 50,000 reasons. Each
page is opened as the operator and then as a reader. Three steps are slow, once for each reading of
the votes: the first page reads them as the leaderboard does, a reader's first page looks for
held-out prompts, and the first search finds each vote's responses.
"""

import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from arena import Arena
from arena.analysis.source import open_source
from arena.background.results import Results
from arena.folder import is_arena, open_folder
from arena.store.engine.transfer import insert_columns
from arena.store.tables import remarks
from arena.web.results.battles import BattlePages, battles_tab, prompts_tab
from arena.web.results.controls import UrlQuery
from benchmarks.big_votes import big_votes
from benchmarks.load import processor_seconds

PROMPTS, REMARKS = 800, 50_000
WORDS = ("the", "answer", "depends", "on", "what", "you", "know", "about", "each", "small", "step")


def build(path: Path) -> None:
    """Every vote has a prompt and two responses of about 1,300 characters, from the pool."""
    rng, votes = np.random.default_rng(0), big_votes()[["model_a", "model_b", "winner", "voter"]]
    prompts = rng.integers(PROMPTS, size=len(votes))
    votes["prompt_id"] = pd.Categorical.from_codes(prompts, [f"q{n}" for n in range(PROMPTS)])
    votes["region"] = pd.factorize(votes["voter"])[0] % 4
    models = sorted({*votes["model_a"].unique(), *votes["model_b"].unique()})
    texts = [" ".join(rng.choice(WORDS, 250)) for _ in range(1000)]
    pool = pd.DataFrame(
        (
            f"q{n}",
            f"What of task {n}?",
            f"c{n % 5}",
            model,
            f"{texts[rng.integers(1000)]} #{n}-{k}.",
        )
        for n in range(PROMPTS)
        for k, model in enumerate(models)
    ).set_axis(["prompt_id", "prompt", "category", "model", "response"], axis=1)
    with Arena(path) as arena:
        arena.add_responses(pool)
        arena.add_votes(votes)
    (path / "arena.toml").write_text("[study]\nshow_battles = true\n")
    said = {"reasons": '["clearer"]', "comment": "Simulated.", "reported": False, "created_at": 0}
    columns = {name: [value] * REMARKS for name, value in said.items()}
    with closing(open_folder(path).db) as db, db.write() as connection:
        insert_columns(connection, remarks, columns | {"battle_id": range(1, 30 * REMARKS, 30)})


def seconds_used() -> float:
    """This process's, and that of the one which it starts to read the votes."""
    tasks = Path("/proc/self/task").glob("*/children")
    children = [int(child) for task in tasks for child in task.read_text().split()]
    return time.process_time() + sum(map(processor_seconds, children))


def measure(path: Path) -> None:
    model, opponent = "gpt-4-1106-preview", "claude-2.1"
    visits: list[tuple[str, str, dict[str, str]]] = [
        ("first page", "battles", {"page": "2"}),
        ("no filter", "battles", {}),
        ("a late page", "battles", {"page": "100000"}),
        ("one battle", "battles", {"id": "800000"}),
        ("model", "battles", {"model": model}),
        ("pair and outcome", "battles", {"model": model, "opponent": opponent, "outcome": "lost"}),
        ("prompts' attribute", "battles", {"is.category": "c1"}),
        ("voters' attribute", "battles", {"min.region": "3", "model": model}),
        ("reason", "battles", {"reason": "clearer"}),
        ("prompt", "battles", {"prompt": "q7"}),
        ("first search", "battles", {"text": "task 12"}),
        ("rare text", "battles", {"text": "#31-7."}),
        ("common text", "battles", {"text": "depends"}),
        ("worst prompts", "prompts", {"model": model}),
        ("divided prompts", "prompts", {}),
        ("one prompt", "prompts", {"id": "q9"}),
    ]
    with closing(open_source(path)) as source, closing(Results(source)) as results:
        pages = BattlePages(results, {"battles": battles_tab, "prompts": prompts_tab})
        for operator in (True, False):
            for name, tab, filters in visits:
                query = UrlQuery.of(filters.items(), operator=operator)
                cpu, start = seconds_used(), time.perf_counter()
                while (status := pages.show(tab, query).status_code) == 503:
                    pass
                cpu, elapsed = seconds_used() - cpu, time.perf_counter() - start
                who = "operator" if operator else "reader"
                print(
                    f"{who}, {name}: {cpu:.2f} s of CPU, {elapsed:.2f} s in all ({status})",
                    flush=True,
                )


def main() -> None:
    with TemporaryDirectory() as temporary:
        path = Path(sys.argv[1] if len(sys.argv) > 1 else temporary)
        if not is_arena(path):
            build(path)
        measure(path)


if __name__ == "__main__":
    main()
