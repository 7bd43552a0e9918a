"""Follows the clocks that a server has planned for this rank."""

from __future__ import annotations

import sys
from typing import Any, NoReturn
from urllib.parse import quote

from gputally import _core
from gputally._ranks import process_group
from gputally.zeus.callback import Callback
from gputally.zeus.optimizer._server import ask_server
from gputally.zeus.optimizer.pipeline_frequency.frequency_controller import FrequencyController
from gputally.zeus.utils.framework import sync_execution

_REGISTRATION_S = 30


class PipelineFrequencyOptimizer(Callback):
    """Make one on every rank, after `init_process_group`. It waits until the server has a plan.

    As in Zeus, a server's refusal or an instruction that is not the plan's is a `RuntimeError`.
    """

    def __init__(
        self,
        rank: int,
        dp_rank: int,
        pp_rank: int,
        tp_rank: int,
        device_id: int,
        dp_degree: int,
        pp_degree: int,
        tp_degree: int,
        world_size: int,
        server_url: str,
        job_metadata: str | None = None,
    ) -> None:
        if world_size > 1 and not process_group():
            raise RuntimeError("Call `init_process_group` before `PipelineFrequencyOptimizer`.")
        self.server_url = server_url
        self.rank, self.dp_rank, self.pp_rank, self.tp_rank = rank, dp_rank, pp_rank, tp_rank
        self.device_id = device_id
        if (torch := sys.modules.get("torch")) and torch.cuda.is_available():
            torch.cuda.set_device(device_id)

        self.job_id = self._register_job(
            pp_degree=pp_degree,
            dp_degree=dp_degree,
            tp_degree=tp_degree,
            world_size=world_size,
            job_metadata=job_metadata,
        )
        job = quote(self.job_id, safe="")
        with _core.GpuLease(gpus=[device_id]) as lease:
            frequencies = lease.core_clocks_mhz()
        place = {"rank": rank, "dp_rank": dp_rank, "pp_rank": pp_rank, "tp_rank": tp_rank}
        self._ask(f"/register_rank/{job}", place | {"available_frequencies": frequencies})
        self.freq_schedule = self._schedule_in(self._ask(f"/schedule/{job}?rank={rank}"))
        self.freq_schedule_iter = iter(self.freq_schedule)
        self.frequency_controller = FrequencyController(device_id)

    def on_step_end(self) -> None:
        if left := list(self.freq_schedule_iter):
            self._fail(
                f"The server gave more frequencies than expected: the step has ended, "
                f"but {len(left)} are left, from {left[0]} on."
            )
        self.freq_schedule_iter = iter(self.freq_schedule)

    def on_instruction_begin(self, name: str) -> None:
        sync_execution([self.device_id])
        planned, frequency = next(self.freq_schedule_iter, (None, 0))
        if planned is None:
            self._fail(f"The server gave fewer frequencies than expected: none is left for {name}.")
        if planned != name:
            self._fail(f"The next expected instruction is {planned}, not {name}.")
        self.frequency_controller.set_frequency(frequency)

    def on_train_end(self) -> None:
        self.frequency_controller.end()

    def _fail(self, cause: str) -> NoReturn:
        """A loop that catches the error must not be left at a low clock."""
        self.frequency_controller.set_frequency(self.frequency_controller._highest_mhz)
        raise RuntimeError(cause)

    def _register_job(self, **job: object) -> str:
        """The other ranks hear of a failure too, where they would otherwise wait for ever."""
        outcome: list[Any] = [None]
        if self.rank == 0:
            try:
                outcome = [self._ask("/register_job", job)]
            except RuntimeError as error:
                outcome = [error]
        if group := process_group():
            group.broadcast_object_list(outcome, src=0)
        if isinstance(outcome[0], RuntimeError):
            raise outcome[0]
        if not isinstance(outcome[0], str):
            raise RuntimeError(f"The server gave no job ID, but {outcome[0]!r:.100}.")
        return outcome[0]

    def _ask(self, path: str, body: object = None) -> Any:
        # A schedule comes only once every rank has registered, and a profile has been planned.
        method, timeout_s = ("GET", None) if body is None else ("POST", _REGISTRATION_S)
        return ask_server(self.server_url, method, path, body, timeout_s, RuntimeError)

    def _schedule_in(self, answer: Any) -> list[tuple[str, int]]:
        try:
            if answer["rank"] == self.rank:
                return [(str(name), int(frequency)) for name, frequency in answer["frequencies"]]
        except (KeyError, TypeError, ValueError):
            pass
        raise RuntimeError(f"The server gave no schedule for rank {self.rank}: {answer!r:.100}")
