"""Fill two arenas as their operators and voters would, in the current folder.

Runs under a release, with that release's own test helpers. ``team`` is open to all and has some
of everything; ``paid`` is a Prolific study. ``kept.json`` holds the cookies, links and secrets
that people have afterwards.
"""

import asyncio
import csv
import io
import itertools
import json
import random
import re
from pathlib import Path

import httpx
from commands import run

from arena import Arena
from benchmarks.clients import Voter
from tests.fake_endpoint import FakeEndpoint, says
from tests.processes import Server

MODELS = ("ant", "bee", "cat", "dog", "eel")
ROLES = ("agent", "customer")
STYLE = ("length", "headers", "lists", "bold")
CHOICES = ("model_a", "model_b", "tie", "model_a", "both_bad", "model_b")

COMMON = """
[checks]
rate = 0.5
[checks.items.attention]
prompt = "To show that you are reading, press Tie."
responses = ["Please press Tie.", "Press the Tie button."]
press = "tie"
[survey.role]
choices = ["agent", "customer"]
[survey.age]
[feedback]
reasons = ["Clearer", "More accurate"]
comments = true
"""
TEAM = """
voting = {{ mode = "both", click_guard_seconds = 0, link_attributes = ["team"] }}
study = {{ consent = "We keep your votes.", instructions = "Pick the better one." }}
ranking = {{ resamples = 100, margin = 25.0 }}
population = {{ role = {{ agent = 0.3, customer = 0.7 }} }}
aliases = {{ "bee-old" = "bee" }}
models.ant = {{ base_url = "{url}", price = {{ input = 1, output = 2 }} }}
models.bee = {{ base_url = "{url}", system = "Be brief.", params = {{ temperature = 0.5 }} }}
"""
PAID = """
voting = { click_guard_seconds = 0 }
study = { access = "prolific", consent = "We keep your votes.", quota = 3 }
prolific = { completion_code = "C0FFEE" }
"""


def write_rows(name: str, rows: list[dict]) -> None:
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


def read_rows(text: str) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(text)))


def response(model: str, prompt: int) -> str:
    words = 3 + (7 * prompt + 5 * MODELS.index(model)) % 23
    return "**Très bien.** " * (words % 3) + "So, " * words + "\n- one\n- two" * (words % 2)


def imported_vote(rng: random.Random, voter: int) -> dict:
    (a, b), prompt = rng.sample(MODELS, 2), rng.randrange(12)
    lead = MODELS.index(b) - MODELS.index(a) + rng.gauss(0, 3)
    return {
        "model_a": "bee-old" if a == "bee" and voter < 3 else a,
        "model_b": b,
        "winner": "tie" if abs(lead) < 0.4 else "model_a" if lead > 0 else "model_b",
        "voter": f"v{voter}",
        "role": ROLES[voter % 2],
        "prompt": f"Question {prompt}?",
        "response_a": response(a, prompt),
        "response_b": response(b, prompt),
    } | {f"{count}_{side}": rng.randint(1, 40) for count in STYLE for side in "ab"}


def import_files() -> None:
    rng = random.Random(0)
    pool = [
        {
            "prompt": f"Question {prompt}?",
            "model": model,
            "response": response(model, prompt),
            "category": ("code", "chat")[prompt % 2],
            "held_out": prompt == 0,
        }
        for prompt, model in itertools.product(range(12), MODELS)
    ]
    write_rows("responses.jsonl", pool)
    write_rows("votes.jsonl", [imported_vote(rng, n % 24) for n in range(480)])
    write_rows("mistake.jsonl", [imported_vote(rng, 30) for _ in range(10)])
    write_rows("judge.jsonl", [imported_vote(rng, 40) for _ in range(60)])
    run("import responses.jsonl --dir paid")
    run("import responses.jsonl --dir team")
    run("import votes.jsonl mistake.jsonl --dir team")
    run("import judge.jsonl --llm-judge owl --dir team")
    # Before the voting, or a pair that is left open could be one of this prompt's.
    run("exclude prompt 'Question 11?' --reason ambiguous --dir team")


def cookie_header(browser: httpx.Client) -> str:
    return "; ".join(f"{name}={value}" for name, value in browser.cookies.items())


async def arrive(url: str, link: str, number: int) -> Voter:
    """Follow a link, consent, answer the survey and see a first pair."""
    with httpx.Client(base_url=url, follow_redirects=True, timeout=60, trust_env=False) as browser:
        form = browser.get(link)
        agree = re.search(r'name="agree" value="(.*?)"', form.text)[1]
        browser.post(form.url, data={"agree": agree}).raise_for_status()
        answers = {"role": ROLES[number % 2], "age": 30 + number}
        browser.post("/welcome", data=answers).raise_for_status()
        voter = Voter(url)
        voter.cookie = cookie_header(browser)
    await voter.deal()
    return voter


