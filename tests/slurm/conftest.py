import pytest
from callers import caller, private_file  # noqa: F401
from daemons import gputallyd  # noqa: F401
from standin.slurm_cluster import running_cluster

pytest.register_assert_rewrite("daemon_in_jobs", "daily_routine", "job_reviews", "wrapped_jobs")


@pytest.fixture(scope="module")
def slurm():
    with running_cluster(accounting=True) as cluster:
        yield cluster
