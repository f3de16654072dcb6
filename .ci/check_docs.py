"""Follow the manual as a user would: python .ci/check_docs.py [PAGE...]

Each page gets a temporary copy of ``data``. A README starts beside it, and a page of ``docs`` in
``data/examples``. Shell blocks run line by line, a page's Python blocks run as one program, TOML
blocks must load as ``arena.toml``, and links and quoted commands must exist. The README must list
every page, the reference every public name, and ``docs/commands.md`` must be up to date.

A comment, which readers do not see, changes what happens to the block after it:

    <!-- check: skip REASON -->   not run; its ``arena`` commands must still parse
    <!-- check: save FILE -->     written to that file, as the reader is told to
    <!-- check: visit PATH -->    its server is also asked for this page
    <!-- check: exit CODE -->     its ``arena`` commands must end with this code
    <!-- check: judge FILE -->    that file's endpoints become a judge that prefers the longer text
    <!-- check: run COMMANDS -->  no block: stands in for the reader's own files or voters
"""

import importlib
import multiprocessing
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import write_commands
from check_install import ROOT, free_port, status
from markdown_it import MarkdownIt
from markdown_it.token import Token
from write_commands import COMMANDS

from arena import cli
from arena.config import load_config

MARKER = re.compile(r"<!-- check: (skip|save|visit|exit|judge|run)\s+(\S.*?)\s*-->", re.DOTALL)
LANGUAGES = ("sh", "python", "toml", "csv", "text", "nginx", "ini")
SLOW_IMPORTS = ("arena.api", "arena.web.app", "arena.web.vote.pages", "matplotlib.figure")
SECONDS = 120
FORK = multiprocessing.get_context("fork")


class Snag(Exception):
    """What a reader of the page would run into."""


class Block(NamedTuple):
    line: int
    language: str
    text: str
    marker: str = ""
    argument: str = ""


def tokens(page: Path) -> list[Token]:
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def inline(page: Path) -> Iterator[Token]:
    return (child for token in tokens(page) for child in token.children or ())


def blocks(page: Path) -> Iterator[Block]:
    marker: tuple[str, ...] = ()
    for token in tokens(page):
        if token.type == "fence":
            yield Block(token.map[0] + 1, token.info, token.content, *marker)
        elif marker:
            raise Snag(f"No block follows the comment 'check: {' '.join(marker)}'.")
        marker = ()
        if token.type == "html_block" and "check:" in token.content:
            if not (found := MARKER.fullmatch(token.content.strip())):
                raise Snag(f"Not understood: {token.content}")
            if found[1] == "run":
                yield Block(token.map[0] + 1, "sh", found[2])
            else:
                marker = found.groups()


def anchors(page: Path) -> set[str]:
    """As GitHub makes them from headings."""
    parsed = tokens(page)
    headings = [parsed[n + 1].content for n, t in enumerate(parsed) if t.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}


def broken_references(page: Path) -> Iterator[str]:
    for token in inline(page):
        if token.type in ("link_open", "image"):
            link = urlsplit(token.attrs.get("href") or token.attrs["src"])
            target = page.parent / unquote(link.path) if link.path else page
            if not link.scheme and (
                not target.exists() or (link.fragment and link.fragment not in anchors(target))
            ):
                yield f"The link to {link.geturl()} leads nowhere."
        elif token.type == "code_inline":
            if (name := re.match(r"arena ([a-z]+)", token.content)) and not (
                set(re.findall(r" (--?[a-z][\w-]*)", token.content)) <= flags(name[1])
            ):
                yield f"`{token.content}` has an unknown flag."
            require_modules(token.content)


def flags(name: str) -> set[str]:
    if name not in COMMANDS:
        raise Snag(f"There is no command `arena {name}`.")
    return {"--help", *(f for p in COMMANDS[name].params for f in (*p.opts, *p.secondary_opts))}


