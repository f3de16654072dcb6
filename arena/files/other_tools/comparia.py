"""compar:IA's votes, where a conversation may end with no choice made."""

from dataclasses import replace

from arena.files.other_tools.lmarena import with_details
from arena.files.other_tools.nested import has
from arena.files.table import Table


def is_comparia(table: Table) -> bool:
    if not has(table, "model_a", "model_b", "choice") or has(table, "winner"):
        return False
    return bool(table.cells["choice"].str.strip().str.lower().isin(("a_better", "b_better")).any())


def from_comparia(table: Table) -> Table:
    choices = table.cells["choice"]
    undecided = choices.str.strip().str.lower().isin(("", "null", "idk"))
    cells = table.cells.assign(choice=choices.mask(undecided, "skip"))
    return with_details(replace(table, cells=cells), "compar:IA votes")
