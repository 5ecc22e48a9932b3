"""Whether a folder already holds a job's result. Deciding that needs no torch."""

from pathlib import Path

from lp_bench.errors import LPBenchError
from lp_bench.runs.output.result import Result
from lp_bench.runs.settings.config import with_model, with_split
from lp_bench.runs.settings.identity import job_key
from lp_bench.runs.settings.job import Job
from lp_bench.storage.arrays import read_arrays
from lp_bench.storage.code import code_digest
from lp_bench.storage.formats import GRAPH, MODEL


def finished_result(job: Job, folder: Path) -> Result | None:
    """The folder's result, if it is whole and came from the same settings, inputs and code."""
    try:
        result = Result.read(folder)
        if result.get("key") != job_key(job) or not _same_companions(job, result):
            return None
        read_arrays(result.graph_path, GRAPH)
        for path in {result.model_path, *map(result.seed_model_path, job.seeds)}:
            read_arrays(path, MODEL)
    except LPBenchError:
        return None
    return result


def _same_companions(job: Job, result: Result) -> bool:
    """Whether the teacher and the baselines still have the settings and the code that they had."""
    if result["companions"] and result["split"] != job.split.name:
        job = with_split(job, result["split"])
    for name, settings in result["companions"].items():
        other = with_model(job, name)
        same_code = code_digest(other.code_names) == result["beside"][name]["code"]["digest"]
        if other.model.settings != settings or not same_code:
            return False
    return True
