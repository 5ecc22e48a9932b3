"""From a fitted model to its metrics on validation and test."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from torch import Tensor

from lp_bench.data.splits import Split
from lp_bench.graph import Graph, Stage
from lp_bench.metrics import DIRECTION, LinkMetrics, direction_share
from lp_bench.metrics.calibration import Tally
from lp_bench.metrics.degrees import auc_by_degree
from lp_bench.metrics.lists import is_list_metric
from lp_bench.metrics.ranks import is_pair_metric
from lp_bench.models import LinkPredictor
from lp_bench.models.lists import evaluate_lists, sought_links
from lp_bench.models.sharing import shared
from lp_bench.runs.settings.job import Job
from lp_bench.runs.training import fitting, visible_nodes
from lp_bench.runs.training.hardware import Hardware
from lp_bench.runs.training.sanity import doubts_about

STAGES = ("valid", "test")
_SHORTLIST = "The lists come from shortlists, as in predict; exact_lists=true scores all pairs."
_SAMPLE = "The {stage} lists are judged on a sample of {most:,} nodes; exact_lists=true takes all."
_SYMMETRIC = "This model gives u → v and v → u the same score. model=ranker tells them apart."
#: The most nodes whose lists are judged. The standard error of a recall is then under 0.8 and 0.3 points.
MOST_SOURCES = {"valid": 4096, "test": 32_768}


class Evaluation(NamedTuple):
    """What was measured of one model on one split."""

    #: The metrics of each stage, with what else a run in result.json says about them.
    record: dict[str, Any]
    #: The scores of each stage's pairs.
    scores: list[Tensor]
    approximations: list[str]
    warnings: list[str]
    seconds: float


def evaluate(stage: Stage, scores: Tensor, names: Sequence[str]) -> dict[str, float]:
    """The pair metrics of a stage's headline, and of each of its groups as GROUP/METRIC."""
    found: dict[str, float] = {}
    for group in stage.groups:
        metrics = LinkMetrics(names, sync_on_compute=False)
        metrics.update(*stage.separate(scores, group))
        prefix = f"{group}/" if group else ""
        found |= {prefix + name: float(value) for name, value in metrics.compute().items()}
    return found


def wanted_metrics(job: Job, monitor: str) -> list[str]:
    """The job's metrics, and those that selection needs."""
    names = [*job.metrics, monitor]
    if "@" in monitor:  # AUC stands in for it if any seed has too few negatives.
        names.append("auc")
    return list(dict.fromkeys(names))


def evaluate_model(
    model: LinkPredictor,
    split: Split,
    job: Job,
    monitor: str,
    hardware: Hardware,
    calibrate: bool = False,
) -> Evaluation:
    """Score both stages once, and compute the job's metrics.

    With `calibrate`, a job that makes lists also records how their scores fared.
    """
    started = time.perf_counter()
    names = wanted_metrics(job, monitor)
    list_names = [name for name in names if is_list_metric(name)]
    pair_names = [name for name in names if is_pair_metric(name)]
    stages = split.stages.scored
    scores = fitting.predict(model, stages, hardware)
    record: dict[str, Any] = {}
    for name, stage, stage_scores in zip(STAGES, stages, scores, strict=True):
        record[name] = evaluate(stage, stage_scores, pair_names)
        if DIRECTION in names and stage.both_ways is not None:
            [both_ways] = fitting.predict(model, [stage.both_ways], hardware)
            record[name][DIRECTION] = direction_share(*stage.both_ways.separate(both_ways))

    test = split.stages.test
    approximations = list(model.approximations(test.graph))
    if list_names:
        model.to(hardware.device)
        for name, stage, known in zip(STAGES, stages, split.earlier_links(), strict=True):
            most = None if job.exact_lists else MOST_SOURCES[name]
            shown, links = visible_nodes.for_lists(model, stage, known)
            shown = shared(shown, hardware.team)
            exact = job.exact_lists
            lists = evaluate_lists(model, shown, links, list_names, exact, most, calibrate)
            record[name] |= lists.values
            if lists.bins is not None:
                tally = _tally(lists.bins, split, stage, known)
                record.setdefault("calibration", {})[name] = tally._asdict()
            if lists.sampled:
                approximations.append(_SAMPLE.format(stage=name, most=most))
        record["shortlist"] = lists.shortlisted
        if lists.shortlisted:
            record["retrieval_recall"] = lists.retrieval_recall
            approximations.append(_SHORTLIST)
    for name in STAGES:
        record[name] = _in_order(record[name], names)
    record["by_degree"] = auc_by_degree(test, scores[1])
    warnings = doubts_about(test, scores[1])
    if test.graph.space.directed and not model.tells_direction:
        warnings.append(_SYMMETRIC)
    return Evaluation(record, scores, approximations, warnings, time.perf_counter() - started)


def _tally(bins: list[list[float]], split: Split, stage: Stage, known: Graph) -> Tally:
    """The bins, with the shares of the data's links that the stage seeks and does not know."""
    scores, pairs, hits = bins
    sought = sought_links(stage, known)[0].num_edges
    whole = split.dataset.graph
    if stage.graph.history is not None:
        return Tally(scores, pairs, hits, sought / whole.num_edges, unknown=None)
    links = float(whole.num_edges)
    if stage.graph.num_nodes < whole.num_nodes:  # Only the links among these nodes count.
        links = (known.num_edges + sought) / (1 - split.protocol.get("test", 0))
    return Tally(scores, pairs, hits, sought / links, unknown=1 - known.num_edges / links)


def _in_order(values: dict[str, float], names: list[str]) -> dict[str, float]:
    """The headline's metrics first, in the order in which they were asked for."""
    return {name: values[name] for name in names if name in values} | values
