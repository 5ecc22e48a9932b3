"""Where a table has one sensible reading it is used, and where it has two the user is asked."""

import shlex
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
from reading import answers, lines, links, read

import lp_bench
from lp_bench import LPBenchError
from lp_bench.data.files.edges import load


def test_sides_are_found_and_may_share_names():
    assert read("from,to\na,x\nb,x\nb,y\n").graph.space.left == 2
    dataset = read("userId,movieId\n1,1\n1,2\n2,1\n")
    assert (dataset.graph.space.left, dataset.graph.num_edges, dataset.names) == (
        2,
        3,
        ["1", "2", "1", "2"],
    )


GRAPH = nx.gnm_random_graph(40, 120, seed=0)
EDGES = list(GRAPH.edges)
NAMED = [(f"n{u}", f"n{v}") for u, v in EDGES]
ABSENT = list(nx.non_edges(GRAPH))[::7]
DAY = "2024-03-{:02}".format
RELATIONS = ("treats", "causes", "binds")


def unordered(pairs):
    return {frozenset(map(str, pair)) for pair in pairs}


def ordered(pairs):
    return {tuple(map(str, pair)) for pair in pairs}


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("date,sender,recipient", lambda i, u, v: (DAY(1 + i % 28), u, v)),
        ("sent,payer,payee,amount", lambda i, u, v: (DAY(1 + i % 28), u, v, i / 7)),
        ("tx,payer,payee", lambda i, u, v: (f"T{i}", u, v)),
        ("pmid,gene_1,gene_2", lambda i, u, v: (i // 2, u, v)),
        ("who,how,whom", lambda i, u, v: (u, RELATIONS[i % 3], v)),
        ("hero,friend,messages", lambda i, u, v: (u, v, i)),
        ("0,1", lambda i, u, v: (u, v)),
        (None, lambda i, u, v: (u, RELATIONS[i % 3], v)),
        (None, lambda i, u, v: (RELATIONS[i % 3], u, v)),
        (None, lambda i, u, v: (u, v, RELATIONS[i % 3])),
        (None, lambda i, u, v: (i, u, v)),
    ],
)
def test_the_ends_are_found_among_other_columns(header, row):
    text = lines([row(i, u, v) for i, (u, v) in enumerate(NAMED)], header=header)
    assert links(read(text)) == dict.fromkeys(unordered(NAMED), 1)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (None, lambda i, u, v: (u, i % 3, v)),
        (None, lambda i, u, v: (u, RELATIONS[i % 3], v)),
        (None, lambda i, u, v: (1_500_000_000 + i, u, v)),
        ("h,r,t", lambda i, u, v: (u, i % 3, v)),
        ("payment,payer,payee", lambda i, u, v: (1000 + i, u, v)),
    ],
)
def test_among_numbers_the_likeliest_ends_are_offered_first(header, row):
    text = lines([row(i, u, v) for i, (u, v) in enumerate(EDGES)], header=header)
    one_kind = next(answer for answer in answers(text) if not answer.get("bipartite"))
    assert links(read(text, **one_kind)) == dict.fromkeys(unordered(EDGES), 1)


@pytest.mark.parametrize("header", ["Invoice,Stock,Count,CustomerID", "Beleg,Artikel,Zahl,Kunde"])
def test_order_lines_ask_which_columns(header):
    rows = [(5000 + i // 2, f"s{v}", 2, f"c{u}") for i, (u, v) in enumerate(EDGES)]
    text = lines(rows, header=header)
    graphs = [unordered(links(read(text, **answer))) for answer in answers(text)]
    assert unordered((row[1], row[3]) for row in rows) in graphs


@pytest.mark.parametrize("header", ["author_id,paper_id", "user_id:token,item_id:token"])
def test_people_and_things_are_two_kinds(header):
    assert set(links(read(lines(EDGES, header=header)))) == ordered(EDGES)


@pytest.mark.parametrize("header", [None, "a,b", "id_1,id_2", "user,friend", "page,linked_page"])
def test_a_plain_list_needs_no_setting(header):
    assert set(links(read(lines(EDGES, header=header)))) == unordered(EDGES)


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("compound,disease", EDGES),
        ("gene_symbol,drug_symbol", EDGES),
        (None, [(u, v, 1 + i % 5, 884032853 + i) for i, (u, v) in enumerate(EDGES)]),
        (None, [(u, v) for u in range(5) for v in range(9) if (u + v) % 3]),
    ],
)
def test_numbers_that_may_be_two_kinds_are_asked_about(header, rows):
    text = lines(rows, header=header)
    two_kinds, one_kind = answers(text)
    assert set(links(read(text, **two_kinds))) == ordered(row[:2] for row in rows)
    assert not read(text, **one_kind).graph.space.bipartite


