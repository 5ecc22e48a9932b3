"""The subcommands. Each takes KEY=VALUE words, and imports its libraries only when it runs."""

import inspect
import re
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from lp_bench.checks import choice
from lp_bench.errors import LPBenchError, require
from lp_bench.runs.output.result import Result
from lp_bench.startup import fast_imports

_SHOWN_ROWS = 30


def predict(
    run: str,
    out: str | None = None,
    k: int = 10,
    nodes: list | str | None = None,
    pairs: str | None = None,
    new_nodes: str | None = None,
    candidates: list | str | None = None,
    exclude: list | str | None = None,
    exact: bool = False,
    explain: bool = False,
    side: str | None = None,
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
    pairs=FILE       score these pairs instead
    new_nodes=FILE   features of nodes without edges, to recommend for
    side=source      the side of nodes or new_nodes in a bipartite graph: source or target
    candidates=...   the only nodes to offer, as a list or a file
    exclude=...      nodes never to offer, or a file of pairs
    exact=true       score every pair even where a shortlist would be used
    explain=true     name the views that carried each score (model=fusion)
    header=true      whether the files have a header, if that is unclear
    encoding=cp1252  their encoding, if it is not UTF-8
    decimal=comma    with dayfirst=true, how new_nodes spells values, if that is unclear
    device=cuda      where to score
    plugin=MODULE    the module that defines your own model class
    """
    require(
        pairs is None or (nodes, candidates, exclude) == (None, None, None),
        "pairs= scores exactly the given pairs: leave out nodes, candidates and exclude.",
    )
    require(
        out is None or re.search(r"\.((csv|tsv)(\.gz)?|parquet)$", out, re.IGNORECASE),
        f"out={out} must be a file that ends in .csv, .tsv or .parquet.",
    )
    predictor = _open(run, plugin, device)
    from lp_bench.data.files.output import write_table

    def stated(**settings: Any) -> dict[str, Any]:
        return {key: value for key, value in settings.items() if value is not None}

    reading = stated(header=header, encoding=encoding)
    if new_nodes is not None:
        spelling = stated(
            decimal=decimal and choice("decimal", decimal, ("point", "comma")), dayfirst=dayfirst
        )
        predictor = predictor.with_new_nodes(new_nodes, side, **reading, **spelling)
    if pairs is None:
        narrowed = stated(candidates=candidates, exclude=exclude, side=side)
        frame = predictor.top_k(nodes, k, exact=exact, explain=explain, **narrowed, **reading)
    else:
        frame = predictor.score_table(pairs, explain, **reading)
    if out is None:
        print(
            frame.head(_SHOWN_ROWS).to_string(index=False)
            if len(frame)
            else "No link is left to offer."
        )
        if len(frame) > _SHOWN_ROWS:
            print(f"... {len(frame):,} rows in all: add out=FILE to save them.")
    else:
        write_table(frame, Path(out).expanduser())
        print(f"Saved {len(frame):,} rows to {out}")
    print(
        *predictor.names.notes,
        *predictor.notes,
        "Scores rank pairs; they are not probabilities.",
        sep="\n",
        file=sys.stderr,
    )


def export(run: str, out: str, plugin: str | None = None) -> None:
    """Write node embeddings with their names and, for a graph-free model, ONNX files.

    run=DIR          a finished run
    out=DIR          where the files go
    plugin=MODULE    the module that defines your own model class
    """
    predictor = _open(run, plugin)
    from lp_bench.serving import export

    print(f"Saved {', '.join(export.export(predictor, Path(out).expanduser()))} in {out}")


def evaluate(run: str, scores: str, name: str, out: str) -> None:
    """Evaluate another program's scores on a saved split, into a result that `report` reads.

    run=DIR          a run trained with save=[split]
    scores=FILE      the columns source, target, score; seed and stage (valid or test) if need be
    name=NAME        the model's name in tables
    out=DIR          where result.json goes
    """
    base = Result.read(run)
    with fast_imports():
        from lp_bench.runs.output.screen import Screen
        from lp_bench.serving.outside import evaluate_scores

    Screen().end(evaluate_scores(base, scores, name, Path(out).expanduser().absolute()))


def report(runs: list | str, out: str | None = None, metrics: list | str | None = None) -> None:
    """Turn results into tables and plots.

    runs=DIR         a folder that is searched for results, or a list [DIR,DIR]
    out=DIR          where index.html and the Markdown, LaTeX and CSV tables go
    metrics=[a,b]    one table for each; by default, those that suit each protocol
    """
    from lp_bench.report import make_report

    folders = [runs] if isinstance(runs, str) else runs
    names = [metrics] if isinstance(metrics, str) else metrics
    make_report(
        [Path(f).expanduser() for f in folders], Path(out).expanduser() if out else None, names
    )


def dashboard(entity: str, project: str = "lp_bench", metric: str = "auc") -> None:
    """Publish the W&B dashboard: a leaderboard, accuracy against time, and hyperparameters.

    entity=NAME      your W&B user or team
    project=NAME     the project that logger=wandb wrote to
    metric=auc       the test metric to show
    """
    from lp_bench.report.dashboard import publish

    print(publish(entity, project, metric))


def _open(run: str, plugin: str | None, device: str = "cpu") -> Any:
    Result.read(run)  # Fails before the slow imports.
    try:
        if plugin:
            import_module(plugin)
    except ImportError as error:
        raise LPBenchError(f"Cannot import plugin={plugin} ({error}): check PYTHONPATH.") from error
    with fast_imports():
        from lp_bench.serving.predictor import load

    return load(run, device)


COMMANDS: dict[str, Callable[..., None]] = {
    c.__name__: c for c in (predict, export, evaluate, report, dashboard)
}


def dispatch(name: str, words: list[str]) -> None:
    command = COMMANDS[name]
    if {"-h", "--help"} & set(words):
        print(f"lp-bench {name} KEY=VALUE ...\n\n{inspect.getdoc(command)}")
        return
    parameters, settings = inspect.signature(command).parameters, {}
    for word in words:
        key, _, text = word.partition("=")
        require(text, f"Cannot read '{word}': write KEY=VALUE. See {name} --help.")
        settings[key] = _value(key, text, parameters[choice("setting", key, parameters)].annotation)
    for key, parameter in parameters.items():
        require(
            key in settings or parameter.default is not parameter.empty, f"{name} needs {key}=..."
        )
    try:
        command(**settings)
    except LPBenchError as error:  # The file readers name training's settings, which have a prefix.
        raise LPBenchError(
            re.sub(r"dataset\.(?=encoding|decimal|dayfirst)", "", str(error))
        ) from error


def _value(key: str, text: str, annotation: Any) -> Any:
    """Paths and names stay as typed."""
    kinds = getattr(annotation, "__args__", (annotation,))
    if bool in kinds:
        return choice(f"value of {key}", text.lower(), ("true", "false")) == "true"
    if int in kinds:
        require(text.isdecimal(), f"{key}={text} is not possible: use a whole number.")
        return int(text)
    if list in kinds and text[0] + text[-1] == "[]":
        items = re.findall(r"""\s*(?:"([^"]*)"|'([^']*)'|([^,]+?))\s*(?:,|$)""", text[1:-1])
        return ["".join(parts) for parts in items]
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
