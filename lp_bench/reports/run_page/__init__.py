"""One HTML page about one run, for a colleague who did not run it.

`sections` words what result.json holds, `drawings` draws it, and `samples` asks the saved model
for a few lists.
"""

from lp_bench.errors import explanation
from lp_bench.markup import element
from lp_bench.metrics.lists import is_list_metric
from lp_bench.reports.candidates import graph_name
from lp_bench.reports.formats.document import document
from lp_bench.reports.glossary import TERMS
from lp_bench.reports.run_page import sections
from lp_bench.runs.output.result import PAGE_FILE, Result
from lp_bench.storage.writing import atomic


def write_page(result: Result, device: str = "cpu") -> list[str]:
    """Write the page into the finished run's folder, unless its job had `page=false`.

    The run is whole without it, so no failure here is raised. Returns a sentence on each.
    """
    if not result["config"]["page"]:
        return []
    failures = []
    try:
        samples = _samples(result, device)
    except Exception as error:  # A user's own model can fail in any way.
        failures.append(f"The run's page has no sample lists: {explanation(error)}")
        samples = [element("p", failures[-1])]
    try:
        with atomic(result.folder / PAGE_FILE) as scratch:
            scratch.write_text(_page(result, samples), encoding="utf-8", errors="replace")
    except Exception as error:
        failures.append(f"The run is saved, but without its page: {explanation(error)}")
    return failures


def _samples(result: Result, device: str) -> list[str]:
    """A job that ranked no lists itself would take noticeably longer for these few."""
    if not any(map(is_list_metric, result["summary"]["test"])):
        return [element("p", TERMS["no_samples"])]
    from lp_bench.reports.run_page import samples  # It needs pandas, which is slow to import.

    return samples.sample_lists(result, device)


def _page(result: Result, samples: list[str]) -> str:
    parts = [
        *sections.summary(result),
        *sections.what_was_read(result),
        *sections.against_baselines(result),
        *sections.by_degree(result),
        *sections.new_nodes(result),
        *sections.probabilities(result),
        element("h2", "Sample lists"),
        *samples,
        *sections.origin(result),
    ]
    return document(f"{result['model']} on {graph_name(result)}", "\n".join(parts))
