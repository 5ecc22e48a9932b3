"""The subcommands. Each takes KEY=VALUE words, and imports its libraries only when it runs."""

import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lp_bench.checks import choice
from lp_bench.cli.process import tuned_imports, within_capacity
from lp_bench.errors import require
from lp_bench.runs.output.result import Result
from lp_bench.serving.shards import NO_SHARDS_OF_TOP, checked_shard

_SHOWN_ROWS = 30
#: For each task of `predict` other than the lists, the settings that mean nothing to it.
_UNREAD = {
    "top": ("k",),
    "similar": ("nodes", "exclude", "exact", "explain", "missing"),
    "pairs": ("nodes", "candidates", "exclude", "missing"),
}


def predict(
    run: str,
    out: str | None = None,
    k: int | None = None,
    nodes: list | str | None = None,
    top: int | None = None,
    similar: list | str | None = None,
    pairs: str | None = None,
    new_nodes: str | None = None,
    edges: str | None = None,
    candidates: list | str | None = None,
    exclude: list | str | None = None,
    exact: bool = False,
    explain: bool = False,
    show: list | str | None = None,
    missing: float | None = None,
    side: str | None = None,
    shard: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    device: str = "cpu",
    plugin: str | None = None,
) -> None:
    """Recommend new links, or score given pairs.

    run=DIR          a finished run
    out=FILE         .csv, .tsv or .parquet; without it, the first rows are shown
    k=10             links per node
    nodes=[a,b]      whom to recommend for, as a list or a file; by default everyone
    top=100          the best new links of the whole graph, or of nodes, instead
    similar=[a,b]    the nodes that are most like these, instead
    pairs=FILE       score these pairs instead
    new_nodes=FILE   features of nodes without edges, to recommend for
    edges=FILE       more edges and nodes, laid out as in training; nothing is trained
    side=source      the side of nodes, similar or new_nodes in a bipartite graph: source or target
    candidates=...   the only nodes to offer, as a list or a file
    exclude=...      nodes never to offer, or a file of pairs
    exact=true       score every pair even where a shortlist would be used
    explain=true     name the neighbours and the views behind each link
    show=[title]     add these columns of the node table
    missing=0.1      the share of all links that the data lacks, for the probabilities
    shard=2/8        only the second of eight equal parts of the nodes or pairs, for job arrays
    header=true      whether the files have a header, if that is unclear
    encoding=cp1252  their encoding, if it is not UTF-8
    decimal=comma    with dayfirst=true, how new_nodes and edges spell values, if that is unclear
    device=cuda      where to score
    plugin=MODULE    the module that defines your own model class
    """
    choices = _stated(
        k=k, nodes=nodes, candidates=candidates, exclude=exclude, missing=missing, show=show
    )
    choices |= _stated(exact=exact or None, explain=explain or None)
    _check_task(list(_stated(top=top, similar=similar, pairs=pairs)), choices)
    require(
        out is None or re.search(r"\.((csv|tsv)(\.gz)?|parquet)$", out, re.IGNORECASE),
        f"out={out} must be a file that ends in .csv, .tsv or .parquet.",
    )
    if shard is not None:
        require(top is None, NO_SHARDS_OF_TOP)
        checked_shard(shard)
    if decimal is not None:
        choice("decimal", decimal, ("point", "comma"))
    predictor = _open(run, plugin, device)
    reading = _stated(header=header, encoding=encoding)
    with within_capacity():
        spelling = _stated(decimal=decimal, dayfirst=dayfirst)
        if new_nodes is not None:
            predictor = predictor.with_new_nodes(new_nodes, side, **reading, **spelling)
        if edges is not None:
            predictor = predictor.with_edges(edges, exact=exact, **reading, **spelling)
        lists = choices | _stated(side=side, shard=shard) | reading
        if pairs is not None:
            frame = predictor.score_table(pairs, explain, show or (), shard=shard, **reading)
        elif similar is not None:
            frame = predictor.similar(similar, **lists)
        elif top is not None:
            frame = predictor.top_pairs(top, **lists)
        else:
            frame = predictor.top_k(**lists)
    _deliver(frame, out)
    for note in (*predictor.dataset.notes, *predictor.names.notes):
        print(note, file=sys.stderr)
    if similar is None:
        print(predictor.answers.meaning(frame, missing), file=sys.stderr)


