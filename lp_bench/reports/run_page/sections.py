"""The parts of a run's page that come from result.json. Each is a list of HTML elements."""

import statistics
from typing import Any

from lp_bench.markup import bullets, element, table
from lp_bench.metrics.calibration import reliability
from lp_bench.metrics.degrees import DEGREE_BANDS
from lp_bench.reports.candidates import describe_settings
from lp_bench.reports.glossary import GROUPS, MODELS, TERMS, explain_metric, explain_protocol
from lp_bench.reports.reading import short_name
from lp_bench.reports.run_page.drawings import percent_bars, reliability_plot
from lp_bench.runs.output.result import Result, Run, best_run, flattened, percent

_MOST_MODELS = 4  # Columns of scores that fit beside the rows' names on a phone.
_NEW_NODE_GROUPS = ("old_new", "new_new")


def summary(result: Result) -> list[str]:
    """The first metric as a bar for each model, and everything that qualifies the result."""
    parts = [element("p", TERMS["task"])]
    metric = _first_metric(result["summary"]["test"], result)
    if metric is not None:
        means = {}
        for name, model in _models(result):
            if metric in model["summary"]["test"]:
                means[name] = model["summary"]["test"][metric]["mean"]
        parts.append(element("h3", f"Test {metric}, in percent"))
        parts.append(element("p", f"{explain_metric(metric)} Higher is better."))
        parts.append(percent_bars(means))

    remarks = [f"Warning: {sentence}" for sentence in result["warnings"]]
    remarks += [*result["notes"], *result["approximations"]]
    for name, other in result["beside"].items():
        remarks += [f"{short_name(name)}: {sentence}" for sentence in other["approximations"]]
    return [*parts, bullets(remarks, "notes")]


def what_was_read(result: Result) -> list[str]:
    """The graph, how its files were understood, and how its links were split."""
    counts = result["counts"]
    nodes = f"{counts['nodes']:,} nodes"
    if counts["bipartite"]:
        nodes += " of two kinds"
    kind = "directed" if counts["directed"] else "undirected"
    pairs = result["runs"][0]["pairs"]
    held_out = (
        f"Validation has {pairs['valid']['']['positives']:,} held-out links, "
        f"and the test has {pairs['test']['']['positives']:,}."
    )
    return [
        element("h2", "What was read"),
        element("p", f"The graph has {nodes} and {counts['edges']:,} {kind} links."),
        bullets(result["input"]),
        element("h3", f"Split: {result['split']} ({describe_settings(result['protocol'])})"),
        element("p", explain_protocol(result["split"], list(result["protocol"]))),
        element("p", f"{held_out} {TERMS['stages']}"),
    ]


def against_baselines(result: Result) -> list[str]:
    """Every test metric of the headline for every model, and what each metric means."""
    metrics = [metric for metric in result["summary"]["test"] if "/" not in metric]
    rows = {metric: [_percent(model, metric) for _, model in _models(result)] for metric in metrics}
    seeds = len(result["runs"])
    spread = TERMS["one_seed"] if seeds == 1 else TERMS["seeds"].format(seeds=seeds)
    baselines = TERMS["baselines"] if result["beside"] else TERMS["no_baselines"]
    meanings = [f"{metric}: {explain_metric(metric)}" for metric in metrics]
    names = [result["model"], *result["beside"]]
    meanings += [f"{name}: {MODELS[name]}" for name in dict.fromkeys(names) if name in MODELS]
    return [
        element("h2", "The model against its baselines"),
        element("p", f"Test scores, in percent. {spread} {baselines}"),
        *_model_tables(result, "metric", rows),
        bullets(meanings, "terms"),
    ]


def by_degree(result: Result) -> list[str]:
    """Each model's AUC on the links of each band of degrees, with all seeds' links together."""
    rows = {}
    for band in DEGREE_BANDS:
        links = sum(entry["links"] for entry in _band_entries(result["runs"], band))
        if links:
            name = f"{band} ({_links(links)})"
            rows[name] = [_band_auc(model["runs"], band) for _, model in _models(result)]
    return [
        element("h2", "Accuracy by degree"),
        element("p", TERMS["degree"]),
        *_model_tables(result, "degree", rows),
    ]


