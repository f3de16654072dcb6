import json
import random
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from arena import Arena, ArenaError, read_votes
from arena.admin import erasure, invitations
from arena.analysis.source import open_source
from arena.application.fields import SentResponse
from arena.application.texts import add_responses
from arena.files.voters import Invitee
from arena.store import settings, voters
from arena.store.frames import response_frame
from tests.pools import pool, sql, stored_bytes

VOTE = {"id": "1", "model_a": "ant", "model_b": "bee", "winner": "model_a"}
TEXTS = {"prompt": "Why is it so?", "response_a": "**Because.**", "response_b": "It just is."}


@pytest.fixture
def opened(folder):
    """Opens the arena with these settings. Each has its own caches, as another process would."""
    arenas = []

    def arena(config=""):
        (folder.path / "arena.toml").write_text(config)
        arenas.append(Arena(folder.path))
        return arenas[-1]

    yield arena
    for one in arenas:
        one.close()


def refusal(arena, **fields):
    with pytest.raises(ArenaError) as raised:
        arena.record_vote(**VOTE | fields)
    return raised.value


def test_an_id_stores_one_vote_however_it_is_sent_again(opened):
    first, second = opened(), opened()
    with ThreadPoolExecutor(8) as threads:
        new = [*threads.map(lambda one: one.record_vote(**VOTE, **TEXTS), [first, second] * 4)]
    assert sorted(new) == [False] * 7 + [True]
    assert opened().record_vote(**VOTE | {"id": 1, "blind": True}, **TEXTS) is False
    assert refusal(second, **TEXTS, winner="tie").code == "vote_id_taken"
    assert first.votes()["winner"].tolist() == ["model_a"]


def test_texts_are_stored_as_an_import_stores_them(opened, folder, tmp_path, monkeypatch):
    of_pool = {"response_a": "Answer 1 by number 0\n", "response_b": "Answer 1 by number 1"}
    rows = [
        {"prompt_id": "q7"} | TEXTS,
        {"prompt_id": "q7", "model_a": "cat"} | TEXTS,
        {"prompt_id": "q8"} | TEXTS | {"prompt": "Another\0 one, \ud83d?"},
        {"prompt_id": "p1", "prompt": "Question 1?"} | of_pool,
    ]
    responses = pool().assign(prompt_id=lambda frame: "p" + frame["prompt"].str[-2])
    arenas = opened(), opened()
    arenas[0].add_responses(responses)
    for number, row in enumerate(rows):
        arenas[number % 2].record_vote(**VOTE | row | {"id": number})
    stored = "SELECT status, text, length, bold FROM response ORDER BY 1, 2"
    recorded = arenas[0].battles(), sql(folder, stored), sql(folder, "SELECT count(*) FROM prompt")

    monkeypatch.delenv("ARENA_DATABASE_URL", raising=False)
    rows[2]["prompt"] = "Another\ufffd one, \ufffd?"
    table = pd.DataFrame([VOTE | row for row in rows]).rename(columns={"prompt": "prompt_text"})
    with Arena(tmp_path / "imported") as other:
        other.add_responses(responses)
        other.add_votes(table.drop(columns="id"))
        same = ["model_a", "prompt", "prompt_text", "response_a", "response_b", "length_a"]
        assert recorded[0][same].astype(str).equals(other.battles()[same].astype(str))
        assert recorded[1] == sql(other._folder, stored)
        assert recorded[2] == sql(other._folder, "SELECT count(*) FROM prompt")


def test_a_conversation_and_an_id_whose_text_comes_later(opened):
    first, second = opened(), opened()
    second.record_vote(**VOTE | {"id": 0, "prompt_id": "chat"})
    turns = {name: [text, "More."] for name, text in TEXTS.items()}
    first.record_vote(**VOTE | {"id": 1, "prompt_id": "chat"} | turns)
    second.record_vote(**VOTE | turns | {"id": 2, "prompt_id": "chat", "prompt": None})
    last = first.battles().iloc[-2:]
    assert [json.loads(text) for text in last["prompt_text"]] == [turns["prompt"]] * 2
    assert last["item"].nunique() == 1


def test_any_mix_of_ids_and_texts_is_refused_or_comes_back_as_it_was_sent(opened):
    arenas, rng, sent = (opened(), opened()), random.Random(0), []
    arenas[0].add_responses(pool(prompts=2).assign(prompt_id=list("aaabbb")))
    for number in range(80):
        turns = rng.choice([1, 1, 2])
        prompt = rng.choice([None, "a", "c", "Question 0?", "Other?"])
        response = rng.choice([None, "Answer 0 by number 0", "Else."])
        texts = {"prompt": prompt, "response_a": response, "response_b": response}
        fields = {n: text and ([text] * turns if turns > 1 else text) for n, text in texts.items()}
        fields |= {"id": number, "prompt_id": rng.choice([None, None, "a", "c", "d"])}
        try:
            rng.choice(arenas).record_vote(**VOTE | fields)
        except ArenaError as error:
            code = error.code
        else:
            sent.append(fields)
            continue
        assert (code, prompt) == ("prompt_needed", None)
    for fields, row in zip(sent, arenas[0].battles().to_dict("records"), strict=True):
        for name, column in (("response_a", "response_a"), ("prompt", "prompt_text")):
            if fields["response_a"] and (text := fields[name]):
                assert row[column] == (text if isinstance(text, str) else json.dumps(text))