def require_modules(text: str) -> None:
    for name in re.findall(r"-m ((?:benchmarks|tests)[.\w]+)", text):
        if not (ROOT / f"{name.replace('.', '/')}.py").is_file():
            raise Snag(f"There is no module {name}.")


def commands(script: str) -> Iterator[str]:
    for line in script.replace("\\\n", " ").splitlines():
        yield from filter(None, map(str.strip, re.sub(r"(^|\s)#.*", "", line).split(" && ")))


def arena_call(command: str) -> re.Match[str] | None:
    pattern = r"(?:(?P<feed>.+) \| )?(?:\S*/)?arena (?P<words>.+?)(?: > (?P<output>\S+))?"
    return re.fullmatch(pattern, command)


def parse_only(script: str) -> None:
    require_modules(script)
    for call in filter(None, map(arena_call, commands(script))):
        name, *words = shlex.split(call["words"])
        flags(name)
        try:
            COMMANDS[name].make_context(name, words)
        except Exception as error:  # typer does not export its usage errors
            raise Snag(f"{call[0]}: {error}") from None


def forked(
    job: Callable[[], object],
    meanwhile: Callable[[multiprocessing.Process], None] | None = None,
    feed: str | None = None,
    output: str | None = None,
    code: int = 0,
) -> None:
    """Run a job in a process of its own, which need not import everything again."""
    with tempfile.TemporaryFile("w+") as log:

        def child() -> None:
            os.dup2(os.open(output, os.O_WRONLY | os.O_CREAT) if output else log.fileno(), 1)
            os.dup2(log.fileno(), 2)
            if feed:
                sys.stdin = subprocess.Popen(
                    feed, shell=True, stdout=subprocess.PIPE, text=True
                ).stdout
            job()

        process = FORK.Process(target=child)
        process.start()
        try:
            if meanwhile:
                meanwhile(process)
            process.join(SECONDS)
            if process.exitcode != code:
                raise Snag(f"It ended with {process.exitcode}.")
        except Snag as snag:
            log.seek(0)
            raise Snag(f"{snag}\n{log.read()}") from None
        finally:
            process.kill()


def serve(words: list[str], visit: str) -> None:
    """On a free port of the loopback, whatever the page says."""
    port = free_port()
    where = ["--port", str(port), *(["--host", "127.0.0.1"] if words[0] != "demo" else [])]

    def browse(server: multiprocessing.Process) -> None:
        deadline = time.monotonic() + SECONDS
        while status(port, "/health") != 200:
            if not server.is_alive() or time.monotonic() > deadline:
                raise Snag("It never served.")
            time.sleep(0.1)
        for path in filter(None, ("/", "/leaderboard", visit)):
            answer = status(port, path) or 500
            if answer >= 400 and (answer != 403 or path == visit):  # a study turns strangers away
                raise Snag(f"It answered {path} with {answer}.")
        os.kill(server.pid, signal.SIGINT)

    forked(lambda: cli.main([*words, *where]), browse)


@contextmanager
def scripted_judge(config: Path) -> Iterator[None]:
    """On a free port of the loopback, whatever the page says."""
    sys.path.append(str(ROOT))
    from tests.fake_endpoint import FakeEndpoint, says

    def verdict(body: dict[str, Any]) -> str:
        asked = body["messages"][-1]["content"]
        a, b = map(len, re.findall(r"BEGIN response (.*?)END response", asked, re.DOTALL))
        return "[[TIE]]" if a == b else "[[A]]" if a > b else "[[B]]"

    with FakeEndpoint() as server:
        config.write_text(re.sub(r'http[^"]+', server.url, config.read_text("utf-8")), "utf-8")
        for name, judge in load_config(config).judges.items():
            server.script(judge.model or name, says(verdict))
        yield


