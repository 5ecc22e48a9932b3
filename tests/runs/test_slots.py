"""Parallel jobs share devices through slots."""

import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from lp_bench.data.splits import heart
from lp_bench.runs import building, slots
from lp_bench.runs.settings.config import job_and_folder
from lp_bench.runs.training.hardware import Hardware


def test_concurrent_jobs_never_share_a_slot(monkeypatch):
    monkeypatch.setattr(slots, "visible_gpus", lambda: ["a", "b", "c"])
    two_per_gpu, _ = job_and_folder(["jobs_per_gpu=2"])
    busy, peaks, guard = [], [], threading.Lock()

    def job(devices):
        hardware = Hardware(tuple(range(devices)), devices, "32-true", None, {})
        with slots.gpu_slots(two_per_gpu, hardware) as placed:
            assert len(set(placed.gpus)) == devices
            with guard:
                busy.extend(placed.gpus)
                peaks.append((max(map(busy.count, busy)), len(set(busy))))
            time.sleep(0.05)
            with guard:
                for device in placed.gpus:
                    busy.remove(device)

    with ThreadPoolExecutor(12) as pool:
        list(pool.map(job, [1, 1, 2] * 8))
    assert max(peaks) == (2, 3)


def test_a_killed_worker_frees_its_slot():
    code = "import filelock, time; (lock := filelock.FileLock('gpu-0.lock')).acquire(); print(); time.sleep(60)"
    worker = subprocess.Popen([sys.executable, "-uc", code], stdout=subprocess.PIPE)
    worker.stdout.readline()
    with slots.claim(Path(), ["gpu", "other"], 1) as places:
        assert places == [1]
    worker.kill()
    worker.communicate()
    with slots.claim(Path(), ["gpu", "other"], 1) as places:
        assert places == [0]


def test_loading_and_heart_negatives_come_before_the_slot(cli, files, monkeypatch):
    events = []
    on_cpu = Hardware((), 1, "32-true", 1, {})

    @contextmanager
    def gpu_slots(job, hardware):
        events.append("slot")
        yield on_cpu

    def watched(module, name):
        function = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given: events.append(name) or function(*given))

    monkeypatch.setattr(Hardware, "of", lambda _: on_cpu.on_gpus([0]))
    monkeypatch.setattr(slots, "gpu_slots", gpu_slots)
    watched(building, "_make_dataset")
    watched(heart, "hardest")
    cli("-m", *files, "model=ra", "split=heart", "split.negatives=10", "runs=2")
    assert events == ["_make_dataset", *4 * ["hardest"], "slot"]