def new_nodes(result: Result) -> list[str]:
    """The groups of test pairs, such as those with a node that training never saw."""
    test = result["summary"]["test"]
    rows = {}
    for group, meaning in GROUPS.items():
        metric = _first_metric(test, result, f"{group}/")
        if metric is not None:
            counts = [run["pairs"]["test"][group]["positives"] for run in result["runs"]]
            links = _links(round(statistics.fmean(counts)))
            name = f"{metric.partition('/')[2]} on {meaning} ({links})"
            rows[name] = [_percent(model, metric) for _, model in _models(result)]
    has_new_nodes = any(metric.partition("/")[0] in _NEW_NODE_GROUPS for metric in test)
    return [
        element("h2", "New nodes"),
        element("p", TERMS["new_nodes" if has_new_nodes else "no_new_nodes"]),
        *_model_tables(result, "test score, %", rows),
    ]


def probabilities(result: Result) -> list[str]:
    """The promised against the observed share of links, for the seed that is best on validation."""
    heading = element("h2", "How far to trust the probabilities")
    bins = reliability(best_run(result["runs"], result["monitor"]))
    if not bins:
        return [heading, element("p", TERMS["no_probabilities"])]
    rows = [
        [_small_percent(group.promised), _small_percent(group.observed), f"{group.pairs:,.0f}"]
        for group in bins
    ]
    return [
        heading,
        element("p", TERMS["reliability"]),
        f"<figure>{reliability_plot(bins)}</figure>",
        table(["promised, %", "observed, %", "pairs"], rows, "beside-figure"),
    ]


def origin(result: Result) -> list[str]:
    """When, with which code and with which settings the run was made."""
    settings = flattened(result["config"]["model"])
    del settings["_target_"]
    facts = (
        f"It finished on {result['finished'][:10]}, with lp_bench {result['code']['version']}. "
        f"Fitting and testing one seed took {result.seconds:,.2f} s. "
        "The file result.json in the run's folder has every figure and setting."
    )
    return [
        element("h2", "This run"),
        element("p", facts),
        element("code", describe_settings({"model": result["model"]} | settings)),
    ]


def _models(result: Result) -> list[tuple[str, dict[str, Any]]]:
    """The name and the results of the run's own model, and then of each that was beside it."""
    models: list[tuple[str, dict[str, Any]]] = [(f"{result['model']} (this run)", result)]
    return models + [(short_name(name), other) for name, other in result["beside"].items()]


def _model_tables(result: Result, corner: str, rows: dict[str, list[str]]) -> list[str]:
    """Rows with a text for each of `_models`, in as many tables as the models need."""
    if not rows:
        return []
    names = [name for name, _ in _models(result)]
    tables = []
    for start in range(0, len(names), _MOST_MODELS):
        columns = slice(start, start + _MOST_MODELS)
        shown = [[name, *texts[columns]] for name, texts in rows.items()]
        tables.append(table([corner, *names[columns]], shown))
    return tables


def _first_metric(measured: dict[str, Any], result: Result, prefix: str = "") -> str | None:
    """The first metric that the job asked for and that was measured under this prefix."""
    wanted = [prefix + name for name in (*result["config"]["metrics"], result["monitor"])]
    return next((metric for metric in wanted if metric in measured), None)


def _percent(model: dict[str, Any], metric: str) -> str:
    spread = model["summary"]["test"].get(metric)
    return percent(spread, with_deviation=len(model["runs"]) > 1)


def _small_percent(share: float) -> str:
    return f"{100 * share:.3f}"


def _links(count: int) -> str:
    return "1 link" if count == 1 else f"{count:,} links"


def _band_entries(runs: list[Run], band: str) -> list[dict[str, Any]]:
    return [run["by_degree"][band] for run in runs if band in run["by_degree"]]


def _band_auc(runs: list[Run], band: str) -> str:
    entries = _band_entries(runs, band)
    aucs = [entry["auc"] for entry in entries]
    weights = [entry["links"] for entry in entries]
    return f"{100 * statistics.fmean(aucs, weights):.2f}"
