"""The defaults that can be settled only once the graph has been read."""

from dataclasses import replace

from lp_bench.data.dataset import Dataset
from lp_bench.errors import require
from lp_bench.metrics import DIRECTION
from lp_bench.runs.settings.config import with_split
from lp_bench.runs.settings.job import Job
from lp_bench.runs.settings.overrides import key_of


def adapted_to(job: Job, dataset: Dataset) -> Job:
    """The job with the split, metrics and baselines that the graph calls for, unless they were set.

    Times give a temporal split, which adds the baselines of time to a job that has any. Direction
    adds the metric `direction`.
    """
    if job.origin.split_follows_times and dataset.events is not None:
        job = with_split(job, "temporal")
    typed = set(map(key_of, job.origin.overrides))
    if job.split.name == "temporal" and job.beside and "beside" not in typed:
        of_time = ["recent", "last_contact"] if job.split.settings.get("repeats") else ["recent"]
        job = replace(job, beside=[*job.beside, *of_time])
    directed = dataset.graph.space.directed
    require(
        directed or DIRECTION not in job.metrics,
        f"The metric {DIRECTION} needs a directed graph: set dataset.directed=true, or leave it out.",
    )
    if directed and "metrics" not in typed and DIRECTION not in job.metrics:
        job = replace(job, metrics=[*job.metrics, DIRECTION])
    return job
