"""Which processes are the ranks of one job."""

import pytest

from lp_bench import LPBenchError
from lp_bench.runs.training.launch import Launch, find_launch
from lp_bench.team import Team

# Slurm sets these in a batch script and in its tasks alike.
ALLOCATION = {
    "SLURM_JOB_ID": "123456",
    "SLURM_NODELIST": "gpu[07-08]",
    "SLURM_NTASKS": "4",
    "SLURM_NTASKS_PER_NODE": "2",
    "SLURM_PROCID": "3",
    "SLURM_LOCALID": "1",
}
SRUN = ALLOCATION | {"SLURM_STEP_NUM_TASKS": "4"}
ARRAY_TASK = ALLOCATION | {"SLURM_NTASKS": "1", "SLURM_STEP_NUM_TASKS": "1"}
TORCHRUN = {
    "TORCHELASTIC_RUN_ID": "none",
    "WORLD_SIZE": "4",
    "RANK": "2",
    "LOCAL_RANK": "0",
    "MASTER_ADDR": "::1",
    "MASTER_PORT": "29400",
}


@pytest.fixture
def launch_under(monkeypatch):
    def find(variables, devices, machines):
        monkeypatch.setattr("os.environ", dict(variables))
        return find_launch(devices, machines)

    return find


def test_ranks_take_their_places_from_the_launcher(launch_under):
    assert launch_under(SRUN, 2, 2) == Launch(Team(3, 4), 1, "tcp://gpu07:18456")
    assert launch_under(TORCHRUN, 2, 2) == Launch(Team(2, 4), 0, "tcp://[::1]:29400")


@pytest.mark.parametrize(
    ("variables", "devices"), [(ARRAY_TASK, 1), (ARRAY_TASK, 2), (ALLOCATION, 4), (SRUN, 1)]
)
def test_ordinary_slurm_jobs_are_no_ranks(launch_under, variables, devices):
    assert launch_under(variables, devices, 1) is None


@pytest.mark.parametrize(
    ("variables", "devices", "machines", "words"),
    [
        ({}, 1, 2, "torchrun or srun"),
        (ALLOCATION, 2, 2, "torchrun or srun"),
        (TORCHRUN, 1, 1, "4 processes were started"),
        (SRUN, 1, 4, "4 processes were started"),
        ({"SLURM_STEP_NUM_TASKS": "2", "SLURM_NTASKS": "2"}, 1, 2, "--ntasks-per-node"),
    ],
)
def test_settings_that_do_not_fit_the_launch_are_refused(
    launch_under, variables, devices, machines, words
):
    with pytest.raises(LPBenchError, match=words):
        launch_under(variables, devices, machines)