def test_only_people_s_blind_votes_are_ranked_and_an_export_keeps_the_marks(opened, folder, run):
    arena = opened('aliases = { "Ant" = "ant" }')
    arena.record_vote(**VOTE | {"model_a": "Ant"}, voter="ann", attributes={"topic": "law"})
    arena.record_vote(**VOTE | {"id": 2}, voter="ann", blind=False)
    arena.record_vote(**VOTE | {"id": 3}, llm_judge="oracle")
    votes = arena.votes()
    assert votes[["model_a", "topic", "anony"]].to_numpy().tolist() == [["ant", "law", "true"]]
    assert votes.attrs["left_out"] == {"not blind": 1, "by an LLM judge": 1}
    assert len(arena.votes(judges="oracle")) == 1
    arena.record_vote(**VOTE | {"id": 4}, voter="ann")
    assert run("exclude", "voter", "ann", "--reason", "test", "--dir", folder.path).code == 0
    assert arena.votes(judges="people").empty
    run("exclude", "voter", "ann", "--undo", "--dir", folder.path)
    assert run("exclude", "model", "Ant", "--reason", "test", "--dir", folder.path).code == 0
    run("export", "votes", file := folder.path / "votes.csv", "--dir", folder.path)
    assert read_votes(file).attrs["left_out"] == votes.attrs["left_out"]


def test_bad_votes_are_refused_and_store_nothing(opened, folder):
    arena = opened()
    arena.record_vote(**VOTE | {"id": 0})
    cases = [
        ({"winner": "left"}, "invalid_fields", "winner: Input should be 'model_a'"),
        ({"id": " "}, "invalid_fields", "id: give one line"),
        ({"model_b": "ant"}, "invalid_fields", "two models"),
        ({"blind": "no"}, "invalid_fields", "blind"),
        ({"llm_judge": "Human"}, "invalid_fields", "llm_judge"),
        ({"llm_judge": "oracle", "voter": "ann"}, "invalid_fields", "not both"),
        ({"attributes": {"llm_judge": "none"}}, "invalid_fields", "its own use"),
        ({"attributes": {"length_a": "long"}}, "invalid_fields", "its own use"),
        ({"attributes": {"judge_model": "oracle"}}, "invalid_fields", "in llm_judge"),
        ({"attributes": {"cost": float("nan")}}, "invalid_fields", "attributes.cost"),
        (TEXTS | {"response_b": None}, "invalid_fields", "both responses"),
        (TEXTS | {"prompt": None, "prompt_id": "new"}, "prompt_needed", "as prompt"),
        (TEXTS | {"model_a": "cat", "model_b": "Bee"}, "similar_model_names", "'bee'"),
        ({"strength": 2}, "ballot_mismatch", "no strength"),
        ({"comment": "Nice."}, "feedback_not_offered", "no comment"),
    ]
    for fields, code, words in cases:
        error = refusal(arena, **{"voter": None if "llm_judge" in fields else "bob"} | fields)
        assert (error.code, words in str(error)) == (code, True), error
    tables = "vote", "contestant", "voter", "prompt"
    assert [sql(folder, f"SELECT count(*) FROM {t}")[0][0] for t in tables] == [1, 2, 0, 0]
    assert arena.record_vote(**VOTE | TEXTS | {"model_a": "cat"})


def test_criteria_and_the_scale_hold(opened):
    arena = opened(
        'voting.scale = 5\ncriteria.facts.question = "Truer?"\ncriteria.tone.question = "Kinder?"'
    )
    both = {"facts": "model_b", "tone": "tie"}
    for winner, strength in (("model_a", 1), ({"facts": "tie"}, None), (both, {"facts": 3})):
        error = refusal(arena, winner=winner, strength=strength)
        assert "each of 'facts', 'tone', by name, with a strength from 1 to 2" in str(error)
    arena.record_vote(**VOTE | {"winner": both}, strength={"facts": 2})
    rows = arena.votes(metric="all")[["metric", "winner", "strength"]].fillna({"strength": 0})
    assert rows.to_numpy().tolist() == [["facts", "model_b", 2], ["tone", "tie", 0]]


