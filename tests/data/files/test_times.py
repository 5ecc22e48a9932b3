"""Which column is a time, and how dates are spelled."""

import pandas as pd
import pytest
from reading import answers, lines, links, read

from lp_bench import LPBenchError
from lp_bench.data.files.edges import load


@pytest.mark.parametrize(
    "days",
    [
        "2024-02-01|2024-03-25",
        "01/02/2024|25/03/2024",
        "2/1/2024|3/25/2024",
        "01.02.24|25.03.24",
        "1 Feb 2024|March 25 2024",
        "2024-02-01T01:00+01:00|2024-03-25 00:00",
    ],
)
def test_date_spellings(days):
    first, second = days.split("|")
    assert read(f"from,to,day\na,b,{first}\nb,c,{second}\n", time=3).events.times.tolist() == [
        1706745600,
        1711324800,
    ]
    nodes = f"node,day\na,{first}\nb,{second}\n"
    assert read("from,to\na,b\nb,a\n", features=nodes).graph.features.tolist() == [[-1], [1]]


def test_a_date_that_stands_for_never():
    times = read("from,to,day\na,b,9999-12-31\nb,c,1970-01-02\n", time=3).events.times
    assert times.tolist() == [253402214400, 86400]


RING = [(f"n{i}", f"n{(i + 1) % 30}") for i in range(30)]
DAYS = [f"2024-03-{day:02}" for day in range(30, 0, -1)]
SECONDS = [1711756800 - 86400 * i for i in range(30)]


def ring_with(cells):
    return [(u, v, cell) for (u, v), cell in zip(RING, cells, strict=True)]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("from,to,timestamp", SECONDS),
        ("from,to,created", SECONDS),
        ("from,to,anything", DAYS),
        ("from,to,date", [f"Sat Mar {day[-2:]} 00:00:00 +0000 2024" for day in DAYS]),
        (None, SECONDS),
        (None, DAYS),
    ],
)
def test_a_plain_time_is_used_unless_it_is_turned_off(header, cells):
    text = lines(ring_with(cells), header=header)
    assert read(text).events.times.tolist() == SECONDS
    for off in (False, "false"):
        dataset = read(text, time=off)
        assert dataset.events is None and dataset.graph.weights is None


@pytest.mark.parametrize(
    ("title", "cells"), [("travel_time", range(30)), ("price", SECONDS), ("time", ["8:30"] * 30)]
)
def test_other_columns_are_no_time(title, cells):
    assert read(lines(ring_with(cells), header=f"from,to,{title}")).events is None


def test_dates_are_nodes_only_on_request():
    text = lines([(day, u) for u, _, day in ring_with(DAYS)], header="date,sender")
    [answer] = answers(text)
    assert read(text, **answer).graph.num_edges == 30


def test_a_time_too_coarse_to_split_by_is_dropped_with_a_note():
    dataset = read(lines(ring_with(DAYS[:2] * 15), header="from,to,date"))
    assert dataset.events is None and "too few different times" in " ".join(dataset.notes)


@pytest.mark.parametrize(
    ("header", "rows", "offered"),
    [
        ("from,to,start_date,end_date", [(*r, r[2]) for r in ring_with(DAYS)], "start_date"),
        ("from,to,release_date", ring_with(DAYS), "release_date"),
        ("from,to,week", ring_with(range(30)), "week"),
        (None, ring_with([2000 + i % 7 for i in range(30)]), 3),
    ],
)
def test_a_time_in_doubt_is_asked_about(header, rows, offered):
    text = lines(rows, header=header)
    first, *_, last = answers(text)
    assert first == {"time": offered} and last == {"time": False}
    assert read(text, **first).events is not None
    assert set(links(read(text, **last)).values()) == {1}


def test_a_time_without_an_offset_does_not_take_the_one_above_it():
    text = "from,to,time\na,b,2024-02-01T05:00+05:00\nb,c,2024-02-02T00:00\nc,d,2024-02-03\n"
    assert read(text).events.times.tolist() == [1706745600, 1706832000, 1706918400]


@pytest.mark.parametrize("dtype", ["datetime64[s]", "datetime64[ns, UTC]", "date32[pyarrow]"])
def test_a_frames_dates(dtype):
    frame = pd.DataFrame(RING, columns=["from", "to"])
    frame["seen"] = pd.to_datetime(DAYS, utc="UTC" in dtype).astype(dtype)
    assert load(frame).events.times.tolist() == SECONDS


def test_a_slip_among_the_times_names_its_line_and_a_way_on():
    text = lines(ring_with([*SECONDS[:-1], "soon"]), header="from,to,time")
    with pytest.raises(LPBenchError, match=r"line 31: time 'soon' .* dataset.time=false"):
        read(text)
    assert read(text, time=False).graph.num_edges == 30