def test_a_third_column_without_a_header_is_the_weight():
    rows = [(u, v, 1 + i % 9) for i, (u, v) in enumerate(EDGES)]
    assert links(read(lines(rows, " "))) == {frozenset(map(str, r[:2])): r[2] for r in rows}


@pytest.mark.parametrize(
    ("title", "yes", "no"),
    [
        ("label", 1, 0),
        ("interacts", "yes", "no"),
        ("Is Link", True, False),
        ("rating", 5, -10),
        ("sign", "+", "-"),
        ("weight", 1, 0),
        ("class", "edge", "none"),
        (None, 1, -1),
    ],
)
def test_rows_that_may_be_no_links_are_asked_about(title, yes, no):
    rows = [(*pair, yes) for pair in EDGES] + [(*pair, no) for pair in ABSENT]
    text = lines(rows, header=title and f"node_1,node_2,{title}")
    some, *_, every = answers(text)
    assert links(read(text, **some)) == dict.fromkeys(unordered(EDGES), 1)
    assert set(links(read(text, **every))) == unordered(EDGES + ABSENT)


def test_one_answer_settles_every_question():
    rows = [(*pair, 1) for pair in EDGES] + [(*pair, 0) for pair in ABSENT]
    text = lines(rows, header="compound,disease,label")
    assert len({read(text, **answer).graph.fingerprint for answer in answers(text)}) == 4


def test_another_filter_does_not_hide_a_label():
    rows = [(*pair, i % 2, i % 5) for i, pair in enumerate(EDGES)]
    text = lines(rows, header="source,target,label,stars")
    assert answers(text, where="stars>1")[0] == {"where": ["stars>1", "label>0"]}


@pytest.mark.parametrize("gap", ["", "\\N", "NaN"])
def test_rows_without_an_end_can_be_left_out(gap):
    text = lines([*EDGES, (3, gap)], header="source,target")
    [answer] = answers(text)
    assert set(links(read(text, **answer))) == unordered(EDGES)


def test_a_line_with_the_graphs_size_is_asked_about():
    text = lines([(40, 120), *EDGES], " ")
    assert set(links(read(text, **answers(text)[0]))) == unordered(EDGES)


FRAME = pd.DataFrame(NAMED, columns=["head", "tail"]).assign(
    relation=[RELATIONS[i % 3] for i in range(120)],
    stars=[i % 11 for i in range(120)],
    day=[DAY(1 + i % 28) for i in range(120)],
)


@pytest.mark.parametrize(
    ("where", "query"),
    [
        ("relation==Treats", "relation == 'treats'"),
        ("relation != 'binds'", "relation != 'binds'"),
        ("stars>=4", "stars >= 4"),
        ("4=4.0", "stars == 4"),
        (["stars<9.5", "day>2024-03-10"], "stars < 9.5 and day > '2024-03-10'"),
        ("[stars<=3,relation=causes]", "stars <= 3 and relation == 'causes'"),
        ("all", "stars >= 0"),
    ],
)
def test_filters_equal_pandas(where, query):
    wanted = unordered(FRAME.query(query)[["head", "tail"]].to_numpy())
    assert unordered(links(load(FRAME, where=where))) == wanted
    assert unordered(links(read(FRAME.to_csv(index=False), where=where))) == wanted


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("open('ran','w')", "is no filter"),
        ("stars>1 and stars<3", "is no filter"),
        ("stars==open('ran','w')", "No row"),
        ("stras>1", "no column 'stras'"),
        ("relation>3", "cannot be applied"),
    ],
)
def test_a_bad_filter_is_refused_and_never_run(where, message):
    with pytest.raises(LPBenchError, match=message):
        load(FRAME, where=where)
    assert not Path("ran").exists()


def test_merged_relations_are_named_with_the_filter_that_picks_one():
    assert "dataset.where=relation==treats" in " ".join(load(FRAME).notes)


def test_the_settings_of_a_question_work_when_pasted_into_a_shell(cli):
    rows = [(u, v, 1, 2) for u, v in EDGES] + [(u, v, 0, 2) for u, v in ABSENT] + [(1, "", 1, 2)]
    Path("pairs.csv").write_text(lines(rows, header="Drug (a),Disease Code,is link,n"))
    job = ["model=cn", "dataset.edges=pairs.csv", "hydra.run.dir=run"]
    message = cli(*job, fails=True)
    assert "0 | " in message
    first = next(line for line in message.splitlines() if line.startswith("  dataset."))
    assert "two kinds" in message.splitlines()[message.splitlines().index(first) + 1]
    cli(*job, *shlex.split(first))
    assert set(links(lp_bench.load("run").dataset)) == ordered(EDGES)
