"""The blocks that test_shown_code.py leaves out, by page and by some text that only each has."""

ROOT_ONLY = "needs root"
REAL_SACCT = "needs a real cluster: the stand-in takes only the flags that gputally gives sacct"
FRAMEWORKS = "needs a trainer, which tests/python/test_frameworks.py gives to such calls"

NOT_RUN = {
    "README.md": {"make demo": "make targets, which .ci/release runs in a fresh Debian root"},
    "CONTRIBUTING.md": {"-m pytest": "parts of `make test` and `make lint`"},
    "docs/callbacks.md": {
        "trainer.train()": FRAMEWORKS,
        "callbacks.lightning": FRAMEWORKS,
        "capture=": FRAMEWORKS,
        "tuner=gputally.PowerTuner": FRAMEWORKS,
    },
    "docs/daemon.md": {"sudo systemctl": ROOT_ONLY},
    "docs/dask.md": {
        "SLURMCluster": "needs a real cluster; tests/python/test_dask.py runs its job"
    },
    "docs/formats.md": {"sacct -a": REAL_SACCT},
    "docs/install.md": {
        "make dist": "a make target, which `make test` needs",
        "docker build": "needs a container engine",
    },
    "docs/job.md": {"sacct -D": REAL_SACCT},
    "docs/other-devices.md": {"chgrp": ROOT_ONLY},
    "docs/pipeline-training.md": {
        "attach(schedule)": "needs several ranks, on which tests/python/test_pipeline.py runs it",
        "torchrun": "listens beyond loopback; tests/python/test_pipeline.py runs its example",
    },
    "docs/python.md": {"pip install": "needs a package index; tests/frames runs the notebooks"},
    "docs/sample-tables.md": {"nvidia-smi": "needs NVIDIA's driver, whose program it is"},
    "docs/slurm.md": {"prolog.d": ROOT_ONLY, "systemctl": ROOT_ONLY},
}

# tests/frames/test_python_page.py runs these, and checks their results.
PYTHON_RUN_ELSEWHERE = ["docs/python.md"]
