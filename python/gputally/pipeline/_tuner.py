"""The hooks, and what a Python job can be expected to have."""

from __future__ import annotations

import functools
import os
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from gputally import _core
from gputally._frameworks import wait_for_gpus
from gputally._ranks import process_group

_Path = str | os.PathLike[str]


class PipelineTuner:
    """Profiles, plans and applies as training goes on. Every rank makes one.

        with tuner.step():
            ...  # receive
            with tuner.instruction("forward"):
                ...  # compute
            ...  # send

    Clocks return however the process ends. When anything is amiss, all ranks go on at full speed,
    and one raises a `MeterWarning` that says why.
    """

    def __init__(
        self,
        *,
        stage: int,
        stages: int,
        microbatches: int,
        schedule: str = "1f1b",
        chunks: int = 1,
        replica: int = 0,
        gpu: int | None = None,
        all_gather: Callable[[bytes], Iterable[bytes]] | None = None,
        synchronise: Callable[[], object] | None = None,
        profile: _Path | None = None,
        plan: _Path | None = None,
        server: str | None = None,
        save_to: _Path | None = None,
        warmup_steps: int = 2,
        measure_s: float = 3.0,
        profile_clocks: int = 12,
        gather_every_steps: int = 1,
    ) -> None:
        """`stages` counts the GPUs along one pipeline, and `stage` is this rank's place from 0.

        By default the GPU is PyTorch's current one or `LOCAL_RANK`, and the ranks gather through
        `torch.distributed`.
        """
        gpu = _own_gpu() if gpu is None else gpu
        self._native = _core.PipelineHooks(
            schedule=schedule,
            stages=stages,
            stage=stage,
            microbatches=microbatches,
            chunks=chunks,
            replica=replica,
            gpu=gpu,
            all_gather=all_gather or _gather_through_torch,
            synchronise=synchronise or functools.partial(_wait_for_computation, gpu),
            profile=os.fsencode(profile or ""),
            plan=os.fsencode(plan or ""),
            server=server or "",
            save_to=os.fsencode(save_to or ""),
            warmup_steps=warmup_steps,
            measure_s=measure_s,
            profile_clocks=profile_clocks,
            gather_every_steps=gather_every_steps,
        )
        weakref.finalize(self, self._native.close)

    @contextmanager
    def step(self) -> Iterator[None]:
        """Around all of a step's instructions. An exception cancels the step."""
        self.begin_step()
        try:
            yield
        except BaseException:
            self.cancel_step()
            raise
        self.end_step()

    @contextmanager
    def instruction(
        self, name: str, microbatch: int | None = None, chunk: int | None = None
    ) -> Iterator[None]:
        """Around the computation alone: after its input has come, and before its output is sent."""
        self.begin_instruction(name, microbatch, chunk)
        yield
        self.end_instruction()

    def begin_step(self) -> None:
        self._native.begin_step()

    def end_step(self) -> None:
        """The ranks gather here, so each must end the same number of steps."""
        self._native.end_step()

    def cancel_step(self) -> None:
        """In place of `end_step`, for a step that has failed on every rank."""
        self._native.cancel_step()

    def begin_instruction(
        self, name: str, microbatch: int | None = None, chunk: int | None = None
    ) -> None:
        """`forward`, `backward` or `recompute`. What is given is checked against the schedule."""
        self._native.begin_instruction(name, microbatch, chunk)

    def end_instruction(self) -> None:
        self._native.end_instruction()

    def notify_straggler(self, slowdown: float, replica: int | None = None) -> None:
        """Says that something takes `slowdown` times as long as this pipeline; 1 ends that.

        One rank's notice is enough, from any thread. A `replica` that straggles is not slowed more.
        """
        self._native.notify_straggler(slowdown, replica)

    def report(self) -> _core.PipelineReport:
        """What has been measured so far. It gathers nothing, so any rank may ask alone."""
        return self._native.report()

    def close(self) -> None:
        """Gives the GPU its clocks back now."""
        self._native.close()

    def __enter__(self) -> PipelineTuner:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _started_cuda() -> Any:
    torch = sys.modules.get("torch")
    return torch.cuda if torch and torch.cuda.is_initialized() else None


def _own_gpu() -> int:
    if cuda := _started_cuda():
        return int(cuda.current_device())
    return int(os.environ.get("LOCAL_RANK", 0))


def _wait_for_computation(gpu: int) -> None:
    if cuda := _started_cuda():
        # Waiting for the whole GPU would include receives that were posted early, and so deadlock.
        cuda.current_stream(gpu).synchronize()
    else:
        wait_for_gpus([gpu])


def _gather_through_torch(mine: bytes) -> list[bytes]:
    if not (distributed := process_group()):
        return [mine]
    everyones = [mine] * int(distributed.get_world_size())
    distributed.all_gather_object(everyones, mine)
    return everyones
