import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def sources(package):
    return sorted((ROOT / package).rglob("*.py"))


@pytest.mark.parametrize("package", ["arena", "ratings"])
def test_the_map_of_the_code_names_exactly_the_parts_that_exist(package):
    page = (ROOT / "docs/code.md").read_text("utf-8")
    section = page.split(f" of {package}\n")[1].split("\n## ")[0]
    paths = [path.relative_to(ROOT / package) for path in sources(package)]
    packages = {path.parent.as_posix() for path in paths if path.name == "__init__.py"} - {"."}
    modules = {path.stem for path in paths if len(path.parts) == 1} - {"__init__", "__main__"}
    assert set(re.findall(r"`([\w/]+)`", section)) == packages | modules


def test_the_first_line_of_every_source_file_says_its_job():
    silent = [
        path.relative_to(ROOT).as_posix()
        for package in ("arena", "ratings", "benchmarks")
        for path in sources(package)
        if not re.match(r'r?"""\S', path.read_text("utf-8"))
    ]
    assert silent == []