def test_a_study_s_access_consent_quota_and_close_hold(opened, folder):
    invitations.invite(folder.db, [Invitee(name, {}, {}) for name in ("ann", "bob")])
    arena = opened(
        '[study]\naccess = "invitation"\nconsent = "Agree?"\nquota = 1\nclose_when_decided = true'
    )
    assert refusal(arena).code == "voter_needed"
    asked = refusal(arena, voter="ann", consent="an old one")
    assert (asked.code, asked.values["consent"]) == ("no_consent", "Agree?")
    agreed = {"consent": asked.values["version"]}
    assert refusal(arena, voter="eve", **agreed).code == "not_invited"
    assert arena.record_vote(**VOTE, voter="ann", **agreed)
    assert refusal(arena, id=2, voter="ann").code == "finished"
    assert arena.record_vote(**VOTE | {"id": 3}, llm_judge="oracle")
    source = open_source(folder.path)
    study = source.unselected().study
    source.close()
    assert (study.planned_votes, study.votes_left, study.open_access) == (2, 1, False)
    assert not len(study.prior_imports)

    with folder.db.write() as connection:
        settings.put(connection, settings.CLOSED, True)
    assert refusal(arena, id=4, voter="bob", **agreed).code == "closed"
    assert refusal(arena, id=4, llm_judge="oracle").code == "closed"
    assert arena.record_vote(**VOTE, voter="ann", **agreed) is False


def test_held_out_texts_and_addresses_stay_inside(opened, folder):
    arena = opened()
    attributes = {"held_out": True, "via": "proxy 203.0.113.9"}
    arena.record_vote(**VOTE, **TEXTS, voter="203.0.113.7", attributes=attributes)
    arena.record_vote(**VOTE | {"id": 2}, **TEXTS)
    assert "Why" not in arena.votes().to_csv() + arena.battles().to_csv()
    assert arena.battles(held_out=True)["prompt_text"].tolist() == [TEXTS["prompt"]] * 2
    assert not any(b"203.0.113" in content for content in stored_bytes(folder).values())


def test_forgetting_a_voter_erases_all_that_was_sent_and_a_retry_brings_none_back(opened, folder):
    arena = opened("feedback.comments = true")
    theirs = {name: f"zz-canary {name}" for name in ("id", "voter", "comment", *TEXTS)}
    theirs["attributes"] = {"note": "zz-canary"}
    arena.record_vote(**VOTE | theirs)
    arena.record_vote(**VOTE, **TEXTS, voter="bob")
    erasure.forget(folder, erasure.find(folder.db, theirs["voter"]), print)
    assert refusal(arena, **theirs).code == "vote_erased"
    assert not any(b"zz-canary" in content for content in stored_bytes(folder).values())
    arena.record_vote(**VOTE | TEXTS | {"id": 3, "prompt": theirs["prompt"]})
    assert arena.battles()["prompt_text"].tolist() == [TEXTS["prompt"], theirs["prompt"]]


def test_a_name_means_its_current_version_and_a_retry_stays_where_it_landed(opened, folder):
    def send_response(text):
        add_responses(folder, [SentResponse(prompt="Other?", model="ant", response=text)])

    arena = opened()
    arena.generate(["Why?"], models={"ant": lambda p, a: "One", "bee": lambda p, a: "Two"})
    arena.record_vote(**VOTE)
    send_response("Early")
    opened().generate(["Why?"], models={"ant": lambda p, a: "Three"})
    assert arena.record_vote(**VOTE) is False
    for number, name in enumerate(["ant", "ant (v1)", "ant (v2)"], 2):
        arena.record_vote(**VOTE | {"id": number, "model_a": name})
    assert arena.votes()["model_a"].tolist() == ["ant", "ant (v2)", "ant", "ant (v2)"]
    assert refusal(arena, id=9, model_b="ant (v2)").code == "same_model"
    send_response("Early")
    send_response("Late")
    sent = response_frame(folder.db).query("prompt == 'Other?'")
    assert sent[["response", "model"]].values.tolist() == [["Early", "ant"], ["Late", "ant (v2)"]]


def test_a_model_that_was_never_seen_is_said_to_be_new(opened, caplog):
    arena = opened("[models.ant]\n[models.bee]")
    for number, name in enumerate(["ant", "antt", "antt"]):
        assert arena.record_vote(**VOTE | {"id": number, "model_a": name})
    assert caplog.messages == ["The model 'antt' is new to this arena. Did you mean 'ant'?"]


def test_a_vote_that_was_not_blind_fills_no_quota(opened, folder):
    arena = opened("[study]\nquota = 2")
    for number, blind in enumerate([False, True, False, False, True]):
        assert arena.record_vote(**VOTE | {"id": number}, voter="ann", blind=blind)
        if number == 2:
            with folder.db.write() as connection:
                voters.clear_vote_counts(connection)
    assert refusal(arena, id=9, voter="ann").code == "finished"


@pytest.mark.parametrize("name", ["big", "big-v2"])
def test_an_applications_judge_cannot_pass_for_the_arenas_own(opened, name):
    arena = opened('[judges.big]\nbase_url = "http://127.0.0.1:1/v1"')
    assert refusal(arena, llm_judge=name).code == "judge_name_taken"
