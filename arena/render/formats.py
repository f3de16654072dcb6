"""The formats in which a board is offered. Light enough for ``--help`` to import."""

from enum import StrEnum


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    MARKDOWN = "markdown"
    LATEX = "latex"
    XLSX = "xlsx"
    PARQUET = "parquet"

    @property
    def binary(self) -> bool:
        return self in (Format.XLSX, Format.PARQUET)

    @property
    def tabular(self) -> bool:
        """Whether it is rows and columns, with no sentences around them."""
        return self.binary or self is Format.CSV

    @property
    def suffix(self) -> str:
        return {"table": ".txt", "markdown": ".md", "latex": ".tex"}.get(self, f".{self}")
