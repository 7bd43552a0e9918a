"""`profile script`. Its scripts run under real Slurm in tests/slurm."""

import re

import pytest

POOLS = """
[[pool]]
nodes = "a[1-4]"
gpus_per_node = 4
cpus_per_node = 48
memory_gib_per_node = 400
model = "a100"
"""
SITE = """
[script]
partition = "gpu"
account = "physics"
gpu_model = "a100"
modules = ["cuda/12.4", "my tools"]
setup = "source ~/venv/bin/activate"
sbatch_options = ["--exclusive"]
"""


def directives(script):
    return [line.split(" ", 1)[1] for line in script.splitlines() if line.startswith("#SBATCH")]


def test_the_script_follows_the_settings_and_passes_lint(gputally, save):
    flags = ["--settings", save(SITE + POOLS), "--gpus=2", "--ntasks-per-node=2", "--account=mine"]
    script = gputally.run("profile", "script", *flags, "--delay=90", "python", "a.py", "-x").stdout
    assert directives(script) == [
        *["--job-name=profile", "--partition=gpu", "--account=mine", "--time=00:30:00"],
        *["--nodes=1", "--ntasks-per-node=2", "--gres=gpu:a100:2"],
        # A quarter of the node's CPUs for each task, and half of nine tenths of its memory.
        *["--cpus-per-task=12", "--mem=180G", "--exclusive"],
    ]
    assert "module load cuda/12.4\nmodule load 'my tools'\nsource ~/venv/bin/activate\n" in script
    assert "profile record --delay 90 " in script
    assert script.endswith("-- python a.py -x\n")
    assert gputally.run("profile", "lint", "-", stdin=script.encode()).stdout == ""


def test_further_options_stand_as_sbatch_reads_them(gputally, save):
    options = ["-C a100", "--comment two words", "--mem-per-gpu=9G", "--cpus-per-task=2"]
    flags = ["--settings", save(POOLS), *(f"--sbatch-option={each}" for each in options)]
    script = gputally.run("profile", "script", *flags, "true").stdout
    assert directives(script)[-5:] == [
        *["--cpus-per-task=12", "-C a100", '--comment "two words"'],
        *["--mem-per-gpu=9G", "--cpus-per-task=2"],
    ]
    assert 'srun --cpus-per-task="$SLURM_CPUS_PER_TASK" ' in script


@pytest.mark.parametrize(
    ("flag", "reason"),
    [
        ("--sbatch-option=exclusive", "no option of sbatch"),
        ("--job-name=a\nrm b", "cannot stand in an #SBATCH line"),
        ("--gpus=8", "no node with 8 such GPUs"),
        ("--nodes=2 --gpus=3", "cannot be spread evenly"),
        ("--time=soon", "Slurm's form"),
    ],
)
def test_what_slurm_could_not_take_is_refused(gputally, save, flag, reason):
    flags = ["--settings", save(POOLS), *re.split(" (?=--)", flag)]
    assert reason in gputally.error("profile", "script", *flags, "--", "true", status=2)
