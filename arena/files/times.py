"""Time parser: dates, compact digits, Unix times and spreadsheet days, with their zones, as UTC."""

import contextlib
import re
import warnings
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from arena.files import columns
from arena.files.table import Table
from arena.files.values import NO_NUMBER, labels, numbers

# Past 2039, ten digits are more likely to be a date, such as 2503140930.
_YEAR_1973, _YEAR_2001, _YEAR_2039 = 1e8, 1e9, 2.2e9
# Spreadsheets count days from 1899. Only the years 2015 to 2049 are taken for such dates.
_SERIAL_2015, _SERIAL_2050, _SERIAL_1970 = 42_005, 54_789, 25_569
_COMPACT = (
    r"^((?:19|20)[0-9]{2})-?(0[1-9]|1[0-2])-?([0-3][0-9])"
    r"(?:[T_ -]?([0-2][0-9])(?:[:-]?([0-5][0-9])(?:[:-]?([0-5][0-9])\.?([0-9]*))?)?)?(?:\.0)?$"
)
_NO_TIME = ("", "NaN", "NaT", "None", *NO_NUMBER, *map(str.upper, NO_NUMBER))
_CLOCK = r"\s*[0-9]{1,2}:[0-9]{2}"
_NUMERIC_DATE = r"\s*[0-9]{1,4}[/.-][0-9]{1,2}[/.-][0-9]"
_OFFSET = r"[+-] ?[0-9]{1,2}(?::?[0-5][0-9])?"
# A zone follows the clock, and may stand before the year: Mon Mar 10 09:00:00 PDT 2025.
_ZONED = (
    r"^(?P<clock>.*?(?:[0-9]:[0-9]{2}(?::[0-9]{2})?|[0-9]{8}[T_ -]?[0-9]{4,6})(?:[.,][0-9]+)?"
    r"(?: ?(?i:[ap]\.?m\b\.?))?(?: [0-9]{4})?)"
    r"(?P<zone>[ ,]*[A-Za-z(\[+-].*?)??(?P<year> [0-9]{4})?$"
)
_DATE_WORDS = (
    r"(?i)\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)[a-z]*"
    r"|[0-9 ](?:[ap]\.?m|st|nd|rd|th|at|of|on)\b|[0-9]T[0-9]"
)
# Not CST, IST, AST, GST or SST, each of which stands for several zones.
_HOURS_EAST = {
    "": 0,
    "Z": 0,
    "UT": 0,
    "UTC": 0,
    "GMT": 0,
    "WET": 0,
    "WEST": 1,
    "BST": 1,
    "CET": 1,
    "MEZ": 1,
    "CEST": 2,
    "MESZ": 2,
    "EET": 2,
    "EEST": 3,
    "MSK": 3,
    "WAT": 1,
    "CAT": 2,
    "SAST": 2,
    "EAT": 3,
    "PKT": 5,
    "ICT": 7,
    "WIB": 7,
    "HKT": 8,
    "SGT": 8,
    "AWST": 8,
    "JST": 9,
    "KST": 9,
    "ACST": 9.5,
    "ACDT": 10.5,
    "AEST": 10,
    "AEDT": 11,
    "NZST": 12,
    "NZDT": 13,
    "HST": -10,
    "AKST": -9,
    "AKDT": -8,
    "PST": -8,
    "PDT": -7,
    "MST": -7,
    "MDT": -6,
    "CDT": -5,
    "EST": -5,
    "EDT": -4,
    "BRT": -3,
}
_REGIONS = {"PT": "America/Los_Angeles", "ET": "America/New_York"}


def time_column(table: Table) -> str | None:
    """The column that says when each vote was cast. One with a rarer name must start with times."""
    usual = "|".join((*columns.TIME, *columns.OTHER_TIMES))
    alike = (name for name in table.cells.columns if re.match(rf"(?:{usual})[_(\[]", name))
    zoned = [name for name in alike if _zone_in(table.heading(name))]
    rarer = (name for name in (*zoned, *columns.OTHER_TIMES) if table.find([name]))
    dated = (name for name in rarer if _holds_times(_with_dates(table, name).head(1000)))
    return table.find(columns.TIME) or next(dated, None)


def _holds_times(cells: "pd.Series[str]") -> bool:
    filled = cells[cells.str.strip() != ""]
    return len(filled) > 0 and (
        read_times(filled.head(10)) is not None or bool(filled.str.match(_NUMERIC_DATE).all())
    )


