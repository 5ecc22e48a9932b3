"""Results with chosen figures under `runs/`, and the report that they give."""

import json
from pathlib import Path

import pandas as pd

from lp_bench.runs.output.result import summarize
from lp_bench.storage.formats import RESULT

PROTOCOL = {"valid": 0.1, "test": 0.2, "valid_edges_at_test": True}
CODE = {"version": "0.2.0", "digest": "aaaaaaaaaaaaaaaa"}
NO_REMARKS = {"approximations": [], "warnings": []}
TEXT_FILES = ("index.html", "tables.md", "tables.tex", "notes.csv")


def made_up_runs(test, valid=0.9, first_seed=0, **parts):
    """One run for each item of `test`, which is an AUC or a dict of metrics."""
    runs = []
    for seed, scores in enumerate(test, first_seed):
        run = {
            "seed": seed,
            "split_hash": f"split {seed}",
            "seconds": {"fit": 1.0},
            "valid": {"auc": valid},
            "test": scores if isinstance(scores, dict) else {"auc": float(scores)},
        }
        runs.append(run | parts)
    return runs


def beside_entry(runs):
    return {"runs": runs, "summary": summarize(runs), "code": CODE} | NO_REMARKS


def write_result(folder, model, runs, settings=None, config=None, **parts):
    """`runs` may be plain test scores. `settings` are the model's, and `parts` replace keys."""
    if not (isinstance(runs[0], dict) and "seed" in runs[0]):
        runs = made_up_runs(runs)
    content = {
        "format": RESULT.version,
        "dataset": "cora",
        "graph": parts.get("dataset", "cora"),
        "split": "random",
        "protocol": PROTOCOL,
        "model": model,
        "monitor": "auc",
        "config": {"dataset": {}, "model": settings or {}} | (config or {}),
        "runs": runs,
        "summary": summarize(runs),
        "finished": "2026-01-01T00:00:00+00:00",
        "code": CODE,
        "teacher": None,
        "beside": {},
        "counts": None,
        "files": {},
        **NO_REMARKS,
    }
    path = Path("runs", folder, "result.json")
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(content | parts))
    return path


def write_failure(folder, model, reason, config=None, **parts):
    """What a failed job of a sweep leaves behind. `parts` replace keys."""
    content = {"dataset": "cora", "split": "random", "model": model, "reason": reason}
    content["config"] = {"dataset": {}, "model": {}} | (config or {})
    job = Path("runs", folder)
    job.mkdir(parents=True)
    (job / "error.json").write_text(json.dumps(content | parts))
    (job / "error.txt").write_text("Traceback")


class Written:
    """Runs the report. `cells` is tables.csv by model, and `texts` are all outputs that hold notes."""

    def __init__(self, cli, *words):
        self.shown = cli("report", "runs=runs", "out=out", *words)
        self.cells = pd.read_csv("out/tables.csv", index_col="model")
        self.tests = pd.read_csv("out/tests.csv")
        files = [Path("out", name).read_text(encoding="utf-8") for name in TEXT_FILES]
        self.page, self.markdown, self.latex, self.notes = files
        self.texts = [self.shown, *files]

    def says_everywhere(self, *phrases):
        return all(phrase in text for phrase in phrases for text in self.texts)