def run_command(command: str, visit: str, code: int) -> None:
    if call := arena_call(command):
        words = shlex.split(call["words"])
        if words[0] in ("serve", "start", "demo"):
            serve(words, visit)
        else:
            forked(lambda: cli.main(words), feed=call["feed"], output=call["output"], code=code)
    elif command.startswith("cd "):
        os.chdir(command.removeprefix("cd "))
    else:
        done = subprocess.run(["bash", "-c", command], capture_output=True, text=True)
        if done.returncode:
            raise Snag(done.stderr)


def run_block(block: Block, program: list[Block]) -> None:
    if block.language not in LANGUAGES:
        raise Snag(f"Mark the block as one of {', '.join(LANGUAGES)}.")
    if block.marker == "save":
        Path(block.argument).write_text(block.text, "utf-8")
    if block.language == "toml":
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "arena.toml")).write_text(block.text, "utf-8")
            load_config(path)
    elif block.marker == "skip" and block.language == "python":
        compile(block.text, "the block", "exec")
    elif block.marker == "skip":
        parse_only(block.text)
    elif block.language == "sh":
        given = {block.marker: block.argument}
        for command in commands(block.text):
            try:
                with scripted_judge(Path(given["judge"])) if "judge" in given else nullcontext():
                    run_command(command, given.get("visit", ""), int(given.get("exit", 0)))
            except Snag as snag:
                raise Snag(f"{command}\n{snag}") from None
    elif block in program[-1:]:
        forked(lambda: exec("\n".join(part.text for part in program), {}))


def follow(page: Path) -> None:
    """Exits with 1 at the first block that fails, since the later ones may depend on it."""
    place = name = str(page.relative_to(ROOT))
    with tempfile.TemporaryDirectory(prefix="arena-docs-") as folder:
        shutil.copytree(ROOT / "data", Path(folder, "data"))
        os.chdir(folder if page.name == "README.md" else Path(folder, "data", "examples"))
        try:
            found = list(blocks(page))
            program = [b for b in found if b.language == "python" and b.marker != "skip"]
            for block in found:
                place = f"{name}:{block.line}"
                run_block(block, program)
            place = name
            if broken := list(broken_references(page)):
                raise Snag("\n".join(broken))
        except Exception as error:
            sys.exit(f"FAILED {place}: {error}")
    skipped = sum(block.marker == "skip" for block in found)
    print(f"ok {name}: {len(found)} blocks, {skipped} skipped", flush=True)


def omissions(manual: list[Path]) -> Iterator[str]:
    readme, reference = (
        (ROOT / name).read_text("utf-8") for name in ("README.md", "docs/reference.md")
    )
    yield from (f"README.md lacks {p.name}" for p in manual if f"(docs/{p.name})" not in readme)
    if write_commands.PAGE.read_text("utf-8") != write_commands.page():
        yield "docs/commands.md is out of date. Run: python .ci/write_commands.py"
    names = []
    for package in ("arena", "ratings"):
        names += [f"`{package}.{name}" for name in importlib.import_module(package).__all__]
    yield from (f"docs/reference.md lacks {name}`" for name in names if name not in reference)


def main() -> None:
    os.environ.pop("ARENA_DATABASE_URL", None)  # it may name somebody's real arena
    os.environ["BROWSER"] = "true"  # so that `arena start` opens none
    for module in SLOW_IMPORTS:
        importlib.import_module(module)
    manual = sorted((ROOT / "docs").glob("*.md"))
    pages = [Path(name).resolve() for name in sys.argv[1:]]
    readers = [
        FORK.Process(target=follow, args=(page,))
        for page in pages or (ROOT / "README.md", ROOT / "data" / "README.md", *manual)
    ]
    for reader in readers:
        while len(running := multiprocessing.active_children()) >= 2:
            wait([process.sentinel for process in running])
        reader.start()
    for reader in readers:
        reader.join()
    failed = sum(reader.exitcode != 0 for reader in readers)
    if problems := [*omissions(manual), *[f"{failed} pages failed."] * bool(failed)]:
        sys.exit("\n".join(problems))


if __name__ == "__main__":
    main()
