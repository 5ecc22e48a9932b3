import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser

import lp_bench
from lp_bench.runs import slots
from lp_bench.runs.building import build, load_dataset
from lp_bench.runs.output.result import Result
from lp_bench.runs.settings.composing import CONF, composed
from lp_bench.runs.settings.config import job_and_folder
from lp_bench.runs.training.evaluation import evaluate

COMMAND = [sys.executable, "-um", "lp_bench"]


def results(folder):
    return {
        path.parent.name: Result.read(path.parent) for path in Path(folder).glob("*/result.json")
    }


def summaries(folder):
    return {name: result.summary for name, result in results(folder).items()}


def test_equivalent_jobs_run_once_and_a_failure_stops_no_other(cli, files):
    words = [
        "-m",
        *files,
        "lr=-1,0.01",
        "model=sgcn,cn",
        "trainer.max_epochs=2",
        "hydra.sweep.dir=sweep",
    ]
    assert "1 of the jobs failed" in cli(*words, fails=True)
    assert sorted(result.model for result in results("sweep").values()) == ["cn", "sgcn"]
    assert "lr=-1 is not possible" in next(Path("sweep").glob("*/error.txt")).read_text()


def test_only_whole_results_of_the_same_inputs_are_reused(cli, files):
    words = ["-m", *files, "model=cn,ra", "hydra.sweep.dir=sweep"]
    assert [cli(*words).count("already done") for _ in range(2)] == [0, 2]
    next(Path("sweep").glob("*/result.json")).write_text('{"format": 1')
    assert cli(*words).count("already done") == 1
    assert cli(*words, "split.test=0.3").count("already done") == 0
    before = summaries("sweep")
    with Path("edges.csv").open("a") as file:
        file.write("0,1\n")
    assert cli(*words).count("already done") == 0
    assert summaries("sweep") != before


def test_a_killed_sweep_resumes_to_the_same_results(cli, files):
    words = [
        "-m",
        *files,
        "model=sgcn,gcn",
        "layers=1,2",
        "trainer.max_epochs=60",
        "runs=2",
        "beside=[]",
    ]
    sweep = subprocess.Popen([*COMMAND, *words, "hydra.sweep.dir=broken"], stdout=subprocess.PIPE)
    next(line for line in sweep.stdout if line.startswith(b"[2]"))
    time.sleep(0.2)
    sweep.send_signal(signal.SIGKILL)
    sweep.communicate()
    done = {path: path.stat().st_mtime_ns for path in Path("broken").glob("*/result.json")}
    assert cli(*words, "hydra.sweep.dir=broken").count("already done") == len(done) >= 2
    assert done == {path: path.stat().st_mtime_ns for path in done}
    cli(*words, "hydra.sweep.dir=whole")
    assert summaries("broken") == summaries("whole")


@pytest.mark.parametrize("launcher", ["joblib hydra.launcher.n_jobs=2", "submitit_local"])
def test_parallel_launchers_give_the_serial_results(cli, files, launcher):
    words = ["-m", *files, "model=sgcn,cn", "trainer.max_epochs=3", "beside=[]"]
    subprocess.run(
        [*COMMAND, *words, *f"hydra/launcher={launcher}".split(), "hydra.sweep.dir=parallel"],
        check=True,
    )
    cli(*words, "hydra.sweep.dir=serial")
    assert summaries("parallel") == summaries("serial") != {}


def test_the_slurm_preset_asks_for_one_gpu_per_job():
    with composed(["hydra/launcher=slurm"]) as config:
        launcher = config.hydra.launcher
    assert launcher._target_.endswith("SlurmLauncher") and launcher.gpus_per_node == 1


@pytest.mark.parametrize("sampler", ["random", "tpe"])
def test_search_maximises_validation(cli, files, sampler):
    space = [
        "lr=tag(log,interval(0.001,0.1))",
        "hydra.sweeper.n_trials=3",
        "trainer.max_epochs=3",
        "beside=[]",
    ]
    cli(*files, "model=sgcn", f"search={sampler}", *space, "hydra.sweep.dir=sweep")
    scores = {result.config["lr"]: result.valid_score for result in results("sweep").values()}
    best = yaml.safe_load(Path("sweep/optimization_results.yaml").read_text())["best_params"]["lr"]
    assert len(scores) == 3 and scores[best] == max(scores.values())


def test_concurrent_jobs_never_share_a_slot(monkeypatch):
    monkeypatch.setattr(slots, "visible_gpus", lambda: ["a", "b", "c"])
    busy, peaks, guard = [], [], threading.Lock()

    def job(devices):
        config = {"trainer": {"accelerator": "cuda", "devices": devices}, "jobs_per_gpu": 2}
        with slots.placed(config, Path(), workers=12) as trainer:
            assert len(set(trainer["devices"])) == devices
            with guard:
                busy.extend(trainer["devices"])
                peaks.append((max(map(busy.count, busy)), len(set(busy))))
            time.sleep(0.05)
            with guard:
                for device in trainer["devices"]:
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


