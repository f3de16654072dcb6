"""Run the tests on a machine that has only Python: python3 tests/run.py [pytest arguments].

The first run sets up .venv and a Chromium. ARENA_TEST_BROWSER names a Chromium to use instead.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
BROWSER_VARIABLE = "ARENA_TEST_BROWSER"
# The shell is Chromium without its windows, and takes a quarter less time to load a page.
APT_PACKAGES = ("chromium-headless-shell", "chromium")
BROWSER_NAMES = (*APT_PACKAGES, "chromium-browser", "google-chrome")
LAUNCH = """
import sys
from playwright.sync_api import sync_playwright
with sync_playwright() as playwright:
    playwright.chromium.launch(executable_path=sys.argv[1] or None).close()
"""
PLAYWRIGHTS_OWN = ""


def succeeds(*command, quiet=False):
    output = subprocess.DEVNULL if quiet else None
    try:
        return subprocess.call(command, cwd=ROOT, stdout=output, stderr=output) == 0
    except OSError:
        return False


def announce(step):
    print(f"{step} ...", file=sys.stderr, flush=True)


def install_project():
    # The path counts too: an editable install keeps pointing at the folder it was made from.
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    record = VENV / "installed-for-tests"
    if PYTHON.exists() and record.exists() and record.read_text() == wanted:
        return
    announce("Installing the project and its test tools into .venv")
    if not succeeds(PYTHON, "-m", "pip", "--version", quiet=True):
        create = (
            (PYTHON, "-m", "ensurepip") if PYTHON.exists() else (sys.executable, "-m", "venv", VENV)
        )
        if not succeeds(*create):
            sys.exit("Could not set up .venv with pip. On Debian or Ubuntu, install python3-venv.")
    if not succeeds(PYTHON, "-m", "pip", "install", "--quiet", "--editable", ".[test]"):
        sys.exit("Could not install the project into .venv. pip's reason is above.")
    record.write_text(wanted)


def launches(browser):
    """Being present is not enough: a download may lack libraries, and Ubuntu ships a stub."""
    return succeeds(PYTHON, "-c", LAUNCH, browser, quiet=True)


def installed_browsers():
    return [path for path in map(shutil.which, BROWSER_NAMES) if path]


def apt_command():
    """How to run apt-get here without asking for a password, or None."""
    if not shutil.which("apt-get"):
        return None
    if os.geteuid() == 0:
        return ("apt-get",)
    return ("sudo", "-n", "apt-get") if succeeds("sudo", "-n", "true", quiet=True) else None


def candidate_browsers():
    """Yield the browsers to try, installing each only once those before it have failed."""
    yield from installed_browsers()
    yield PLAYWRIGHTS_OWN
    announce("Downloading Playwright's Chromium")
    downloaded = succeeds(PYTHON, "-m", "playwright", "install", "--only-shell", "chromium")
    if downloaded:
        yield PLAYWRIGHTS_OWN
    apt = apt_command()
    if not apt:
        return
    if downloaded:
        announce("Installing the libraries that Playwright's Chromium needs")
        succeeds(PYTHON, "-m", "playwright", "install-deps", "chromium")
        yield PLAYWRIGHTS_OWN
    announce("Installing Chromium with apt-get")
    succeeds(*apt, "update", "-qq")
    for package in APT_PACKAGES:
        succeeds(*apt, "install", "-qq", "--yes", "--no-install-recommends", package)
        yield from installed_browsers()


def find_browser():
    chosen = os.environ.get(BROWSER_VARIABLE)
    if chosen:
        path = shutil.which(chosen)
        if not path or not launches(Path(path).absolute()):
            sys.exit(f"{BROWSER_VARIABLE} is {chosen!r}, which does not start. Fix or unset it.")
        return str(Path(path).absolute())
    for browser in candidate_browsers():
        if launches(browser):
            return browser
    sys.exit(
        "The browser tests need Chromium, and none could be found or installed. "
        f"Install Chromium or Google Chrome, and put it on PATH or its path in {BROWSER_VARIABLE}."
    )


def main():
    if sys.version_info < (3, 11):  # noqa: UP036 (any python3 may be the one that starts this)
        sys.exit(f"The tests need Python 3.11 or later, and this is {sys.version.split()[0]}.")
    install_project()
    environment = {**os.environ, BROWSER_VARIABLE: find_browser()}
    if environment[BROWSER_VARIABLE] == PLAYWRIGHTS_OWN:
        del environment[BROWSER_VARIABLE]
    # Without cached bytecode, each process that a test starts would compile the project anew.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    # A third worker keeps two cores busy while the browser's tests wait.
    pytest = [PYTHON, "-m", "pytest", "-n", "3", "--dist", "loadgroup", "--no-loadscope-reorder"]
    return subprocess.call([*pytest, *sys.argv[1:]], cwd=ROOT, env=environment)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
