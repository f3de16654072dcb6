"""The limits on size, applied to all the files of a command together."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from arena.errors import ArenaError
from arena.files import options
from arena.files.containers.bytes import read_bytes, unpacked
from arena.files.containers.csv import sniff_header

_DAMAGED = (
    pa.ArrowException,
    OSError,
    ValueError,
    NotImplementedError,
    zipfile.BadZipFile,
    csv.Error,
)


@dataclass
class TotalSize:
    """A running total, which refuses the file that takes it past a limit."""

    size: int = 0
    cells: int = 0
    workbook_size: int = 0

    def add(self, name: str, size: int = 0, cells: int = 0, workbook_size: int = 0) -> None:
        self.size += size
        self.cells += cells
        self.workbook_size += workbook_size
        for total, limit, unit, code in (
            (self.size, options.MAX_FILE_BYTES, "bytes", "file_too_large"),
            (self.cells, options.MAX_CELLS, "cells", "too_many_cells"),
            (self.workbook_size, options.MAX_WORKBOOK_BYTES, "bytes of Excel", "file_too_large"),
        ):
            if total > limit:
                message = (
                    f"With {name}, the files together are over the limit of {limit:,} {unit}, "
                    "once unpacked. Give fewer at a time, or remove the columns not needed."
                )
                raise ArenaError(message, code=code, file=name, limit=limit)


def check_total_size(paths: Iterable[Path]) -> None:
    """Refuse files that are too large together, before any is parsed. Pipes are not measured."""
    files = []
    with suppress(OSError):  # reading the file will say what is wrong
        files = [(path, path.stat().st_size) for path in paths if path.is_file()]
    if len(files) < 2:
        return
    packed, total = TotalSize(), TotalSize()
    for path, size in files:
        packed.add(path.name, size)
    for path, _ in files:
        total.add(path.name, *_measure(unpacked(read_bytes(path), path.name)))


def unpacked_size(path: Path, limit: int) -> int:
    """A table's size once gzip, Excel's zip or Parquet is undone. Gzip stops at ``limit``."""
    limit = min(limit, options.MAX_FILE_BYTES)
    return _measure(unpacked(read_bytes(path), path.name, limit))[0]


def _measure(content: bytes) -> Sequence[int]:
    """A file's size, its cells and its size as a workbook, as far as they are quick to tell."""
    with suppress(*_DAMAGED):  # reading the file will say what is wrong
        if content.startswith(b"PAR1"):
            import pyarrow.parquet as pq  # late, so that other files do not wait for it

            from arena.files.containers.parquet import stated_size

            file = pq.ParquetFile(pa.BufferReader(content))
            return stated_size(file), file.metadata.num_rows * len(file.schema_arrow)
        if content.startswith(b"PK"):
            size = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
            return size, 0, size
        if re.match(rb"(?:\xef\xbb\xbf)?+\s*+[^{\[]", content):  # not JSON
            return len(content), content.count(b"\n") * len(sniff_header(content).headings)
    return [len(content)]
