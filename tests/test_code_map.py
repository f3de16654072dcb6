import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_map_of_the_code_names_every_module_of_arena():
    rows, part = {}, ""
    for line in (ROOT / "docs/code.md").read_text("utf-8").split("## ratings")[0].splitlines():
        if len(cells := line.split("|")) == 6:
            part = cells[2].strip() or part
            for name in re.findall(r"`([\w/]+)`", part):
                rows.setdefault(name, set()).update(re.findall(r"`(\w+)`", cells[4]))
    mapped = {f"{part}/{name}" for part, names in rows.items() for name in names}
    mapped |= {part for part, names in rows.items() if not names}
    modules = {
        path.relative_to(ROOT / "arena").with_suffix("").as_posix()
        for path in (ROOT / "arena").rglob("*.py")
        if not path.name.startswith("__") and "migrations" not in path.parts
    }
    assert mapped == modules