def _check_task(tasks: list[str], choices: dict[str, Any]) -> None:
    """Refuse two tasks at once, and settings that the task would ignore."""
    require(len(tasks) < 2, f"{' and '.join(tasks)} are separate tasks: give one of them.")
    for task in tasks:
        unread = [name for name in _UNREAD[task] if name in choices]
        require(not unread, f"{task}= has no use for {' or '.join(unread)}: leave that out.")


def _stated(**settings: Any) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value is not None}


def _deliver(frame: Any, out: str | None) -> None:
    """Save the table, or show its first rows."""
    from lp_bench.data.files.output import write_table

    if out is not None:
        write_table(frame, Path(out).expanduser())
        print(f"Saved {len(frame):,} rows to {out}")
    elif frame.empty:
        print("No link is left to offer.")
    else:
        print(frame.head(_SHOWN_ROWS).to_string(index=False))
        if len(frame) > _SHOWN_ROWS:
            print(f"... {len(frame):,} rows in all: add out=FILE to save them.")


def export(run: str, out: str, plugin: str | None = None) -> None:
    """Write node embeddings with their names and, for a graph-free model, ONNX files.

    run=DIR          a finished run
    out=DIR          where the files go
    plugin=MODULE    the module that defines your own model class
    """
    predictor = _open(run, plugin)
    from lp_bench.serving.export import write_export

    files = write_export(predictor, Path(out).expanduser())
    print(f"Saved {', '.join(files)} in {out}")


def evaluate(run: str, scores: str, name: str, out: str) -> None:
    """Evaluate another program's scores on a saved split, into a result that `report` reads.

    run=DIR          a run trained with save=[split]
    scores=FILE      the columns source, target, score; seed and stage (valid or test) if need be
    name=NAME        the model's name in tables
    out=DIR          where result.json goes
    """
    base = Result.read(run)
    with tuned_imports():
        from lp_bench.runs.output.screen import Screen
        from lp_bench.serving.outside import evaluate_scores

    Screen().conclude(evaluate_scores(base, scores, name, Path(out).expanduser().absolute()))


def report(runs: list | str, out: str | None = None, metrics: list | str | None = None) -> None:
    """Turn results into tables and plots.

    runs=DIR         a folder that is searched for results, or a list [DIR,DIR]
    out=DIR          where index.html and the Markdown, LaTeX and CSV tables go
    metrics=[a,b]    one table for each; by default, those that suit each protocol
    """
    from lp_bench.reports.making import make_report

    folders = [runs] if isinstance(runs, str) else runs
    names = [metrics] if isinstance(metrics, str) else metrics
    target = None if out is None else Path(out).expanduser()
    make_report([Path(folder).expanduser() for folder in folders], target, names)


def dashboard(entity: str, project: str = "lp_bench", metric: str = "auc") -> None:
    """Publish the W&B dashboard: a leaderboard, accuracy against time, and hyperparameters.

    entity=NAME      your W&B user or team
    project=NAME     the project that logger=wandb wrote to
    metric=auc       the test metric to show
    """
    from lp_bench.reports.dashboard import publish

    print(publish(entity, project, metric))


def _open(run: str, plugin: str | None, device: str = "cpu") -> Any:
    Result.read(run)  # Fails before the slow imports.
    with tuned_imports():
        from lp_bench.runs.building import import_plugin
        from lp_bench.serving.predictor import load

    import_plugin(plugin)
    return load(run, device)


COMMANDS: dict[str, Callable[..., None]] = {
    command.__name__: command for command in (predict, export, evaluate, report, dashboard)
}
