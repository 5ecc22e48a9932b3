"""Edge lists in text, as people save them."""

import bz2
import csv
import gzip
import io
import lzma

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import lines, links, read

from lp_bench import LPBenchError
from lp_bench.data.files import opening
from lp_bench.data.files.edges import load

ROWS = [
    ("007", "NA", "0.5"),
    ("NA", "Zoë", "2"),
    ("Zoë", "007", "1.25"),
    ("7", "007", "3"),
    ("1e3", "#tag", "4"),
]
LINKS = {frozenset(row[:2]): float(row[2]) for row in ROWS}
CLEAN = "source,target,weight\n" + "".join(",".join(row) + "\n" for row in ROWS)
BODY = CLEAN.partition("\n")[2]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("0.5", '"0,5"').replace("1.25", '"1,25"'),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.rstrip(),
        CLEAN.replace("ë", "e\u0308", 1),
        "Links of 2024\n\n" + CLEAN,
        "Links of 2024,,\nMade in May, by the lab,\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "# Directed graph, 5 edges\n# From\tTo\n" + CLEAN + "% end\n",
        "SOURCE,Target,Weight\n" + BODY,
        "weight,to,from\n" + "".join(f"{w},{v},{u}\n" for u, v, w in ROWS),
        ","
        + CLEAN.partition("\n")[0]
        + "\n"
        + "".join(f"{i},{','.join(row)}\n" for i, row in enumerate(ROWS)),
        "hero,friend,weight\n" + BODY,
    ],
)
def test_ordinary_forms_give_the_clean_graph(text):
    assert links(read(text)) == LINKS


def test_other_formats_and_positions():
    assert links(read(gzip.compress(CLEAN.encode()), "edges.csv.gz")) == LINKS
    assert links(read(BODY, weight=3)) == LINKS
    assert links(read(CLEAN.encode("cp1252"), encoding="cp1252")) == LINKS
    frame = pd.DataFrame(ROWS, columns=["a", "b", "strength"]).astype({"strength": float})
    frame.to_parquet("edges.parquet")
    assert links(load("edges.parquet", weight="Strength")) == links(load(frame, weight=3)) == LINKS
    np.save("edges.npy", [[0, 1, 2], [1, 2, 10]])
    assert set(links(load("edges.npy"))) == {frozenset(pair) for pair in ("01", "12", ("2", "10"))}


@pytest.mark.parametrize(
    ("text", "settings", "first"),
    [
        ("1,9\n3,4\n4,5\n5,3\n", {}, "1 9"),
        ("ann,bob,1\ncy,di,2\ncy,ed,3\n", {}, "ann bob"),
        ("user1,item1\nuser2,item2\nuser2,item3\n", {}, "user1 item1"),
        ("node1 node2\nnode2 node3\nnode3 node4\n", {}, "node1 node2"),
        ("node1,node2\nann,bob\nbob,cy\ncy,di\n", {}, "ann bob"),
        ("time,sender,receiver\n1,a,b\n2,b,c\n3,c,d\n", {"time": "time"}, "a b"),
        ("id,parent_id,weight\na,b,1\nb,c,1\nc,d,1\n", {}, "a b"),
        ("#\tsource\ttarget\n1\ta\tb\n2\tb\tc\n3\tc\td\n", {}, "a b"),
        ("1 2\n#3 4\n2 5\n5 6\n", {}, "1 2"),
        ("from,to\na,b\n% Arabica,b\n# 1 Crush,b\n", {}, "a b"),
    ],
)
def test_no_row_is_lost_and_the_ends_are_found(text, settings, first):
    found = links(read(text, bipartite=False, **settings))
    assert len(found) == 3 + first.endswith("9") and frozenset(first.split()) in found


def test_it_says_what_it_merged():
    dataset = read("a b\nb a\na b\nc c\nb c\n")
    assert "merged 1 duplicates and 1 reverse directions; dropped 1 self-loops" in dataset.notes[-2]


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (CLEAN + "x,y\n", {}, "line 7: 2 fields"),
        ("\n" + CLEAN + "x,y,1,2\n", {}, "line 8: 4 fields"),
        ("x\n" + BODY, {}, "line 1: 1 field"),
        (CLEAN + "x,,1\n", {}, "line 7: target is empty"),
        (CLEAN + "x,y,inf\n", {}, "line 7: weight 'inf' is not a finite"),
        (CLEAN + "x,y,1e999\n", {}, "line 7: weight '1e999' is not a finite"),
        (CLEAN + "x,y,-1\n", {}, "line 7: weight '-1' is not a positive"),
        (CLEAN + CLEAN, {}, "line 7: source 'source' repeats the header"),
        (CLEAN + 'x,"y\nz,w",1\n', {}, "line 7: target"),
        (CLEAN, {"source": "src"}, "no column 'src'"),
        ("ann,bob\ncy,di\ncy,ed\n", {}, "dataset.header"),
        ("from;to;weight\na;b;1,234\nb;c;2\n", {}, "dataset.decimal"),
        ("from,to,day\na,b,01/02/2024\nb,c,03/04/2024\n", {"time": "day"}, "dataset.dayfirst"),
        (
            "from,to,day\na,b,2024-01-02\nb,c,May\n",
            {"time": "day"},
            "line 3: day 'May' is not a date",
        ),
        ("source,weight\na,1\nb,2\n", {}, "no target column"),
        ('from,to,note\na,b,ok\nb,c,"great\nc,d,ok\n', {}, "line 3: a quote"),
        ("id,boss_id,since\n1,2,2001\n2,3,2002\n3,1,2005\n", {}, "dataset.source"),
        ("source,target\n", {}, "no rows"),
        ("", {}, "no rows"),
        ("1\n2\n3\n", {}, "one column"),
        (CLEAN.encode("utf-16"), {}, "UTF-8"),
    ],
)
def test_faults_are_named_with_their_line(text, settings, message):
    with pytest.raises(LPBenchError, match=message):
        read(text, **settings)


