"""Check that `arena demo` and `arena start` work outside the checkout, from a wheel and from git.

The wheel is built from the working tree; the git URL installs the last commit.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
import venv
from http.client import HTTPConnection
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DISTRIBUTION = "pairwise-arena"
PAGES = {"demo": {"/": 200, "/leaderboard": 200}, "start": {"/health": 200, "/operator": 403}}
START_SECONDS = 120


def pip(environment: Path, *arguments: str | Path) -> None:
    command = [environment / "bin" / "python", "-I", "-m", "pip", "--quiet", *arguments]
    if subprocess.call(command, cwd=environment):
        sys.exit(f"pip {arguments[0]} failed. Its reason is above.")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def status(port: int, page: str) -> int | None:
    """The page's HTTP status, or None if nothing answers."""
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request("GET", page)
        response = connection.getresponse()
        response.read()
        return response.status
    except OSError:
        return None
    finally:
        connection.close()


def check_pages(command: str, server: subprocess.Popen[bytes], port: int) -> None:
    deadline = time.monotonic() + START_SECONDS
    while status(port, "/") is None:
        if server.poll() is not None:
            sys.exit(f"arena {command} exited with code {server.returncode} before it served.")
        if time.monotonic() > deadline:
            sys.exit(f"arena {command} served no page within {START_SECONDS} seconds.")
        time.sleep(0.25)
    for page, expected in PAGES[command].items():
        if (answer := status(port, page)) != expected:
            sys.exit(f"arena {command} answered {page} with {answer or 'nothing'}, not {expected}.")


def check_commands(environment: Path, home: Path) -> None:
    """Run each as a new user would: in an empty home, with no path into the checkout."""
    home.mkdir()
    variables = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "XDG_"))}
    variables |= {"HOME": str(home), "BROWSER": "true"}
    for command in PAGES:
        port = free_port()
        words = [str(environment / "bin" / "arena"), command, "--port", str(port)]
        with subprocess.Popen(words, cwd=home, env=variables) as server:
            try:
                check_pages(command, server, port)
            finally:
                server.kill()
        print(f"Installed from {home.name}, arena {command} serves its pages.", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="arena-install-") as folder:
        scratch = Path(folder)
        environment = scratch / "environment"
        venv.create(environment, with_pip=True, symlinks=True)

        pip(environment, "wheel", "--no-deps", "--wheel-dir", scratch, ROOT)
        pip(environment, "install", "--no-compile", *scratch.glob("*.whl"))
        check_commands(environment, scratch / "wheel")

        pip(environment, "uninstall", "--yes", DISTRIBUTION)
        pip(environment, "install", "--no-compile", f"git+{ROOT.as_uri()}")
        check_commands(environment, scratch / "git")


if __name__ == "__main__":
    main()
