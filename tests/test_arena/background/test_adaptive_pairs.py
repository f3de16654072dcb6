import threading
import time
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

import ratings
from arena import Arena, read_votes
from arena.analysis.anonymity import attributes
from arena.analysis.arena_votes import ArenaVotes
from arena.background import adaptive_pairs
from arena.background.adaptive_pairs import PairUpdater
from arena.config import Config
from arena.domain import Answer
from arena.store import settings
from arena.voting.live.matchmaking import LiveMatchmaker
from arena.voting.pool import PoolVoting
from tests.imports import import_responses, import_votes
from tests.pools import pool, sql, stocked

MODELS = ("ant", "bee", "cat", "dog")
CLOSE_RACE = {("ant", "bee"): (52, 48), ("ant", "cat"): (85, 15), ("bee", "dog"): (90, 10)}
CLEAR_WIN = {("ant", model): (170, 30) for model in MODELS[1:]}
BEST, CLOSING = {"goal": "best"}, {"close_when_decided": True}
DRAWN = """select a.name, b.name, policy, probability from battle
    join contestant a on a.id = contestant_a_id join contestant b on b.id = contestant_b_id
    where policy is not null order by battle.id"""


def votes(records):
    rows = [
        (*pair, winner, count)
        for pair, counts in records.items()
        for winner, count in zip(("model_a", "model_b"), counts, strict=True)
    ]
    return pd.DataFrame(rows, columns=["model_a", "model_b", "winner", "count"])


def steered(folder, records=CLOSE_RACE, models=MODELS, **config):
    folder = stocked(folder, pool(models, prompts=1), **config)
    import_votes(folder.db, votes(records))
    refresh(folder)
    return folder


def refresh(folder):
    PairUpdater(ArenaVotes(folder)).refresh()


def drawn(folder):
    return [(frozenset((a, b)), policy, chance) for a, b, policy, chance in sql(folder, DRAWN)]


def suggested(records, models=MODELS):
    pairs = ratings.suggest_pairs(votes(records), models=list(models), goal="best")
    return {frozenset((a, b)): p for a, b, p in pairs[["model_a", "model_b", "probability"]].values}


def vote_on_all(folder):
    voting = PoolVoting(folder, np.random.default_rng(0))
    while token := voting.show("v").token:
        voting.vote("v", token, Answer("tie"))


def stored(folder, read):
    with folder.db.read() as connection:
        return read(connection)


def closed(folder):
    return stored(folder, lambda connection: settings.get(connection, settings.CLOSED))


def eventually(check):
    deadline = time.monotonic() + 60
    while not check():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_battle_stores_its_chance_among_the_pairs_left_to_the_voter(folder):
    vote_on_all(folder := steered(folder, study=BEST))
    left = suggested(CLOSE_RACE)
    for pair, policy, chance in drawn(folder):
        assert (policy, chance) == ("best", pytest.approx(left[pair] / sum(left.values())))
        del left[pair]
    assert not left


def test_live_pairs_come_up_as_often_as_their_stored_chances_say(folder):
    models = {name: {"base_url": "http://127.0.0.1:1/v1"} for name in MODELS}  # never called
    folder = replace(folder, config=Config.model_validate({"models": models, "study": BEST}))
    import_votes(folder.db, votes(CLOSE_RACE))
    with folder.db.write() as connection:
        matchmaker = LiveMatchmaker(connection, folder.config, np.random.default_rng(0))
        assert matchmaker.choose(connection, 1).policy == "even"
    refresh(folder)
    with folder.db.read() as connection:
        draws = [matchmaker.choose(connection, 1) for _ in range(300)]
    pairs = [
        frozenset(matchmaker.contestants[i].name for i in draw.contestant_ids) for draw in draws
    ]
    expected = suggested(CLOSE_RACE)
    assert [draw.probability for draw in draws] == pytest.approx([expected[p] for p in pairs])
    assert all(abs(Counter(pairs)[pair] / 300 - p) < 0.08 for pair, p in expected.items())


@pytest.mark.parametrize("goal", ["ranking", "best"])
def test_a_new_model_is_dealt_at_once_and_then_favoured(folder, goal):
    folder = steered(folder, study={"goal": goal})
    import_responses(folder.db, pool([*MODELS, "eel"], prompts=1))
    PoolVoting(folder).show("v")
    assert drawn(folder)[0][1] == "even"
    refresh(folder)
    chances = np.array(stored(folder, settings.pair_targets).chances)
    assert chances[-1].sum() > 0.5
    assert chances[~np.eye(5, dtype=bool)].min() > 0