TRIANGLE = {frozenset(pair) for pair in ("12", "23", "13")}


def test_ids_that_became_floats_name_the_same_nodes():
    assert set(links(read("source,target\n1,2.0\n2,3.0\n3,1.0\n"))) == TRIANGLE
    assert read("source,target\n1.0,2.0\n2.0,1.5\n").names == ["1.0", "1.5", "2.0"]
    assert load(pd.DataFrame({"a": [1, 2], "b": [2.0, 1.5]})).names == ["1", "2", "1.5"]


def test_grouped_frames_padded_names_and_byte_orders():
    frame = pd.DataFrame({"a": ["1", "2 ", "3"], "b": [*"231"], "n": 7, "w": 8})
    frame.groupby(["a", "b"]).sum().to_parquet("edges.parquet")
    np.save("edges.npy", np.array([[1, 2], [2, 3], [3, 1]], ">i4"))
    assert set(links(load("edges.parquet"))) == set(links(load("edges.npy"))) == TRIANGLE
    np.save("edges.npy", 1 - np.eye(3))
    assert load("edges.npy").graph.num_edges == 3


def test_numbered_names_are_not_comments():
    assert len(links(read("source,target\n#1,#2\n#2,y\nx,#1\n"))) == 3


@pytest.mark.parametrize(("ending", "pack"), [("bz2", bz2.compress), ("xz", lzma.compress)])
def test_packed_files(ending, pack):
    packed = pack(CLEAN.encode())
    assert links(read(packed, f"edges.csv.{ending}")) == LINKS
    with pytest.raises(LPBenchError, match="cut short"):
        read(packed[:-9], f"edges.csv.{ending}")


@pytest.mark.parametrize(
    "text",
    [
        "```csv\n" + CLEAN + "```\n",
        CLEAN + "Total,,10.75\n",
        CLEAN.replace("\n", ",,\n", 2),
        "# source target weight\n" + BODY.replace(",", " "),
        '"source" "target" "weight"\n'
        + lines([(f'"{i}"', f'"{u}"', f'"{v}"', w) for i, (u, v, w) in enumerate(ROWS)], " "),
        CLEAN.replace("007", '"007"').replace(",", ", "),
    ],
)
def test_what_stands_around_the_rows_is_no_link(text):
    assert links(read(text)) == LINKS


@pytest.mark.parametrize(
    ("content", "remedy"),
    [
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
        ("Links\n" + BODY, {"skip": 1}),
        (CLEAN.replace("0.5", "high"), {"weight": "false"}),
        ("1 2\n3 4 5\n6 7\n", {"format": "adjacency"}),
    ],
)
def test_the_remedy_that_a_message_names_works(content, remedy):
    [(name, value)] = remedy.items()
    with pytest.raises(LPBenchError, match=f"dataset.{name}={value}"):
        read(content)
    assert read(content, **remedy).graph.num_edges >= 4


NAME = st.text("ab1é ,;|\"'", min_size=1, max_size=6).map(lambda name: f"n{name}n")


@given(st.lists(st.tuples(NAME, NAME), min_size=3, max_size=12), st.sampled_from(",;\t|"))
def test_whatever_the_csv_module_writes_is_read_back(rows, separator):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL)
    writer.writerows([("source", "target"), ("u", "v"), *rows])
    wanted = {frozenset(row) for row in [("u", "v"), *rows] if row[0] != row[1]}
    assert set(links(read(text.getvalue(), bipartite=False))) == wanted


@pytest.mark.parametrize("note", ["short", '"two\nlines"'])
def test_rows_and_line_numbers_survive_the_ends_of_blocks(note):
    padding = "x" * 1000
    rows = [(i, i + 1, padding, note if i > 4100 else "") for i in range(9000)]
    text = lines(rows, header="source,target,padding,note")
    assert len(text) > 2 * opening._BLOCK
    assert read(text).graph.num_edges == len(rows)
    with pytest.raises(LPBenchError, match=f"line {text.count(chr(10)) + 1}: 2 fields"):
        read(text + "a,b\n")


def test_names_that_look_alike_are_pointed_out():
    assert "'Ann' and 'ann'" in " ".join(read("from,to\nann,bob\nAnn,cy\nbob,cy\n").notes)
