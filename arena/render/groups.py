"""Groups as tables, HTML and files."""

import math
from collections.abc import Mapping
from dataclasses import asdict

import pandas as pd
from markupsafe import Markup

from arena.analysis.groups import GroupsResult
from arena.render import wording
from arena.render.charts import Axis
from arena.render.formats import Format
from arena.render.leaderboard import FORMAT_VERSION, json_text, table_bytes
from arena.render.leaderboard_rows import LeaderboardRow, sections_of
from arena.render.notes import below_banner
from arena.render.templating import render
from arena.render.text_tables import TextTable, write
from arena.text import counted
from ratings import Leaderboard

_MOST_GROUPS = 8
_MOST_MODELS = 30


def p_text(p_value: float) -> str:
    return "< 0.0001" if p_value < 1e-4 else f"{p_value:.2g}"


def size_text(voters: int, votes: int) -> str:
    counts = [(voters, "voter"), (votes, "vote")]
    return ", ".join(counted(n, noun) for n, noun in counts if n)


def sizes(groups: GroupsResult) -> dict[str, str]:
    """In words, for each of the boards."""
    if groups.comparison:
        rows = groups.comparison.sizes.iterrows()
        return {str(name): size_text(row["voters"], row["votes"]) for name, row in rows}
    leaves = [leaf for leaf in groups.search.leaves if leaf.path] if groups.search else []
    return {n: size_text(x.voters, x.votes) for n, x in zip(groups.boards, leaves, strict=True)}


def attributes(groups: GroupsResult) -> pd.DataFrame:
    """A row for each attribute tested. One that was chosen in advance needs no adjustment."""
    if groups.search:
        return groups.search.attributes.reset_index(names="name")
    one = groups.comparison
    cut = one.cut if one and one.cut is not None else math.nan
    rows = [(one.by, one.unit, one.statistic, one.p_value, one.p_value, cut)] if one else []
    return pd.DataFrame(rows, columns=["name", "unit", "statistic", "p_value", "p_adjusted", "cut"])


def screen(groups: GroupsResult) -> TextTable:
    alpha = round(1 - groups.ranking.confidence, 12)
    rows = [
        [
            row["name"],
            "Groups differ" if row["p_adjusted"] <= alpha else "No evidence",
            row["unit"],
            p_text(row["p_value"]),
            p_text(row["p_adjusted"]),
        ]
        for row in attributes(groups).to_dict("records")
    ]
    return TextTable("Attributes", ["Attribute", "Finding", "Unit", "p", "Adjusted p"], rows, 3)


def tree(groups: GroupsResult) -> TextTable:
    rows = [
        [
            ", ".join(node.path) or node.rule,
            f"{node.board.table.index[0]} is rated highest"
            if node.board
            else f"split by {node.attribute}",
            size_text(node.voters, node.votes),
            p_text(node.p_adjusted) if node.children else "",
        ]
        for node in (groups.search.tree.walk() if groups.search and groups.boards else ())
    ]
    return TextTable("Tree", ["Group", "Outcome", "Size", "Adjusted p"], rows, 2)


def movers(groups: GroupsResult) -> TextTable:
    """The models that surely move, furthest first, each from the side where it does better."""
    rows = []
    if groups.comparison:
        table = groups.comparison.differences
        moved = table[table["moved"]].sort_values("difference", key=abs, ascending=False)
        for row in moved.to_dict("records"):
            sign = 1 if row["difference"] > 0 else -1
            low, high = (
                wording.signed(end) for end in sorted(sign * row[e] for e in ("low", "high"))
            )
            sides = [row["group"], row["other"]][::sign]
            points = wording.signed(abs(row["difference"]))
            rows.append([str(row["model"]), *sides, points, f"{low} to {high}"])
    headings = ["Model", "Better in", "Than in", "Points", wording.interval_heading(groups)]
    return TextTable("Who moves", headings, rows, 3)


def headline(groups: GroupsResult) -> str:
    """The conclusion without its last sentence on reversals, as each is stated below it."""
    reversal = groups.comparison.conclusion.values.get("reversal", "") if groups.comparison else ""
    return groups.conclusion.removesuffix(reversal).rstrip()


def reversals(groups: GroupsResult) -> list[str]:
    if not groups.comparison:
        return []
    return [
        f"{model} leads overall, but in the group {group} it is surely worse than "
        f"{', '.join(map(str, rows['beaten_by']))}."
        for (model, group), rows in groups.comparison.reversals.groupby(["model", "group"])
    ]


def boards(groups: GroupsResult) -> list[TextTable]:
    return board_tables(groups.boards, sizes(groups), wording.interval_heading(groups))


def board_tables(
    boards: Mapping[str, Leaderboard], sizes: Mapping[str, str], interval: str
) -> list[TextTable]:
    return [
        TextTable(
            f"{name} ({sizes[name]}) {section.heading}".strip(),
            ["Model", "Rating", "Win rate", interval, "Rank range", "Votes"],
            [row.cells()[1:] for row in section.rows],
        )
        for name, board in boards.items()
        for section in sections_of(board.table)
    ]


