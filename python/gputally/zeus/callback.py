"""Hooks that a training loop calls."""

from __future__ import annotations


class Callback:
    """Does nothing at each hook. Override those that you need."""

    def on_train_begin(self) -> None: ...
    def on_train_end(self) -> None: ...
    def on_epoch_begin(self) -> None: ...
    def on_epoch_end(self) -> None: ...
    def on_step_begin(self) -> None: ...
    def on_step_end(self) -> None: ...
    def on_evaluate(self, metric: float) -> None: ...
    def on_instruction_begin(self, name: str) -> None: ...
    def on_instruction_end(self, name: str) -> None: ...


class CallbackSet(Callback):
    """Passes each hook on to its members, in order."""

    def __init__(self, callbacks: list[Callback]) -> None:
        self.callbacks = callbacks

    def _pass_on(self, hook: str, *arguments: object) -> None:
        for member in self.callbacks:
            getattr(member, hook)(*arguments)

    def on_train_begin(self) -> None:
        self._pass_on("on_train_begin")

    def on_train_end(self) -> None:
        self._pass_on("on_train_end")

    def on_epoch_begin(self) -> None:
        self._pass_on("on_epoch_begin")

    def on_epoch_end(self) -> None:
        self._pass_on("on_epoch_end")

    def on_step_begin(self) -> None:
        self._pass_on("on_step_begin")

    def on_step_end(self) -> None:
        self._pass_on("on_step_end")

    def on_evaluate(self, metric: float) -> None:
        self._pass_on("on_evaluate", metric)

    def on_instruction_begin(self, name: str) -> None:
        self._pass_on("on_instruction_begin", name)

    def on_instruction_end(self, name: str) -> None:
        self._pass_on("on_instruction_end", name)
