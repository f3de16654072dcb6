"""The ``arena`` command in this process, so that its imports are done once."""

import io
import runpy
import shlex
import sys
from contextlib import redirect_stderr, redirect_stdout


def run(line: str) -> str:
    """What ``python -m arena LINE`` prints on stdout. A failure ends the script."""
    out, notes = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
    sys.argv[1:] = shlex.split(line)
    try:
        with redirect_stdout(out), redirect_stderr(notes):
            runpy.run_module("arena", run_name="__main__")
    except SystemExit as stop:
        if stop.code:
            sys.exit(f"arena {line} exited with code {stop.code}:\n{notes.getvalue()}")
    return out.buffer.getvalue().decode()