def read_time_column(table: Table, column: str) -> pd.DatetimeIndex | None:
    """As ``read_times``, with any dates and zones that the table has in columns of their own."""
    zones = zone_column(table, column)
    own = table.cells[zones].str.strip().replace("0", "").reset_index(drop=True) if zones else None
    return read_times(_with_dates(table, column), table.heading(column), own)


def zone_column(table: Table, column: str) -> str | None:
    """The column that gives each time's zone, unless the times' own heading does."""
    found = table.find(("timezone", "time_zone", "tz", "utc_offset", "tz_offset"))
    return None if _zone_in(table.heading(column)) else found


def _with_dates(table: Table, column: str) -> "pd.Series[str]":
    cells = table.cells[column]
    if column != "date" and table.find(["date"]) and cells.head(10).str.match(_CLOCK).any():
        cells = table.cells["date"].str.strip() + " " + cells.str.strip()
    return cells


def read_times(
    cells: "pd.Series[str]", heading: str = "", zones: "pd.Series[str] | None" = None
) -> pd.DatetimeIndex | None:
    """The time in each cell, in UTC. None if any is ambiguous or is not a time.

    A ``heading`` such as "Submitted (PST)" gives the zone of the cells that name none, or else
    ``zones`` gives each row's.
    """
    texts = cells.str.strip()
    texts = texts.mask(texts.isin(_NO_TIME)).reset_index(drop=True)
    zone = _zone_in(heading) if zones is None else zones
    if (times := _from_iso(texts, "UTC")) is not None:
        return times
    if (times := _from_iso(texts, None)) is not None or (times := _from_compact(texts)) is not None:
        return _shifted(times, zone)
    try:
        figures = pa.array(texts).cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        figures = numbers(labels(cells))
    return _from_words(texts, zone) if np.isinf(figures).any() else _from_numbers(figures, zone)


def _zone_in(heading: str) -> str:
    names = "|".join([*filter(None, _HOURS_EAST), *_REGIONS, "CST", "IST", "AST"])
    pattern = rf"(?<![A-Za-z])(?:(?i:GMT|UTC) ?{_OFFSET}|[A-Z][a-z]+/[A-Z]\w+|{names})(?![A-Za-z])"
    heading = re.sub("[\u2212\u2013]", "-", heading)
    found = re.search(pattern, heading) or re.search(rf"(?i)(?<=_)(?:{names})$", heading)
    return found[0] if found else ""


def _from_iso(texts: "pd.Series[str]", zone: str | None) -> pd.DatetimeIndex | None:
    with contextlib.suppress(pa.ArrowInvalid):
        # A cast that fails on every row is slow, so a few rows try it first.
        pa.array(texts.dropna()[:10]).cast(pa.timestamp("us", zone))
        return _in_utc(pa.array(texts).cast(pa.timestamp("us", zone)).to_pandas())
    return None


def _from_compact(texts: "pd.Series[str]") -> pd.DatetimeIndex | None:
    """Digits from the year down, as in 20250314 and 20250314T093000."""
    present = texts.dropna()
    if not (present[:10].str.match(_COMPACT).all() and present.str.match(_COMPACT).all()):
        return None
    iso = pc.replace_substring_regex(pa.array(texts), _COMPACT, r"\1-\2-\3T\4:\5:\6.\7")
    return _from_iso(pd.Series(pc.utf8_rtrim(iso, "T:."), dtype="str").str[:26], None)


def _from_numbers(
    figures: NDArray[np.float64], zone: "str | pd.Series[str]"
) -> pd.DatetimeIndex | None:
    if np.isnan(figures).all():
        return None
    low, high = np.nanmin(figures), np.nanmax(figures)
    if low >= _SERIAL_2015 and high < _SERIAL_2050:
        milliseconds = np.round((figures - _SERIAL_1970) * 86_400_000)
        return _shifted(_in_utc(pd.Series((milliseconds * 1e3).astype("M8[us]"))), zone)
    if low < _YEAR_1973:
        return None
    # Seconds, milliseconds, microseconds or nanoseconds: a log may change from one to another.
    per_second = 1.0 if high < _YEAR_2039 else 1e3 ** np.floor(np.log10(figures / _YEAR_1973) / 3)
    seconds = figures / per_second
    if ((seconds >= _YEAR_2039) | ((seconds < _YEAR_2001) & (per_second > 1))).any() or high > 1e19:
        return None
    return _in_utc(pd.Series(np.round(figures * (1e6 / per_second)).astype("M8[us]")))