def groups_html(
    groups: GroupsResult,
    links: Mapping[str, str] | None = None,
    switches: str = "",
    back: str = "groups",
) -> Markup:
    """The conclusion and its evidence. ``links`` lead to attributes' comparisons, and ``back``."""
    unreachable = groups.search.conclusion.advice if groups.search and not links else ""
    return render(
        "groups.html",
        groups=groups,
        headline=headline(groups).replace(unreachable, "").strip(),
        reversals=reversals(groups),
        screen=screen(groups),
        movers=movers(groups),
        boards=boards(groups),
        size_text=size_text,
        p_text=p_text,
        switches=switches,
        notes=below_banner(groups.notes),
        plot=groups_plot(groups) if groups.boards else "",
        links=links or {},
        back=back,
    )


def groups_plot(groups: GroupsResult) -> Markup:
    moved = [cells[0] for cells in movers(groups).rows]
    return side_by_side(groups.boards, sizes(groups), moved, wording.interval_heading(groups))


def side_by_side(
    boards: Mapping[str, Leaderboard], sizes: Mapping[str, str], moved: list[str], interval: str
) -> Markup:
    """Each model's rating and interval in every group, on one scale."""
    largest = sorted(boards, key=lambda name: -boards[name].table["votes"].sum())[:_MOST_GROUPS]
    shown = [name for name in boards if name in largest]
    by_model: dict[str, list[tuple[int, LeaderboardRow]]] = {}
    for number, name in enumerate(shown):
        for row in sections_of(boards[name].table)[0].rows:
            by_model.setdefault(row.model, []).append((number, row))

    def level(model: str) -> float:
        rows = [row for _, row in by_model[model]]
        return -sum(row.rating * row.votes for row in rows) / max(sum(r.votes for r in rows), 1)

    chosen = sorted(by_model, key=lambda model: (model not in moved, level(model)))[:_MOST_MODELS]
    models = {model: by_model[model] for model in sorted(chosen, key=level)}
    ends = (v for rows in models.values() for _, r in rows for v in (r.low, r.rating, r.high))
    n_models = len({model for board in boards.values() for model in board.table.index})
    return render(
        "groups_plot.html",
        models=models,
        names=shown,
        sizes=sizes,
        moved=moved,
        axis=Axis.around(ends),
        interval=interval,
        partial=len(shown) < len(boards) or len(models) < n_models,
    )


def export_groups(groups: GroupsResult, kind: Format, *, width: int = 80) -> bytes:
    """Text is in UTF-8. Only the plain table has a ``width``."""
    if kind is Format.JSON:
        return json_text(_document(groups)).encode()
    if kind.tabular:
        return _as_rows(groups, kind)
    first = [screen(groups), tree(groups)] if groups.search else []
    tables = [*first, movers(groups), *boards(groups)]
    blocks: list[str | TextTable] = [*lead(groups), *(table for table in tables if table.rows)]
    blocks.append(groups.counts.sentence)
    if kind is not Format.TABLE:
        blocks += groups.notes
    return write(blocks, kind, width).encode()


def lead(groups: GroupsResult) -> list[str]:
    """What is said before the tables."""
    marks = [wording.SIMULATED] if groups.simulated else []
    return [*marks, headline(groups), *(f"Reversal: {r}" for r in reversals(groups))]


def _as_rows(groups: GroupsResult, kind: Format) -> bytes:
    if one := groups.comparison:
        table = _ratings(groups)
        more = {"differences": one.differences, "reversals": one.reversals}
    else:
        table = attributes(groups)
        more = {"ratings": _ratings(groups)} if groups.boards else {}
    notes = [*lead(groups), groups.counts.sentence, *groups.notes]
    return table_bytes(table, kind, notes, simulated=groups.simulated, more=more)


def _ratings(groups: GroupsResult) -> pd.DataFrame:
    tables = {name: board.table for name, board in groups.boards.items()}
    return pd.concat(tables, names=["group", "model"]).reset_index()


def _document(groups: GroupsResult) -> dict[str, object]:
    one, nodes = groups.comparison, groups.search.tree.walk() if groups.search else ()
    fields = ("path", "attribute", "p_adjusted", "voters", "votes")
    return {
        "format_version": FORMAT_VERSION,
        "conclusion": groups.conclusion,
        "simulated": groups.simulated,
        "attributes": attributes(groups).to_dict("records"),
        "tree": [{field: getattr(node, field) for field in fields} for node in nodes],
        "groups": [
            {"name": name, "models": board.table.reset_index(names="model").to_dict("records")}
            for name, board in groups.boards.items()
        ],
        "sizes": one.sizes.reset_index(names="group").to_dict("records") if one else [],
        "differences": one.differences.to_dict("records") if one else [],
        "reversals": one.reversals.to_dict("records") if one else [],
        "detectable": one.detectable if one else None,
        "votes": asdict(groups.counts),
        "notes": groups.notes,
    }
