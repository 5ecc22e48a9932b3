"""Edge lists and node features, as people save them."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from torch.testing import assert_close

from lp_bench import LPBenchError
from lp_bench.data.files.edges import load
from lp_bench.data.splits import ProductionSplit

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


def read(text, name="edges.csv", features=None, **settings):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    if isinstance(features, str):
        Path("nodes.csv").write_text(features, encoding="utf-8")
        features = "nodes.csv"
    return load(name, features, **settings)


def links(dataset):
    graph = dataset.graph
    weights = [1] * graph.num_edges if graph.weights is None else graph.weights.tolist()
    return {
        frozenset(dataset.names[i] for i in e): w
        for e, w in zip(graph.edges.T.tolist(), weights, strict=True)
    }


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
    found = links(read(text, **settings))
    assert len(found) == 3 + first.endswith("9") and frozenset(first.split()) in found


def test_a_dataframes_index_and_vector_columns():
    edges = pd.DataFrame({"a": [0, 1, 2], "b": [1, 2, 3]}, index=pd.Index([7, 8, 9], name="ts"))
    nodes = pd.DataFrame({"vector": [[0.5, 1], [0.5, 3], [1.5, 1], [1.5, 3]]})
    assert load(edges, nodes).graph.features.tolist() == [[-1, -1], [-1, 1], [1, -1], [1, 1]]
    with pytest.raises(LPBenchError, match="could both name"):
        load(edges, nodes.assign(rank=[3, 2, 1, 0]))


def test_it_says_what_it_merged():
    dataset = read("a b\nb a\na b\nc c\nb c\n")
    assert "merged 1 duplicates and 1 reverse directions; dropped 1 self-loops" in dataset.notes[-1]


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


@given(st.text(st.sampled_from('ab1.,; \t"#\n\r\n\n'), max_size=60))
def test_any_text_gives_a_graph_or_a_message(text):
    try:
        dataset = read(text)
    except LPBenchError as error:
        assert "edges.csv" in str(error)
    else:
        assert len(dataset.names) == dataset.graph.num_nodes


def test_sides_are_found_and_may_share_names():
    assert read("from,to\na,x\nb,x\nb,y\n").graph.left == 2
    dataset = read("userId,movieId\n1,1\n1,2\n2,1\n")
    assert (dataset.graph.left, dataset.graph.num_edges, dataset.names) == (
        2,
        3,
        ["1", "2", "1", "2"],
    )


PATH = "from,to\na,b\nb,c\nc,d\n"
TEXTS = ["red fox runs", "red hen sits here", "the fox sits", ""]
TABLE = "size,name,kind,about\n" + "".join(
    f"{size},{name},{kind},{text}\n"
    for size, name, kind, text in zip([1, 3, "NA", 8], "abcd", "xXyy", TEXTS, strict=True)
)


def test_a_node_table_equals_scikit_learn():
    x, sizes = read(PATH, features=TABLE).graph.features.to_dense(), np.array([1, 3, 3, 8])
    parts = [
        ((sizes - sizes.mean()) / sizes.std())[:, None],
        [[0], [0], [1], [0]],
        np.eye(2)[[0, 0, 1, 1]],
    ]
    assert_close(
        x,
        torch.tensor(
            np.hstack([*parts, TfidfVectorizer(min_df=2).fit_transform(TEXTS).toarray()])
        ).float(),
    )


def test_feature_rows_and_arrays():
    rows = "node,feature,value\nb,f,2\na,f,1\na,g,3\na,g,3\nlone,g,5\n"
    dataset = read(PATH, features=rows)
    assert dataset.names[-1] == "lone"
    assert dataset.graph.features.to_dense().tolist() == [[1, 3], [2, 0], [0, 0], [0, 0], [0, 5]]
    x = np.arange(24.0).reshape(12, 2)
    scipy.sparse.save_npz("x.npz", scipy.sparse.csr_array(x))
    for source in (x, Path("x.npz")):
        assert read("2 10\n10 1\n", features=source).graph.features.tolist() == x.tolist()


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (TABLE + "2,a,x,more\n", "line 6: name 'a' has a second row"),
        (TABLE.replace("8,", "inf,"), "line 5: size 'inf' is not a finite"),
        ("node,feature,value\na,f,1\na,f,2\n", "line 3: node 'a' has a second value"),
        ("id,size\np,1\nq,2\n", "names a node"),
    ],
)
def test_faults_in_features(features, message):
    with pytest.raises(LPBenchError, match=message):
        read(PATH, features=features)


def test_new_nodes_play_no_part_in_fitted_preprocessing():
    edges = pd.DataFrame(np.random.default_rng(0).integers(60, size=(400, 2)))
    nodes = pd.DataFrame({"node": range(60), "size": np.arange(60.0), "kind": ["x", "y"] * 30})
    first = ProductionSplit(load(edges, nodes), new=0.3)
    nodes.loc[first.new.numpy(), ["size", "kind"]] = 1e6, "other"
    second = ProductionSplit(load(edges, nodes), new=0.3)
    assert first.stages.train.fingerprint == second.stages.train.fingerprint
    assert first.stages.test.graph.fingerprint != second.stages.test.graph.fingerprint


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


def test_a_date_that_stands_for_never():
    times = read("from,to,day\na,b,9999-12-31\nb,c,1970-01-02\n", time=3).events.times
    assert times.tolist() == [253402214400, 86400]


@given(st.sampled_from(["parquet", "npy", "npz"]), st.floats(0, 0.999), st.integers(0, 255))
def test_any_damage_to_a_binary_file_gives_a_graph_or_a_message(ending, place, byte):
    pd.DataFrame({"a": [0, 1, 2], "b": [1, 2, 0]}).to_parquet("file.parquet")
    np.save("file.npy", [[0, 1], [1, 2], [2, 0]])
    scipy.sparse.save_npz("file.npz", scipy.sparse.eye_array(3).tocsr())
    content = bytearray(Path(f"file.{ending}").read_bytes())
    content[int(place * len(content))] = byte
    Path(f"file.{ending}").write_bytes(content)
    try:
        dataset = load("file.npy", "file.npz") if ending == "npz" else load(f"file.{ending}")
    except LPBenchError as error:
        assert "file." in str(error)
    else:
        assert len(dataset.names) == dataset.graph.num_nodes