def _from_words(
    texts: "pd.Series[str]", default_zone: "str | pd.Series[str]"
) -> pd.DatetimeIndex | None:
    """Zones are taken off first, as pandas reads GMT-8 in the POSIX way, as east of Greenwich."""
    if texts.str.len().max() > 100:
        return None
    texts = texts.str.normalize("NFKC").str.replace("\u2212", "-", regex=False)
    parts = pc.extract_regex(pa.array(texts), _ZONED)
    clock, zones, year = (pd.Series(part, dtype="str") for part in parts.flatten())
    local = (clock + year).fillna(texts)
    times = _from_iso(local, None)
    times = _from_compact(local) if times is None else times
    if times is None and (times := _from_dates(local)) is None:
        return None
    return _shifted(times, zones.str.strip(" ,").replace("", None).fillna(default_zone))


def _shifted(times: pd.DatetimeIndex, zones: "str | pd.Series[str]") -> pd.DatetimeIndex | None:
    """Times that were read off clocks in ``zones``, in UTC. None if a zone is unclear."""
    if isinstance(zones, str):
        return _from_zone(times, zones)
    if (zones == "CDT").any():  # so CST is the same place in winter
        zones = zones.replace("CST", "-06")
    result = pd.Series(times)
    for zone, rows in zones.groupby(zones).indices.items():
        if (shifted := _from_zone(times[rows], str(zone))) is None:
            return None
        result.iloc[rows] = shifted
    return pd.DatetimeIndex(result)


def _from_dates(texts: "pd.Series[str]") -> pd.DatetimeIndex | None:
    """Dates as people write them. None if any holds what might be a zone."""
    present = texts.dropna()
    if not present.str.contains(r"[0-9]{4}|[0-9]+[/.-][0-9]+[/.-][0-9]").all():
        return None  # without a year, the parser would fill in today's date
    if present.str.replace(_DATE_WORDS, "", regex=True).str.contains(r"[A-Za-z+]").any():
        return None
    parts = present.str.extract(r"(?:^|[\s,])([0-9]{1,2})([/.-])([0-9]{1,2})[/.-]").dropna()
    first, second = parts[0].astype(int), parts[2].astype(int)
    day_first = bool((first > 12).any() or (parts[1] == ".").any())
    if day_first == (second > 12).any() and (first != second).any():
        return None
    with contextlib.suppress(ValueError, OverflowError, Warning):
        with warnings.catch_warnings(action="error"):
            times = pd.to_datetime(texts, format="mixed", dayfirst=day_first)
        return None if times.dt.tz else _in_utc(times)
    return None


def _from_zone(times: pd.DatetimeIndex, zone: str) -> pd.DatetimeIndex | None:
    # An offset settles it, whatever name follows: GMT-0800 (Pacific Standard Time).
    pattern = rf"\(?(?i:GMT|UTC?)? ?({_OFFSET})\)?(?: ?[(\[].*| [A-Z]{{3,5}}| [+-][0-9]{{2,4}})?"
    if match := re.fullmatch(pattern, zone):
        digits = re.sub("[^0-9]", "", match[1])
        hours, minutes = (int(digits), 0) if len(digits) < 3 else divmod(int(digits), 100)
        east = (hours + minutes / 60) * (-1 if match[1][0] == "-" else 1)
        return times - pd.Timedelta(minutes=round(60 * east)) if hours <= 14 else None
    name = re.sub(r"^Z(?=\[).*", "Z", zone).strip("()[]")
    if name.upper() in _HOURS_EAST:
        return times - pd.Timedelta(hours=_HOURS_EAST[name.upper()]) if name else times
    with contextlib.suppress(KeyError, ValueError, OSError):
        if "/" in (name := _REGIONS.get(name.upper(), name)):
            # The hour that comes twice, when the clocks go back, is taken as the first.
            first = np.ones(len(times), dtype=bool)
            local = times.tz_localize(None).tz_localize(ZoneInfo(name), first, "shift_forward")
            return local.tz_convert("UTC")
    return None


def _in_utc(moments: pd.Series) -> pd.DatetimeIndex:
    index = pd.DatetimeIndex(moments).as_unit("us")
    return index.tz_convert("UTC") if index.tz else index.tz_localize("UTC")
