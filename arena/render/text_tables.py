"""Tables as plain text, Markdown and LaTeX. A name is never cut or split, so it can be copied."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len

from arena.analysis.advice import advised
from arena.analysis.leaderboard import RankingResult
from arena.render import call_stats, criteria, verdict_wording, wording
from arena.render.formats import Format
from arena.render.latex import LatexTable, latex, latex_table
from arena.render.leaderboard_rows import WIN_RATE, LeaderboardSection, headings, sections
from arena.render.notes import READING_HEADING, other_notes, reading_notes

_GAP = "  "
_NAME, _WIN_RATE, _INTERVAL, _RANK_RANGE = 1, 3, 4, 5
_OVERLAPS = -1
_LATEX_CRITERIA = 4
_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$]")
_MARKDOWN_BLOCK_START = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[#+-]))")


def as_text(board: RankingResult, width: int = 80, top: int | None = None) -> str:
    """The conclusion, the table and the account of votes, in ``width`` columns where they fit."""
    blocks = [paragraph(sentence, width) for sentence in verdict_wording.lead(board)]
    parts = sections(board)
    if side_by_side := criteria.criteria_grid(board, top):
        blocks += _criteria_tables(side_by_side, width)
        blocks += [paragraph(_full_board(board), width)] * bool(parts)
    blocks += [_section_table(board, section, width, top) for section in parts]
    footer = _legend(parts)
    if any(section.shares_places for section in parts):
        footer.append(wording.LEVEL)
    footer.append(wording.summary(board))
    blocks.append("\n".join(paragraph(text, width) for text in footer))
    if board.call_stats:
        blocks += [_call_stats(board, width), paragraph(call_stats.legend(board), width)]
    return "\n\n".join(blocks) + "\n"


def _legend(parts: Sequence[LeaderboardSection]) -> list[str]:
    separate = [wording.SEPARATE] if len(parts) > 1 else []
    return [*separate, WIN_RATE, wording.RANK_RANGE] if parts else []


def paragraph(text: str, width: int) -> str:
    """Wrapped by the width on a terminal, where a Chinese character takes two columns."""
    lines = [""]
    for word in wording.printable(text).split(" "):
        if lines[-1] and cell_len(f"{lines[-1]} {word}") > width:
            lines.append(word)
        else:
            lines[-1] += f" {word}" if lines[-1] else word
    return "\n".join(lines)


def _section_table(
    board: RankingResult, section: LeaderboardSection, width: int, top: int | None
) -> str:
    grid = [[*headings(board), "Too close to call with"]]
    places, rows = section.places(), section.rows[:top]
    for row, others in zip(rows, section.overlapping_places(), strict=False):
        cells = map(wording.printable, row.cells()[_NAME:])
        grid.append([places[row.model], *cells, f"#{others}" if others else "none"])

    def too_wide() -> bool:
        return table_width(grid) > width

    flush_left = [_NAME, len(grid[0]) - 1]
    if too_wide():
        grid[0][_OVERLAPS] = "Overlaps"
    if too_wide():
        # The rank ranges say nearly the same in less room.
        grid, flush_left = [cells[:_OVERLAPS] for cells in grid], [_NAME]
    if too_wide():
        grid[0][_WIN_RATE], grid[0][_RANK_RANGE] = "Won", "Ranks"
    if too_wide() and all(row.low >= 0 for row in rows):  # or the dash would run into a minus
        grid[0][_INTERVAL] = grid[0][_INTERVAL].replace("interval", "CI")
        for cells_of_row, row in zip(grid[1:], rows, strict=True):
            cells_of_row[_INTERVAL] = row.interval.replace(" to ", wording.DASH)
    if too_wide() and board.without_style:
        grid = [cells[:-1] for cells in grid]  # the move follows from the two places
    table = _ruled(section.heading, grid, column_widths(grid), flush_left, width)
    return f"{table}\n{paragraph(section.not_shown(top), width)}".rstrip()


def _full_board(board: RankingResult) -> str:
    return f"{wording.on_criterion(board.criterion)}:"


def _criteria_tables(found: criteria.CriteriaGrid, width: int) -> list[str]:
    """As few tables as hold all the criteria in ``width``, and their legend."""
    rows = [[*map(wording.printable, cells)] for cells in found.rows()]
    headings = [["Model"]]
    for name, room in zip(found.cells, column_widths(rows)[1:], strict=True):
        lines = [""]
        for part in criteria.name_parts(wording.printable(name)):
            fits = not lines[-1] or cell_len(lines[-1] + part) <= room
            lines[-1:] = [lines[-1] + part] if fits else [lines[-1], part]
        headings.append(lines)
    widths = column_widths([*rows, [max(lines, key=cell_len) for lines in headings]])
    widths[0] = min(widths[0], max(width // 3, width - _total([0, *widths[1:]]), len("Model")))
    runs = [[0]]
    for column in range(1, len(widths)):
        if len(runs[-1]) > 1 and _total([widths[n] for n in (*runs[-1], column)]) > width:
            runs.append([0])
        runs[-1].append(column)
    tables = []
    for run in runs:
        height, own = max(len(headings[n]) for n in run), [widths[n] for n in run]
        head = zip(*([""] * (height - len(headings[n])) + headings[n] for n in run), strict=True)
        lines = [*(line(list(cells), own, [0]) for cells in head), "-" * _total(own)]
        tables.append("\n".join([*lines, *(line([r[n] for n in run], own, [0]) for r in rows)]))
    return [*tables, paragraph(" ".join(found.legend), width)]


def _call_stats(board: RankingResult, width: int) -> str:
    grid = [[*map(wording.printable, cells)] for cells in call_stats.grid(board)]
    return _ruled(call_stats.TITLE, grid, column_widths(grid), [0], width)


def column_widths(grid: list[list[str]]) -> list[int]:
    return [max(map(cell_len, column)) for column in zip(*grid, strict=True)]


def table_width(grid: list[list[str]]) -> int:
    return _total(column_widths(grid))


def _ruled(
    heading: str, grid: list[list[str]], widths: list[int], flush_left: list[int], width: int
) -> str:
    """The first column that is flush left holds the names, and gives way to fit ``width``."""
    name = flush_left[0]
    excess = max(_total(widths) - width, 0)
    widths[name] = max(widths[name] - excess, len(grid[0][name]))

    lines = [heading] if heading else []
    lines += [line(grid[0], widths, flush_left), "-" * _total(widths)]
    lines += [line(cells, widths, flush_left) for cells in grid[1:]]
    return "\n".join(lines)


def _total(widths: list[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1)


def line(cells: list[str], widths: list[int], flush_left: list[int]) -> str:
    padded = []
    for column, (cell, width) in enumerate(zip(cells, widths, strict=True)):
        room = width - cell_len(cell)
        if room < 0:
            # Only a name can overflow: its figures go on the next line, in their columns.
            padded.append(cell + "\n" + " " * _total(widths[: column + 1]))
        elif column in flush_left:
            padded.append(cell + " " * room)
        else:
            padded.append(" " * room + cell)
    return _GAP.join(padded).rstrip()


def as_markdown(board: RankingResult, top: int | None = None) -> str:
    """The conclusion, a pipe table for each separate ranking, and the notes."""
    blocks, names = (
        [markdown_block(sentence) for sentence in verdict_wording.lead(board)],
        headings(board),
    )
    parts, notes = sections(board), wording.notes(board)
    if found := criteria.criteria_grid(board, top):
        grid = [["Model", *found.cells], *found.rows()]
        blocks += [pipe_table(grid, [False, *[True] * len(found.cells)])]
        blocks.append(markdown_block(" ".join(found.legend)))
        blocks += [markdown_block(_full_board(board))] * bool(parts)
    for section in parts:
        grid = [names, *(row.cells() for row in section.rows[:top])]
        blocks += [f"**{section.heading}**"] if section.heading else []
        blocks.append(pipe_table(grid, [column != _NAME for column in range(len(names))]))
        blocks += filter(None, [section.not_shown(top)])
    blocks.append(_bullets([wording.summary(board), *_legend(parts), *other_notes(notes)]))
    if reading := reading_notes(notes):
        blocks += [f"{READING_HEADING}:", _bullets(reading)]
    return "\n\n".join(blocks) + "\n"


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {markdown_block(line)}" for line in lines)


def as_latex(board: RankingResult, top: int | None = None) -> str:
    """A table for a paper, whose readers need neither advice nor how the file was read."""
    parts, names = sections(board), [name for name in headings(board) if name != "Move"]
    rows: list[Sequence[str] | str] = []
    for section in parts:
        shown = [row.cells()[: len(names)] for row in section.rows[:top]]
        rows += filter(None, [section.heading, *shown, section.not_shown(top)])
    caption = verdict_wording.caption(board)
    if board.simulated and wording.SIMULATED not in caption:
        caption = f"{wording.SIMULATED} {caption}"
    notes = [wording.summary(board), *_legend(parts), *wording.movers(board)]
    notes += other_notes(wording.notes(advised(board)))
    # A paper may well hold the same board with style held level, or by Elo.
    variant = "-style" if board.without_style else "-elo" if board.ranking.method == "elo" else ""
    alignment = "rl".ljust(len(names), "r")
    table = LatexTable(caption, names, rows, alignment, notes, f"tab:leaderboard{variant}")
    found = criteria.criteria_grid(board, top)
    tables = [table] * bool(parts or not found) + (_criteria_latex(board, found) if found else [])
    return "\n\n".join(map(latex_table, tables)) + "\n"


def _criteria_latex(board: RankingResult, found: criteria.CriteriaGrid) -> list[LatexTable]:
    """A few criteria to a table, so that each fits the page."""
    names, rows, tables = ["Model", *found.cells], found.rows(), list[LatexTable]()
    start = f"{wording.SIMULATED} " * board.simulated + f"{board.method_name} ratings by criterion"
    for first in range(1, len(names), _LATEX_CRITERIA):
        head, *body = ([row[0], *row[first : first + _LATEX_CRITERIA]] for row in (names, *rows))
        caption = f"{start}, continued." if tables else f"{start}. {found.conclusion}"
        label = f"tab:criteria-{len(tables) + 1}" if tables else "tab:criteria"
        alignment = "l".ljust(len(head), "r")
        head = [name.replace("_", " ") for name in head]
        tables.append(LatexTable(caption, head, body, alignment, found.legend, label))
    return tables


def pipe_table(grid: Sequence[Sequence[str]], flush_right: Sequence[bool]) -> str:
    """A Markdown table. The first row holds its headings."""
    head, *body = ([markdown(cell) for cell in cells] for cells in grid)
    rule = ["--:" if right else ":--" for right in flush_right]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (head, rule, *body))


def markdown(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", wording.printable(text))


def markdown_block(text: str) -> str:
    """A sentence may begin with a model's name, which must not open a heading or a list."""
    return _MARKDOWN_BLOCK_START.sub(r"\1\\", markdown(text.strip()))