async def click(voter: Voter, button: str, expected: str, reasons=(), comment="") -> None:
    note = json.dumps({"reasons": list(reasons), "comment": comment})
    voter.token, _, status, *_ = await voter.event(button, voter.token, note)
    assert expected in status, status


async def vote_in_pool(voter: Voter) -> None:
    """The attention check comes among the first two. Some voters pass it and some fail."""
    for choice in random.Random(voter.cookie).sample(CHOICES, 4):
        await click(voter, choice, "Vote saved")
    await click(voter, "model_a", "Vote saved", ["Clearer"], 'Plain, "short" and naïve.')


async def vote_live(voter: Voter, choice: str) -> None:
    events = json.loads(await voter.request("/config"))["dependencies"]
    (send,) = (event["id"] for event in events if event["api_name"] == "live_send")
    pair, voter.token = voter.token, ""
    await voter.chat(send, "What is a live battle?")
    await voter.chat(send, "And a second turn?")
    await click(voter, f"live_{choice}", "Vote saved", ["More accurate"], "Said live.")
    voter.token = pair


async def fill_team(url: str) -> dict:
    write_rows("people.jsonl", [{"name": name} for name in ("ada", "bo", "cy", "di", "ed")])
    invited = read_rows(run("invite people.jsonl --dir team"))
    used, unused, revoked, renewed, forgotten = ("/?" + r["link"].split("?")[1] for r in invited)
    entrances = [used, revoked, renewed, forgotten, *["/?team=sales"] * 6]
    voters = [await arrive(url, link, number) for number, link in enumerate(entrances)]
    for voter in voters:
        await vote_in_pool(voter)
    for voter, choice in zip(voters[4:], CHOICES, strict=True):
        await vote_live(voter, choice)
    ada, cy, di, ed, stranger, *_ = voters
    mistake = ada.token
    await click(ada, "model_a", "Vote saved")
    ada.token = mistake
    await click(ada, "undo", "ndone")
    await click(ada, "model_b", "Vote saved")
    await click(stranger, "skip", "")
    await click(stranger, "report", "", comment="Both are cut off.")

    run("invite --revoke cy --dir team")
    (again,) = read_rows(run("invite --renew di --dir team"))
    run("forget ed --yes --dir team")
    with Arena("team") as team:
        secret = team.operator_secret()
    with httpx.Client(base_url=url, timeout=60, trust_env=False) as browser:
        browser.post("/operator", data={"secret": secret})
    people = {"invited": ada, "revoked": cy, "renewed": di, "forgotten": ed, "stranger": stranger}
    return {
        "cookies": {name: voter.cookie for name, voter in people.items()}
        | {"operator": cookie_header(browser)},
        "links": {
            "used": used,
            "unused": unused,
            "revoked": revoked,
            "replaced": renewed,
            "renewed": "/?" + again["link"].split("?")[1],
            "forgotten": forgotten,
            "secret": f"/operator?secret={secret}",
            "wrong secret": "/operator?secret=wrong",
        },
        "open_pairs": {"invited": ada.token, "stranger": stranger.token},
    }


async def fill_paid(url: str) -> dict:
    links = [f"/?PROLIFIC_PID={number:024d}&STUDY_ID=s&SESSION_ID=s{number}" for number in (1, 2)]
    finished, halfway = [await arrive(url, link, 0) for link in links]
    for voter, clicks in ((finished, 4), (halfway, 1)):
        for _ in range(clicks):
            await click(voter, "tie", "Vote saved")
    return {
        "cookies": {"finished": finished.cookie, "halfway": halfway.cookie},
        "links": dict(zip(("finished", "halfway"), links, strict=True)),
        "open_pairs": {"halfway": halfway.token},
    }


def exclude_and_freeze() -> None:
    run("export votes so-far.csv --dir team")
    battle = read_rows(Path("so-far.csv").read_text())[5]["battle_id"]
    for what in ("voter v1", f"battle {battle}", "source mistake.jsonl"):
        run(f"exclude {what} --reason 'not to be trusted' --dir team")
    run("exclude model eel --reason 'by mistake' --dir team")
    run("exclude model eel --undo --dir team")
    run("plan team --freeze")


def main() -> None:
    with FakeEndpoint() as endpoint:
        endpoint.script("ant", says("A **live** answer."))
        endpoint.script("bee", says("Another answer, which is a little longer."))
        for name, settings in (("team", TEAM.format(url=endpoint.url)), ("paid", PAID)):
            run(f"init {name}")
            Path(name, "arena.toml").write_text(settings + COMMON)
        import_files()
        with Server("serve", "team") as team, Server("serve", "paid") as paid:
            kept = {
                "team": asyncio.run(fill_team(team.url)),
                "paid": asyncio.run(fill_paid(paid.url)),
            }
    exclude_and_freeze()
    Path("kept.json").write_text(json.dumps(kept))


if __name__ == "__main__":
    main()
