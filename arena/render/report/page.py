"""The report as one HTML file, from the same parts as the site's pages, and its bundle."""

import os
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import TypeVar

from markupsafe import Markup

from arena.analysis.assist import with_judge
from arena.analysis.audit import AuditResult
from arena.analysis.camps import CampsResult
from arena.analysis.groups import GroupsResult
from arena.analysis.history import HistoryResult
from arena.analysis.leaderboard import RankingResult
from arena.analysis.metrics import NO_CRITERION
from arena.analysis.published_votes import without_prompt_texts
from arena.analysis.report import ReportData
from arena.errors import ArenaError
from arena.files.write import csv_bytes, write_atomically
from arena.media.previews import PREVIEW_PIXELS, PREVIEW_SECONDS
from arena.media.shown import ShownFile
from arena.render import verdict_wording, wording
from arena.render.audit import audit_html
from arena.render.camps import camps_html
from arena.render.charts import BLOCK, FEW_BATTLES, heat_maps
from arena.render.formats import Format
from arena.render.groups import groups_html
from arena.render.history import history_html
from arena.render.leaderboard import board_html, export, tables_html
from arena.render.markdown import Renderer
from arena.render.models import profiles_html
from arena.render.report import methods
from arena.render.templating import render
from arena.render.text_tables import paragraph

_STYLESHEETS = ("site", "analysis", "audit", "report")
_README = "README.txt"

_Part = TypeVar("_Part", GroupsResult, CampsResult, AuditResult, HistoryResult)


def report_html(report: ReportData, *, bundled: bool, top: int | None = None) -> Markup:
    board, static = report.board, files("arena.render") / "static"
    sheets = (*_STYLESHEETS, "text", "battles") if report.examples else _STYLESHEETS
    others = board.criteria.boards if board.criteria else {}
    ids = {name: f"criterion-{n}" for n, name in enumerate(others, 1) if name != board.criterion}
    return render(
        "report/report.html",
        report=report,
        board=board,
        style=Markup("\n".join((static / f"{n}.css").read_text("utf-8") for n in sheets)),
        warnings=methods.warnings(report),
        ranking=board_html(
            board, top=top, criterion=lambda name: f"#{ids.get(name or NO_CRITERION)}"
        ),
        other_boards=[(id_, name, tables_html(others[name], top)) for name, id_ in ids.items()],
        pairs=heat_maps(board, top),
        history=history_html(_once(past, board)) if (past := report.shown_history) else None,
        most_with_figures=BLOCK,
        few=FEW_BATTLES,
        groups=None if isinstance(report.groups, str) else groups_html(_once(report.groups, board)),
        camps=None if isinstance(report.camps, str) else camps_html(_once(report.camps, board)),
        profiles=None if isinstance(report.profiles, str) else profiles_html(report.profiles),
        audit=None if isinstance(report.audit, str) else audit_html(_once(report.audit, board)),
        basis=methods.extent(report),
        methods=methods.paragraph(report),
        command=methods.command(report) if bundled and board.counts.counted else None,
        markdown=Renderer() if report.examples else None,
        address=lambda file: _data_address(report.previews[file.id]),
        preview_limits=(PREVIEW_PIXELS, PREVIEW_SECONDS),
        wording=wording,
        verdict_wording=verdict_wording,
    )


def _data_address(file: ShownFile) -> str:
    return f"data:{file.content_type};base64,{b64encode(file.content).decode()}"


def _once(part: _Part, board: RankingResult) -> _Part:
    """``part`` without the notes that the ranking has too."""
    return replace(part, notes=tuple(note for note in part.notes if note not in board.notes))


def bundle_files(report: ReportData) -> dict[str, bytes]:
    from arena.render.report.plots import plot_files  # late: matplotlib takes a second

    board, by_criterion = report.board, {}
    if not board.counts.counted:
        message = "No vote counts, so there is nothing to bundle. Leave out --bundle."
        raise ArenaError(message, code="nothing_to_bundle")
    if board.leaderboard and report.criteria_frame is not None:
        by_criterion[methods.CRITERIA_FILE] = csv_bytes(without_prompt_texts(report.criteria_frame))
    plots = board.leaderboard and plot_files(board, methods.warnings(report), report.shown_history)
    return {
        methods.VOTES_FILE: csv_bytes(
            without_prompt_texts(with_judge(report.frame, report.judged))
        ),
        "ranking.csv": export(report.board, Format.CSV),
        **by_criterion,
        **(plots or {}),
        _README: _readme(report).encode(),
    }


def refuse_existing_files(
    folder: Path, names: Iterable[str] = (methods.VOTES_FILE, _README)
) -> None:
    """A bundle only adds files: one of the same name might be the user's only copy."""
    if taken := [name for name in names if os.path.lexists(folder / name)]:
        raise ArenaError(
            f"{folder} already holds {', '.join(taken)}, and a bundle replaces nothing. "
            "Give --bundle a new folder.",
            code="bundle_would_replace",
            names=taken,
        )


@contextmanager
def writing_files(folder: Path, files: Mapping[str, bytes]) -> Iterator[None]:
    """Add ``files`` to ``folder``. They are taken back if one of them, or the block, fails."""
    refuse_existing_files(folder, files)
    with ExitStack() as undo:
        try:
            for path in reversed([folder, *folder.parents]):
                if not path.is_dir():
                    path.mkdir()
                    undo.callback(_remove, path.rmdir)
        except OSError as error:
            message = f"Cannot create the folder {folder}: {error.strerror}. Give --bundle another."
            raise ArenaError(message, code="cannot_create_folder", path=folder) from None
        for name, data in files.items():
            undo.callback(_remove, (folder / name).unlink)
            write_atomically(folder / name, data)
        yield
        undo.pop_all()


def _remove(how: Callable[[], None]) -> None:
    with suppress(OSError):
        how()


def _readme(report: ReportData) -> str:
    def prose(*texts: str) -> list[str]:
        return [paragraph(text, 80) for text in texts]

    every = [
        "To rebuild every criterion's, side by side, run:",
        f"    {methods.command(report, methods.CRITERIA_FILE)}",
    ]
    blocks = [
        *prose(report.title, *methods.warnings(report), verdict_wording.headline(report.board)),
        "To rebuild the ratings and intervals, run this in this folder:",
        f"    {methods.command(report)}",
        "The rebuilt report should show this data hash:",
        f"    {report.data_hash}",
        *(every if report.board.leaderboard and report.board.criteria else []),
        *prose(
            f"{methods.VOTES_FILE} holds the selected votes, with pseudonyms for voters and "
            "numbers for prompts. ranking.csv holds the table in full precision.",
            wording.account(report.board),
            methods.paragraph(report),
        ),
    ]
    return "\n\n".join(blocks) + "\n"
