"""Camps as tables, HTML and files. None of them says who is in a camp."""

from dataclasses import asdict
from itertools import combinations

import pandas as pd
from markupsafe import Markup

from arena.analysis.camps import CampsResult
from arena.render import wording
from arena.render.formats import Format
from arena.render.groups import board_tables, p_text, side_by_side
from arena.render.leaderboard import FORMAT_VERSION, json_text, table_bytes
from arena.render.templating import render
from arena.render.text_tables import TextTable, write

_MOST_MODELS = 6  # whose pairs are written out for people to read


def sizes(result: CampsResult) -> dict[str, str]:
    shares = result.camps.shares.to_dict() if result.camps else {}
    return {name: f"{shares[name]:.0%} of voters" for name in result.boards}


def boards(result: CampsResult) -> list[TextTable]:
    return board_tables(result.boards, sizes(result), wording.interval_heading(result))


def attributes(result: CampsResult) -> TextTable:
    """A group is named only where the test supports it."""
    alpha = round(1 - result.ranking.confidence, 12)
    rows = [
        [
            row["name"],
            f"{row['group']} leans to {row['camp']}"
            if row["p_adjusted"] <= alpha
            else "No evidence",
            p_text(row["p_adjusted"]),
        ]
        for row in _tables(result)["attributes"].to_dict("records")
    ]
    return TextTable("What goes with the camps", ["Attribute", "Finding", "Adjusted p"], rows, 2)


def preferences(result: CampsResult) -> TextTable:
    """Pairs of the models that any camp rates highest, each from the side that more prefer."""
    rows, title = [], "Who prefers which"
    if camps := result.camps:
        table, models = camps.preferences, set(camps.preferences.index.get_level_values("model"))
        places = pd.concat([board.table["rank"] for board in camps.boards.values()])
        best = [m for m in places.sort_values(kind="stable").index.unique() if m in models]
        shares = table.to_dict("index")
        for pair in filter(shares.__contains__, combinations(best[:_MOST_MODELS], 2)):
            sides = pair if shares[pair]["share"] >= 0.5 else pair[::-1]
            share, low, high = (f"{value:.0%}" for value in shares[sides].values())
            rows.append([*map(str, sides), share, f"{low} to {high}"])
        title += f", of the top {_MOST_MODELS}" if len(best) > _MOST_MODELS else ""
    return TextTable(title, ["Prefer", "To", "Voters", wording.interval_heading(result)], rows, 2)


def camps_html(result: CampsResult, *, groups_below: bool = False) -> Markup:
    """The conclusion, then its evidence; nothing if there are too few voters to look."""
    if not result.tested:
        return Markup()
    interval = wording.interval_heading(result)
    return render(
        "camps.html",
        conclusion=result.conclusion,
        plot=side_by_side(result.boards, sizes(result), [], interval) if result.boards else "",
        boards=boards(result),
        attributes=attributes(result),
        preferences=preferences(result),
        notes=result.notes,
        groups_below=groups_below,
    )


def camps_lead(result: CampsResult) -> list[str]:
    """What is said before the tables."""
    return [*([wording.SIMULATED] if result.simulated else []), result.conclusion]


def export_camps(result: CampsResult, kind: Format, *, width: int = 80) -> bytes:
    """Text is in UTF-8. Only the plain table has a ``width``."""
    if kind is Format.JSON:
        return json_text(_document(result)).encode()
    if kind.tabular:
        notes = [*camps_lead(result), result.counts.sentence, *result.notes]
        more = _tables(result)
        return table_bytes(_ratings(result), kind, notes, simulated=result.simulated, more=more)
    tables = [*boards(result), attributes(result), preferences(result)]
    blocks: list[str | TextTable] = [
        *camps_lead(result),
        *(table for table in tables if table.rows),
    ]
    blocks.append(result.counts.sentence)
    if kind is not Format.TABLE:
        blocks += result.notes
    return write(blocks, kind, width).encode()


def _ratings(result: CampsResult) -> pd.DataFrame:
    if not (camps := result.camps):
        return pd.DataFrame(columns=["camp", "model", "share"])
    tables = {n: board.table.assign(share=camps.shares[n]) for n, board in camps.boards.items()}
    return pd.concat(tables, names=["camp", "model"]).reset_index()


def _tables(result: CampsResult) -> dict[str, pd.DataFrame]:
    camps = result.camps
    return {
        "attributes": camps.attributes.reset_index() if camps else pd.DataFrame(),
        "preferences": camps.preferences.reset_index() if camps else pd.DataFrame(),
    }


def _document(result: CampsResult) -> dict[str, object]:
    camps = result.camps
    boards = zip(camps.boards.items(), camps.shares, strict=True) if camps else ()
    return {
        "format_version": FORMAT_VERSION,
        "conclusion": result.conclusion,
        "simulated": result.simulated,
        "p_value": camps.p_value if camps else None,
        "camps": [
            {"name": name, "share": share, "models": board.table.reset_index().to_dict("records")}
            for (name, board), share in boards
        ],
        **{name: table.to_dict("records") for name, table in _tables(result).items()},
        "divisive": camps.divisive if camps else None,
        "votes": asdict(result.counts),
        "notes": result.notes,
    }
