"""The content of result.json, put together from the seeds' parts."""

import os
import platform
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pytorch_lightning
import torch

from lp_bench import __version__
from lp_bench.data.dataset import Dataset
from lp_bench.data.splits import Split
from lp_bench.metrics.lists import is_list_metric
from lp_bench.runs.output.result import summarize
from lp_bench.runs.seeds import Setup
from lp_bench.runs.settings.overrides import key_of
from lp_bench.runs.settings.presets import settings_tried
from lp_bench.runs.training.companions import NamedModel
from lp_bench.runs.training.hardware import Hardware
from lp_bench.runs.training.sanity import far_below_teacher, lost_to_baselines
from lp_bench.storage.arrays import stated_checksum
from lp_bench.storage.code import code_digest
from lp_bench.storage.formats import RESULT

Part = dict[str, Any]


def make_record(setup: Setup, parts: list[Part]) -> dict[str, Any]:
    """All of result.json but what `describe_input` and `checksums` add."""
    job = setup.job
    companions = {other.name: other for other in (setup.teacher, *setup.baselines) if other}
    named = {name: other for name, other in companions.items() if isinstance(other, NamedModel)}
    code_names = job.code_names
    if isinstance(setup.teacher, NamedModel):  # A student is what its teacher's code made it.
        code_names = code_names + setup.teacher.job.code_names
    record = {
        "format": RESULT.version,
        **job.names,
        "finished": datetime.now(UTC).isoformat(),
        "protocol": parts[0]["protocol"],
        "monitor": _shared_monitor(parts),
        "tuned": job.origin.tuned,
        "preset": job.origin.preset,
        "tried": settings_tried(job),
        "key": setup.key,
        "config": job.config,
        "environment": _environment(setup.hardware),
        **_over_seeds(parts, code_digest(code_names)),
        "teacher": None if setup.teacher is None else setup.teacher.name,
        "beside": {
            name: _over_seeds([part["beside"][name] for part in parts], other.code)
            for name, other in companions.items()
        },
        "companions": {name: other.job.model.settings for name, other in named.items()},
    }
    record["warnings"] += lost_to_baselines(record) + far_below_teacher(record)
    record["notes"] = _notes_on_settings(setup, trains=any(part["run"]["epochs"] for part in parts))
    return record


def _notes_on_settings(setup: Setup, trains: bool) -> list[str]:
    """A sentence on the settings that were given and had no effect.

    These are no errors, since a sweep gives one setting to models that read it and to others.
    """
    job = setup.job
    typed = {key_of(word) for word in job.origin.overrides}
    unread = []
    if "teacher" in typed and setup.teacher is None and job.teacher != "none":
        unread.append("teacher")
    if "negatives" in typed and not trains:
        unread.append("negatives")
    if "exact_lists" in typed and not any(map(is_list_metric, job.metrics)):
        unread.append("exact_lists")
    if "dataset.new_share" in typed and "new" not in job.split.settings:
        unread.append("dataset.new_share")
    if job.sampling["fanout"] is None:
        unread += sorted(typed & {"sampling.batch_size", "sampling.steps"})
    notes = []
    if job.ignored:
        notes.append(f"{job.model.name} has no setting {' or '.join(job.ignored)}: ignored.")
    if unread:
        notes.append(f"{job.model.name} has no use for {' or '.join(unread)} here: ignored.")
    return notes


def describe_input(dataset: Dataset, split: Split) -> dict[str, Any]:
    """Which graph the job ran on, and how it was read."""
    # A split may bring edges of its own. If it only fits the features again, that differs by seed.
    if split.dataset.graph.num_edges != dataset.graph.num_edges or split.dataset.official:
        dataset = split.dataset
    graph = dataset.graph
    counts = {
        "nodes": graph.num_nodes,
        "edges": graph.num_edges,
        "directed": graph.space.directed,
        "bipartite": graph.space.bipartite,
    }
    return {"graph": dataset.fingerprint, "counts": counts, "input": dataset.notes}


def checksums(folder: Path) -> dict[str, str]:
    """The checksum of each tensor file under the folder, which ties it to this run."""
    paths = sorted(folder.rglob("*.safetensors"))
    return {path.relative_to(folder).as_posix(): stated_checksum(path) for path in paths}


def _over_seeds(parts: list[Part], code: str | None) -> dict[str, Any]:
    """One model's runs, their summary, and what holds for all of them."""
    runs = [part["run"] for part in parts]
    return {
        "code": {"version": __version__, "digest": code},
        "runs": runs,
        "summary": summarize(runs),
        "approximations": _distinct(part["approximations"] for part in parts),
        "warnings": _distinct(part["warnings"] for part in parts),
    }


def _distinct(lists: Iterable[list[str]]) -> list[str]:
    return list(dict.fromkeys(sentence for sentences in lists for sentence in sentences))


def _shared_monitor(parts: list[Part]) -> str:
    """The first seed's validation metric, or AUC if another seed has too few negatives for it."""
    monitor = parts[0]["monitor"]
    return monitor if all(monitor in part["run"]["valid"] for part in parts) else "auc"


def _environment(hardware: Hardware) -> dict[str, Any]:
    return {
        "lp_bench": __version__,
        "python": platform.python_version(),
        "torch": str(torch.__version__),
        "pytorch_lightning": pytorch_lightning.__version__,
        "system": f"{platform.system()} {platform.machine()}",
        "cores": os.cpu_count(),
        "threads": torch.get_num_threads(),
        "gpu": torch.cuda.get_device_name(hardware.device) if hardware.gpus else None,
    }
