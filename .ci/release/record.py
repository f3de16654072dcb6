"""Record what users get from the arenas in the current folder: python record.py ROUTE...

Runs once under a release and once under today's code, each with its own test helpers, so it keeps
to the public surface. It writes ``record.json``. An entry whose name begins "holds:" must be true.
"""

import asyncio
import csv
import dataclasses
import io
import json
import runpy
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx
import pandas as pd
import pyarrow.parquet as pq
from commands import run

import ratings
from arena import Arena, read_votes
from benchmarks.clients import Voter
from tests.processes import Server

Entries = Iterator[tuple[str, Any]]

SURFACE = Path(__file__).resolve().parents[2] / "tests" / "surface.py"
EXPORTS = (
    *("votes", "votes --held-out", "votes --layout fastchat", "responses", "responses --held-out"),
    *("preferences", "preferences --layout chat --llm-judges", "voters", "comments", "approvals"),
)
SUFFIXES = ("csv", "json", "jsonl", "xlsx", "parquet")
ANALYSES = (
    *("rank", "rank --style", "rank --method elo", "rank --judges owl", "rank --reweight"),
    *("rank --where category=code", "rank --ties drop --position --anchor ant=1000"),
    *("groups", "groups --by role", "audit"),
)
OPERATOR_PAGES = [f"/operator?view={view}" for view in ("voters", "battles", "aside")]
DOWNLOADS = ("votes", "voters", "comments", "responses")


def plain(value: Any) -> Any:
    """A result in JSON's types. A table is ``columns``, in order, and ``rows``."""
    if isinstance(value, pd.DataFrame):
        frame = value.reset_index(drop=not any(value.index.names))
        rows = frame.to_json(orient="records", date_format="iso", double_precision=15)
        return {"columns": list(map(str, frame.columns)), "rows": json.loads(rows)}
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {str(key): plain(one) for key, one in value.items() if str(key)[:1] != "_"}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    return value.item() if hasattr(value, "item") else value


def read_csv(text: str) -> Any:
    """Every cell as it is written."""
    return plain(pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False))


def read_numbers(text: str) -> Any:
    return plain(pd.read_csv(io.StringIO(text)))


def read(name: str | Path) -> Any:
    path = Path(name)
    match path.suffix:
        case ".csv":
            return read_csv(path.read_text())
        case ".json":
            return json.loads(path.read_text())
        case ".jsonl":
            return list(map(json.loads, path.read_text().splitlines()))
        case ".xlsx":
            sheets = pd.read_excel(path, sheet_name=None)
            return plain(sheets) | {"first sheet": next(iter(sheets))}
        case ".parquet":
            return plain(pd.read_parquet(path)) | {
                "notes": json.loads(pq.read_metadata(path).metadata[b"notes"])
            }
    return path.stat().st_size > 0


def exports() -> Entries:
    for number, what in enumerate(EXPORTS):
        for suffix in SUFFIXES:
            file = f"export-{number}.{suffix}"
            run(f"export {what} {file} --dir {'paid' if what == 'approvals' else 'team'}")
            yield f"export {what} .{suffix}", read(file)
    yield "invite", read_csv(run("invite --dir team"))
    yield "exclude", list(csv.reader(run("exclude --dir team").splitlines(), delimiter="\t"))


def analyses() -> Entries:
    for line in ANALYSES:
        yield line, json.loads(run(f"{line} team --format json"))
    for suffix in ("xlsx", "parquet", "md", "tex", "txt"):
        run(f"rank team -o board.{suffix}")
        yield f"rank .{suffix}", read(f"board.{suffix}")
    for line in ("rank", "groups --by role", "audit"):
        yield f"{line} .csv", read_numbers(run(f"{line} team --format csv"))


def report() -> Entries:
    run("report team -o report.html --bundle bundle")
    yield "bundle files", {path.name: True for path in Path("bundle").iterdir()}
    yield "bundle votes", read("bundle/votes.csv")
    # Only the report tells of the plan. If it is reworded, accept the new words beside these.
    page = Path("report.html").read_text()
    yield "holds: the frozen plan is kept to", "keeps to its settings" in page


def python_data() -> Entries:
    with Arena("team") as team:
        votes = team.votes()
        yield "Arena.votes", plain(votes)
        yield "Arena.votes left out", sorted(votes.attrs["left_out"].values())
        yield "Arena.operator_secret", team.operator_secret()
    for file in ("votes.jsonl", "so-far.csv"):
        yield f"read_votes {file}", plain(read_votes(file))


