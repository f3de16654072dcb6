import pandas as pd
import pytest

from arena import read_votes
from arena.files.times import read_times
from tests.test_arena.files.vote_files import INPUTS, notes

HEAD = "model_a,model_b,winner"


def times(*cells, heading=""):
    read = read_times(pd.Series(cells, dtype="str"), heading)
    return None if read is None else [str(one).removesuffix(":00+00:00") for one in read]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("gmt_offset.csv", ["2025-03-15 02:30Z", "2025-03-13 21:30Z"]),
        ("compact_time.csv", ["2025-03-14 09:30Z", "2025-03-15 10:30Z"]),
        ("date_column.csv", ["2024-05-01 00:00Z", "2025-05-01 00:00Z"]),
    ],
)
def test_the_times_of_a_file(name, expected):
    assert read_votes(INPUTS / name).time.tolist() == [*map(pd.Timestamp, expected)]


SAME_MOMENT = """
2025/03/14 9:30:00 AM GMT-8
2025/03/14 9:30:00 a.m. gmt-8
2025-03-14 09:30 UTC-8
2025-03-14 09:30:00 UTC\u221208:00
2025-03-14 23:00:00 UTC+05:30
2025-03-14 23:00:00 GMT +5:30
2025-03-14 23:00:00 (UTC+0530)
2025-03-14 09:30:00 -0800
2025-03-14 09:30:00.000 -08
2025-03-14 09:30:00 -0800 PST
2025-03-14 17:30:00 UTC
2025-03-14 17:30:00 +0000 UTC
Fri Mar 14 2025 09:30:00 GMT-0800 (Pacific Standard Time)
Sat Mar 15 2025 01:30:00 GMT+0800 (\u4e2d\u56fd\u6807\u51c6\u65f6\u95f4)
Fri, 14 Mar 2025 17:30:00 GMT
Fri, 14 Mar 2025 18:30:00 +0100
Fri Mar 14 10:30:00 PDT 2025
Fri Mar 14 09:30:00 -0800 2025
Fri Mar 14 17:30:00 2025
Fri Mar 14 09:30:00 2025 -0800
March 14, 2025 at 9:30:00\u202fAM UTC-8
March 14th 2025, 5:30 pm
3/14/2025 9:30 AM PST
3/14/2025 12:30pm est
3/14/2025 1:30 PM ET
14.03.2025 18:30 MEZ
2025-03-14 18:30 Europe/Berlin
2025-03-14 09:30 Etc/GMT+8
2025-03-14T18:30:00+01:00[Europe/Paris]
2025-03-14T17:30:00.000000000Z
202503141730
20250314173000
20250314173000.0
20250314173000000
20250314T173000Z
20250314T093000-0800
20250314_1730
20250314-173000
2025-03-14_17-30-00
1741973400
1741973400.0
1741973400000
1741973400000000
1741973400000000000
"""


@pytest.mark.parametrize("cell", SAME_MOMENT.strip().split("\n"))
def test_every_spelling_gives_the_same_moment(cell):
    assert times(cell, "") == ["2025-03-14 17:30", "NaT"]


@pytest.mark.parametrize(
    "cell",
    [
        *("2025-03-14 09:30 CST", "2025-03-14 09:30 IST", "2025-03-14 09:30 XYZ"),
        *("2025-03-14 09:30 Pacific Time", "2025-03-14 09:30 Mars/Base", "2025-03-14 09:30 GMT+25"),
        *("9:30 PST 14/03/2025", "14 Mar 2025 GMT-8", "14 Mar 2025 9 AM GMT-8", "Mon 01/02/2025"),
        *("250314093000", "2503140930", "140320250930", "2.02503E+11", "20250231", "0", "inf"),
    ],
)
def test_what_could_be_several_moments_is_not_read(cell):
    assert times(cell) is None


def test_rows_may_differ_in_zone_and_in_unit():
    winter, summer = "2025-01-14 09:30 CST", "2025-07-14 09:30 CDT"
    assert times(winter, summer) == ["2025-01-14 15:30", "2025-07-14 14:30"]
    assert times("1741973400", "1741973400000") == ["2025-03-14 17:30"] * 2
    compact = times("20250314", "2025031417", "N/A")
    assert compact == ["2025-03-14 00:00", "2025-03-14 17:00", "NaT"]


def test_a_heading_may_name_the_zone():
    for heading in ("Submitted (PST)", "time_pst", "Time (GMT-8)"):
        assert times("2025-03-14 09:30", heading=heading) == ["2025-03-14 17:30"]
    assert times("1741973400", heading="Time (PST)") == ["2025-03-14 17:30"]
    assert times("2025-03-14 09:30", heading="Time (IST)") is None


def test_a_date_and_a_time_of_day_are_joined(saved):
    frame = read_votes(saved(f"{HEAD},date,time\nx,y,a,2025-03-14,9:30\n"))
    assert frame.time[0] == pd.Timestamp("2025-03-14 09:30Z")


def test_a_date_column_of_other_things_stays_an_attribute(saved):
    assert read_votes(saved(f"{HEAD},date\nx,y,a,spring\n")).date[0] == "spring"
    assert "unclear_time" in notes(read_votes(saved(f"{HEAD},date\nx,y,a,01/02/2025\n")))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"time": "2025-03-14 09:30", "timezone": "America/Los_Angeles"}, "16:30"),
        ({"date": "2025-03-14", "time": "09:30", "tz": "-08:00"}, "17:30"),
        ({"time": "14 March 2025 9:30", "Time Zone": "CET"}, "08:30"),
        ({"time": "2025-03-14T09:30Z", "timezone": "PST"}, "09:30"),
        ({"Time (UTC)": "2025-03-14 09:30", "timezone": "PST"}, "09:30"),
        ({"Timestamp (UTC-8)": "2025-03-14 09:30"}, "17:30"),
        ({"Date": "2025-03-14", "Time (UTC\u22128)": "09:30"}, "17:30"),
    ],
)
def test_a_zone_in_another_column_or_in_the_heading(saved, cells, expected):
    votes = read_votes(
        saved(f"left,right,winner,{','.join(cells)}\nx,y,a,{','.join(cells.values())}\n")
    )
    assert votes["time"].tolist() == [pd.Timestamp(f"2025-03-14 {expected}Z")]


def test_an_unclear_zone_is_traced_to_its_column(saved):
    votes = read_votes(saved(f"{HEAD},time,TZ\nx,y,a,2025-03-14 09:30,CST\n"))
    assert "'TZ'" in notes(votes)["unclear_time"]
