"""Asks a server for a batch size, and reports each epoch to it."""

from __future__ import annotations

import atexit
import contextlib
import logging
import os
import urllib.parse
from typing import Any

from gputally.zeus.callback import Callback
from gputally.zeus.device import get_gpus
from gputally.zeus.monitor import ZeusMonitor
from gputally.zeus.optimizer._server import ask_server
from gputally.zeus.optimizer.batch_size import common
from gputally.zeus.optimizer.batch_size.common import CreatedJob, JobSpec, JobSpecFromClient
from gputally.zeus.optimizer.batch_size.exceptions import (
    ZeusBSOBadOperationError,
    ZeusBSOConfigError,
    ZeusBSOOperationOrderError,
    ZeusBSORuntimError,
    ZeusBSOTrainFailError,
)

_WINDOW = "batch-size-trial"
_TIMEOUT_S = 30
_logger = logging.getLogger(__name__)


class BatchSizeOptimizer(Callback):
    """One trial: call `get_batch_size`, `on_train_begin`, and `on_evaluate` after each epoch.

    `monitor` must measure the GPUs that train, and no others.
    """

    def __init__(self, monitor: ZeusMonitor, server_url: str, job: JobSpec, rank: int = 0) -> None:
        self.monitor = monitor
        self.server_url = server_url
        self.rank = rank
        self.current_batch_size = 0
        self.trial_number = 0
        self.cur_epoch = 0
        self.running_time = 0.0
        self.consumed_energy = 0.0
        self.training_finished = False

        gpus = get_gpus(ensure_homogeneous=True)
        if not monitor.gpu_indices:
            raise ZeusBSOConfigError("There is no GPU to measure; `gputally doctor` says why.")
        first, count = monitor.gpu_indices[0], len(monitor.gpu_indices)
        self.job_spec = JobSpecFromClient(
            **job.dict(),
            max_power=gpus.get_power_management_limit_constraints(first)[1] // 1000 * count,
            number_of_gpus=count,
            gpu_model=gpus.get_name(first),
        )
        job_id = self._call("POST", common.REGISTER_JOB_URL, self.job_spec.dict())["job_id"]
        self.job = CreatedJob(**self.job_spec.dict() | {"job_id": job_id})
        if job.job_id is None:
            _logger.warning("The job's id is %s. Give it as job_id in its later runs.", job_id)

    def get_batch_size(self) -> int:
        """Begins a trial the first time. One that has not ended when Python exits has crashed."""
        if self.rank != 0:
            raise ZeusBSOBadOperationError("Ask on rank 0, and send the size to the others.")
        if self.current_batch_size == 0:
            query = urllib.parse.urlencode({"job_id": self.job.job_id})
            trial = self._call("GET", f"{common.GET_NEXT_BATCH_SIZE_URL}?{query}")
            if trial["batch_size"] not in self.job.batch_sizes:
                raise ZeusBSORuntimError(f"The server chose {trial['batch_size']}, not on offer.")
            self.current_batch_size, self.trial_number = trial["batch_size"], trial["trial_number"]
            atexit.register(self._end_trial, os.getpid())
        return self.current_batch_size

    def on_train_begin(self) -> None:
        self.training_finished = False
        self.monitor.begin_window(_WINDOW)

    def on_evaluate(self, metric: float) -> None:
        """Sets `training_finished` at the target, and raises if the trial is to end short of it."""
        if self.current_batch_size == 0:
            raise ZeusBSOOperationOrderError("Call get_batch_size before the first epoch.")
        if self.training_finished:
            return
        epoch = self.monitor.end_window(_WINDOW)
        self.cur_epoch += 1
        self.running_time += epoch.time
        self.consumed_energy += epoch.total_energy
        totals = {
            "time": self.running_time,
            "energy": self.consumed_energy,
            "metric": float(metric),
            "current_epoch": self.cur_epoch,
        }
        try:
            verdict = self._call("POST", common.REPORT_RESULT_URL, self._trial() | totals)
            self.training_finished = verdict["stop_train"]
        finally:
            # Reports are totals, so a job that goes on after a lost one loses nothing.
            if not self.training_finished:
                self.monitor.begin_window(_WINDOW)
        if self.training_finished and not verdict["converged"]:
            raise ZeusBSOTrainFailError(f"{verdict['message']} Start the job again.")

    def _trial(self) -> dict[str, Any]:
        return {
            "job_id": self.job.job_id,
            "batch_size": self.current_batch_size,
            "trial_number": self.trial_number,
        }

    def _end_trial(self, trainer_pid: int) -> None:
        if self.training_finished or os.getpid() != trainer_pid:
            return
        # The server takes a trial that stays silent for a crash too.
        with contextlib.suppress(ZeusBSORuntimError):
            self._call("PATCH", common.REPORT_END_URL, self._trial())

    def _call(self, method: str, path: str, body: dict[str, Any] | None = None) -> Any:
        return ask_server(self.server_url, method, path, body, _TIMEOUT_S, ZeusBSORuntimError)