def test_two_process_ddp_in_a_sweep_equals_a_single_evaluation(files):
    words = [
        *files,
        "trainer.max_epochs=6",
        "trainer.accelerator=cpu",
        "model.batch_size=99",
        "hidden=16",
        "beside=[]",
        "model=teacher",
    ]
    ran = subprocess.run(
        [*COMMAND, "-m", *words, "trainer.devices=2", "hydra.sweep.dir=sweep"],
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    [result], job = results("sweep").values(), job_and_folder(words)[0]
    test = build("split", job.config["split"], load_dataset(job), 0).stages.test
    found = evaluate(
        test, lp_bench.load_model(result.model_path).score_stage(test), job.config["metrics"]
    )
    [run], curve = result.runs, (result.folder / "seed_0/curves.csv").read_text().splitlines()
    assert found == pytest.approx(run["test"]) and run["epochs"] == len(curve) - 1 == 6
    assert run["valid"]["hits@20"] == pytest.approx(
        max(float(row.split(",")[-1]) for row in curve[1:])
    )


def test_offline_wandb_jobs_stay_separate(cli, files, monkeypatch):
    import wandb

    runs, init = [], wandb.init

    def watched(**settings):
        run = init(**settings)
        finish, seen = run.finish, {"id": run.id, "group": run.group, "config": dict(run.config)}
        run.finish = lambda **how: (
            seen.update(how, summary=set(run.summary.keys())),
            finish(**how),
        )
        runs.append(seen)
        return run

    monkeypatch.setattr(wandb, "init", watched)
    try:
        cli(
            "-m",
            *files,
            "model=sgcn",
            "lr=0.01,-1,0.1",
            "logger=wandb",
            "logger.mode=offline",
            "trainer.max_epochs=3",
            "hydra.sweep.dir=sweep",
            fails=True,
        )
    finally:
        wandb.teardown()
    assert len({run["id"] for run in runs}) == len(list(Path("sweep").rglob("*.wandb"))) == 3
    assert len({run["group"] for run in runs}) == 1
    assert [(run["config"]["model.lr"], run["exit_code"]) for run in runs] == [
        (0.01, 0),
        (-1, 1),
        (0.1, 0),
    ]
    assert {"final/test/auc", "valid/auc", "train/loss", "results"} <= runs[0]["summary"]


def test_the_dashboard_builds_without_a_server():
    from lp_bench.report.dashboard import workspace

    spec = workspace("team", "project", "mrr")._to_model().model_dump_json()
    assert all(
        word in spec for word in ("Leaderboard", "final/test/mrr", "final/seconds", "hidden")
    )


@pytest.mark.parametrize("name", sorted(path.stem for path in (CONF / "experiment").glob("*.yaml")))
def test_every_recipe_composes(name):
    with composed([f"experiment={name}"]) as config:
        params = config.hydra.sweeper.params
    grid = {
        o.key_or_group: list(o.sweep_string_iterator())
        if o.is_sweep_override()
        else [o.get_value_element_as_str()]
        for o in OverridesParser.create().parse_overrides([f"{k}={v}" for k, v in params.items()])
    }
    for group in ("dataset", "model"):
        assert all((CONF / group / f"{choice}.yaml").exists() for choice in grid[group])
    job, _ = job_and_folder(
        [f"experiment={name}", *(f"{key}={values[-1]}" for key, values in grid.items())]
    )
    assert job.names["model"] == grid["model"][-1]


def test_cut_down_recipes_run(cli):
    small = ["dataset=cora", "trainer.max_epochs=2", "runs=1", "hydra.sweep.dir=sweep"]
    cli("experiment=grid", "model=sgcn", "layers=1", "lr=0.01", "hidden=16", *small)
    cli("experiment=figure1", *small)
    cli(
        "experiment=llp_ablation", "model.without=[label,rank]", "teacher=utgcn", "hidden=8", *small
    )
    by_model = {result.model: result for result in results("sweep").values()}
    assert by_model["sgcn"].valid_score == pytest.approx(sum(by_model["sgcn"].runs[0]["folds"]) / 3)
    assert "llp without" in cli("report", "runs=sweep", "out=report")
    assert (
        Path("report/tables.md").read_text(encoding="utf-8").count("| utgcn |") > 2
    )  # The teacher too.
    assert "Scores" in Path("report/index.html").read_text(encoding="utf-8")


def test_a_changed_teacher_or_a_damaged_model_is_computed_again(cli, files):
    Path("conf/model").mkdir(parents=True)
    words = ["-m", *files, "model=logit_kd", "teacher=mine", "trainer.max_epochs=1", "hidden=8"]

    def reused(layers):
        Path("conf/model/mine.yaml").write_text(f"defaults: [utgcn, _self_]\nlayers: {layers}\n")
        return "already done" in cli(*words, "hydra.sweep.dir=sweep", "--config-dir", "conf")

    assert [reused(1), reused(1), reused(2)] == [False, True, False]
    [model] = Path("sweep").rglob("model.safetensors")
    model.write_bytes(model.read_bytes()[:-4] + b"oops")
    assert [reused(2), reused(2)] == [False, True]