@dataclass(frozen=True)
class TextTable:
    title: str
    headings: list[str]
    rows: list[list[str]]
    labels: int = 1
    """How many columns hold words, before those that hold figures."""


def write(blocks: Sequence[str | TextTable], kind: Format, width: int = 80) -> str:
    parts = [
        sentence(block, kind, width) if isinstance(block, str) else _table(block, kind)
        for block in blocks
    ]
    return "\n\n".join(parts) + "\n"


def sentence(text: str, kind: Format, width: int) -> str:
    if kind is Format.TABLE:
        return paragraph(text, width)
    return latex(text) if kind is Format.LATEX else markdown_block(text)


def _table(table: TextTable, kind: Format) -> str:
    grid, figures = [table.headings, *table.rows], len(table.headings) - table.labels
    if kind is Format.LATEX:
        alignment = "l" * table.labels + "r" * figures
        return latex_table(LatexTable(table.title, table.headings, table.rows, alignment))
    if kind is Format.MARKDOWN:
        pipes = pipe_table(grid, [False] * table.labels + [True] * figures)
        return f"**{markdown(table.title)}**\n\n{pipes}"
    grid = [[*map(wording.printable, cells)] for cells in grid]
    widths = column_widths(grid)
    head, *body = (line(cells, widths, list(range(table.labels))) for cells in grid)
    return "\n".join([wording.printable(table.title), head, "-" * cell_len(head), *body])