def test_merged_models_share_their_chances_and_retired_ones_get_none(folder):
    folder = stocked(folder, pool([*MODELS, "ant-2"], prompts=1), aliases={"ant-2": "ant"})
    import_votes(folder.db, votes(CLOSE_RACE))
    with folder.db.write() as connection:
        connection.exec_driver_sql("update contestant set retired = true where name = 'dog'")
    refresh(folder)
    names, found = (
        dict(sql(folder, "select id, name from contestant")),
        stored(folder, settings.pair_targets),
    )
    labels = [names[number] for number in found.contestant_ids]
    chances = pd.DataFrame(found.chances, labels, labels)
    assert "dog" not in labels
    assert chances["ant"]["ant-2"] == 0
    assert chances["ant"]["bee"] == chances["ant-2"]["bee"] > 0
    assert chances.to_numpy().sum() == pytest.approx(2)


@pytest.mark.parametrize("mark", [{"simulated": True}, {"llm_judge": "oracle"}])
def test_only_people_steer_or_close_a_study(folder, mark):
    folder = stocked(folder, pool(MODELS), study=CLOSING, ranking={"judges": "all"})
    import_votes(folder.db, votes(CLEAR_WIN).assign(**mark))
    refresh(folder)
    assert (stored(folder, settings.pair_targets), closed(folder)) == (None, None)


@pytest.mark.parametrize(
    ("records", "models", "study"),
    [(CLOSE_RACE, MODELS, CLOSING), (CLEAR_WIN, MODELS, {}), (CLEAR_WIN, [*MODELS, "e"], CLOSING)],
    ids=["undecided", "not asked to close", "a model has no vote"],
)
def test_an_arena_stays_open(folder, records, models, study):
    assert closed(steered(folder, records, models, study=study)) is None


def test_the_first_voter_cannot_close_an_arena(folder):
    folder = stocked(folder, pool(MODELS), study=CLOSING)
    import_votes(folder.db, votes(CLEAR_WIN).assign(voter="keen"))
    refresh(folder)
    assert closed(folder) is None


def test_a_decided_arena_closes_once_and_reopens_when_the_key_is_off(folder):
    closing = steered(folder, CLEAR_WIN, study=CLOSING, ranking={"method": "elo", "resamples": 0})
    record = closed(folder)
    assert (record["state"], record["best"], record["votes"]) == ("decided", "ant", 600)
    import_votes(folder.db, votes(CLOSE_RACE))
    refresh(closing)
    with PairUpdater(ArenaVotes(closing)).running():
        assert closed(folder) == record
    with PairUpdater(ArenaVotes(folder)).running():
        assert closed(folder) is None


def test_votes_go_on_during_a_refit_and_a_failed_one_is_tried_again(folder, monkeypatch, caplog):
    folder = stocked(folder, pool(MODELS, prompts=1))
    import_votes(folder.db, votes(CLOSE_RACE))
    began, voted, real = threading.Event(), threading.Event(), ratings.suggest_pairs

    def slow_then_broken(*_, **__):
        monkeypatch.setattr(ratings, "suggest_pairs", real)
        began.set()
        voted.wait(60)
        raise MemoryError("no room")

    monkeypatch.setattr(ratings, "suggest_pairs", slow_then_broken)
    monkeypatch.setattr(adaptive_pairs, "rest_seconds", lambda _: 0.01)
    with PairUpdater(ArenaVotes(folder)).running():
        assert began.wait(60)
        vote_on_all(folder)
        voted.set()
        eventually(lambda: stored(folder, settings.pair_targets))
    assert [policy for _, policy, _ in drawn(folder)] == ["even"] * 6
    assert "no room" in caplog.text


@pytest.mark.parametrize("worked", [0.001, 0.5, 20])
def test_steering_works_a_tenth_of_the_time_at_most(worked):
    assert worked / (worked + adaptive_pairs.rest_seconds(worked)) <= 0.1


def test_unchanged_votes_are_not_fitted_again_by_any_process(folder, monkeypatch):
    folder = steered(folder)
    before = stored(folder, settings.pair_targets)
    monkeypatch.delattr(ratings, "suggest_pairs")
    refresh(folder)
    assert stored(folder, settings.pair_targets) == before


def test_the_site_of_a_program_steers_for_as_long_as_it_runs(folder):
    import_votes(stocked(folder, pool(MODELS)).db, votes(CLOSE_RACE))
    with Arena(folder.path) as arena, TestClient(arena.app()):
        eventually(lambda: stored(folder, settings.pair_targets))
    assert "steering" not in [thread.name for thread in threading.enumerate()]


def test_draws_are_exported_and_are_neither_filters_nor_groups(folder, run, tmp_path):
    vote_on_all(folder := steered(folder))
    run("export", "votes", tmp_path / "out.csv", "--dir", folder.path)
    frame = read_votes(tmp_path / "out.csv")
    own = frame.dropna(subset="draw_policy")
    assert list(own.draw_policy) == ["ranking"] * 6
    assert list(own.draw_probability) == pytest.approx([chance for *_, chance in drawn(folder)])
    screened = ratings.find_groups(frame, n_resamples=100).attributes.index
    assert not {"draw_policy", "draw_probability"} & {*attributes(frame), *screened}
