"""Every test that needs real Slurm. xdist gives a file to one worker, so they share one cluster."""

from daemon_in_jobs import *  # noqa: F403
from daily_routine import *  # noqa: F403
from job_reviews import *  # noqa: F403
from wrapped_jobs import *  # noqa: F403