def python_results() -> Entries:
    with Arena("team") as team:
        yield "Arena.leaderboard", plain(team.leaderboard())
        yield "Arena.leaderboard elo", plain(team.leaderboard(method="elo"))
    votes = read_votes("votes.jsonl")
    for analyse in (ratings.bradley_terry, ratings.elo, ratings.find_groups, ratings.audit):
        yield f"ratings.{analyse.__name__}", plain(analyse(votes, n_resamples=100))
    yield "ratings.compare_groups", plain(ratings.compare_groups(votes, "role", n_resamples=100))


def forecasts() -> Entries:
    votes = read_votes("votes.jsonl")
    yield "plan", json.loads(run("plan team --format json"))
    yield "ratings.verdict", plain(ratings.verdict(votes))
    yield "ratings.plan", plain(ratings.plan(votes))


def backup() -> Entries:
    Path("restored").mkdir()
    run("export database restored/arena.db --dir team")
    shutil.copy("team/arena.toml", "restored")
    with Arena("restored") as restored:
        yield "export database", plain(restored.votes())


def get(url: str, path: str, cookie: str = "") -> httpx.Response:
    """A page that is still being worked out is asked for again."""
    for _ in range(120):
        answer = httpx.get(url + path[1:], headers={"Cookie": cookie}, timeout=60, trust_env=False)
        if answer.status_code not in (202, 503):
            break
        time.sleep(0.5)
    return answer


def outcome(answer: httpx.Response) -> str:
    return f"{answer.status_code} {answer.headers.get('location', '')}".strip()


def pages(url: str, kept: dict, routes: list[str]) -> Entries:
    for route in (*routes, *OPERATOR_PAGES):
        for who in ("operator", "stranger"):
            yield f"{route} as {who}", outcome(get(url, route, kept["cookies"][who]))
    for name in DOWNLOADS:
        file = get(url, f"/operator?download={name}.csv", kept["cookies"]["operator"])
        yield f"download {name}", read_csv(file.raise_for_status().text)


def served_boards(url: str, kept: dict) -> Entries:
    for path in ("/leaderboard.json", "/leaderboard.json?method=elo", "/leaderboard.csv"):
        answer = get(url, path, kept["cookies"]["stranger"]).raise_for_status()
        yield path, read_numbers(answer.text) if path.endswith(".csv") else answer.json()


def cookies_and_links(url: str, name: str, kept: dict) -> Entries:
    for who, cookie in kept["cookies"].items():
        yield f"{name}: cookie, {who}", outcome(get(url, "/", cookie))
    for which, link in kept["links"].items():
        answer = get(url, link)
        cookie = "; ".join(map("=".join, answer.cookies.items()))
        then = get(url, link.partition("?")[0], cookie)
        # The operator's cookie is dated, so it differs each time.
        same = cookie in kept["cookies"].values() and "secret" not in which
        entry = {"gives": outcome(answer), "then": outcome(then), "same cookie": same}
        yield f"{name}: link, {which}", entry


async def vote_on_open_pair(url: str, cookie: str) -> str:
    voter = Voter(url)
    voter.cookie = cookie
    await voter.deal()
    shown = voter.token
    await voter.vote("tie")
    voter.close()
    return shown


def open_pairs(url: str, name: str, kept: dict) -> Entries:
    for who, token in kept["open_pairs"].items():
        shown = asyncio.run(vote_on_open_pair(url, kept["cookies"][who]))
        yield f"holds: in {name}, the open pair of {who} comes back", shown == token
    with Arena(f"served-{name}") as arena:
        votes = arena.votes()[["model_a", "model_b", "winner", "voter"]]
        yield f"{name}: votes afterwards", plain(votes)


def serve(name: str) -> Server:
    """Serve a copy, without ``[feedback]``, because the helpers' voter sends no reasons."""
    settings = shutil.copytree(name, Path(f"served-{name}")) / "arena.toml"
    settings.write_text(settings.read_text().partition("[feedback]")[0])
    return Server("serve", settings.parent)


def main(routes: list[str]) -> None:
    kept = json.loads(Path("kept.json").read_text())
    data: dict[str, Any] = {}
    with serve("team") as team, serve("paid") as paid:
        results = dict(served_boards(team.url, kept["team"]))
        data.update(pages(team.url, kept["team"], routes))
        for name, server in (("team", team), ("paid", paid)):
            data.update(cookies_and_links(server.url, name, kept[name]))
            data.update(open_pairs(server.url, name, kept[name]))
    data.update([*exports(), *report(), *python_data(), *backup()])
    results.update([*analyses(), *python_results()])
    results["bundle ranking"] = read_numbers(Path("bundle/ranking.csv").read_text())
    record = {
        "data": data,
        "results": results,
        "forecasts": dict(forecasts()),
        "surface": runpy.run_path(str(SURFACE))["surface"](),
    }
    Path("record.json").write_text(json.dumps(record))


if __name__ == "__main__":
    main(sys.argv[1:])
