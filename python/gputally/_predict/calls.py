"""`gputally predict` and its subcommands, as calls."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from gputally import _analysis
from gputally._errors import Error
from gputally._predict.options import Path, PredictOptions, as_words
from gputally._report import Report

if TYPE_CHECKING:
    from typing_extensions import Unpack


class PredictResult(Report):
    """The report of `gputally predict`, or of one of its subcommands."""

    __module__ = "gputally"


class Predict:
    """Predicts a job's memory, activity and speed without a GPU.

    result = gputally.predict(model, (32, 3, 224, 224), gpu="a100-40gb")
    print(result["predictions"][0]["memory_mib"]["value"])
    """

    def __call__(
        self, network: object, inputs: object = None, **options: Unpack[PredictOptions]
    ) -> PredictResult:
        """Takes a PyTorch module, a Transformers config, a path, or a list of these.

        `inputs` is what a module is called with: a tensor or its shape, with the batch first, or a
        tuple or a dictionary of those. With a list, the result also says whether its networks can
        share a GPU.
        """
        networks = network if isinstance(network, list | tuple) else [network]
        if not networks:
            raise Error("there is no network to predict", "Give at least one.")
        _check_inputs_are_used(networks, inputs)
        length = options.get("sequence_length")
        sources = [_source(each, inputs, length) for each in networks]
        return PredictResult(_analysis.predict(sources, as_words(options)))

    def trace(
        self, module: object, inputs: object = None, *, output: Path | None = None
    ) -> dict[str, Any]:
        """Returns a module's description, which `predict` takes, and writes it for the command."""
        if not _is_module(module):
            raise Error(f"a {type(module).__name__} cannot be traced", "Give a torch.nn.Module.")
        description = _described(module, inputs, None)
        if output is not None:
            _analysis.write_file(output, json.dumps(description, separators=(",", ":")) + "\n")
        return description

    def gpus(self, *, settings: Path | None = None) -> PredictResult:
        """Lists the GPUs that `gpu` may name."""
        return PredictResult(_analysis.gpus(as_words({"settings": settings})))

    def fit(
        self,
        data: Path | Sequence[Path],
        *,
        output: Path,
        method: str = "trees",
        seed: int = 1,
        threads: int = 0,
    ) -> PredictResult:
        """Makes a model from tables of labelled runs, for `predict(..., model=output)`."""
        return PredictResult(_analysis.fit(_paths(data), method, seed, threads, output))

    def evaluate(
        self,
        data: Path | Sequence[Path],
        *,
        method: str = "trees",
        baselines: Sequence[str] | None = None,
        folds: int = 5,
        seed: int = 1,
        threads: int = 0,
    ) -> PredictResult:
        """Scores a method and its baselines, by default all, on runs they were not fitted to."""
        others = [baselines] if isinstance(baselines, str) else baselines
        return PredictResult(_analysis.evaluate(_paths(data), method, seed, threads, others, folds))

    def calibrate(
        self,
        network: object,
        recording: Path | Sequence[Path],
        inputs: object = None,
        *,
        step_time: float | None = None,
        job: str = "",
        node: str = "",
        devices: Sequence[int | str] = (),
        since: str = "",
        until: str = "",
        **options: Unpack[PredictOptions],
    ) -> PredictResult:
        """Corrects later predictions by a recording of the network's run, or DCGM's history."""
        if step_time is not None and not 0 < step_time < float("inf"):
            raise Error(f"a step cannot take {step_time} s", "Give the seconds that one took.")
        _check_inputs_are_used([network], inputs)
        return PredictResult(
            _analysis.calibrate(
                _source(network, inputs, options.get("sequence_length")),
                _paths(recording),
                step_time,
                str(job),
                node,
                [str(each) for each in devices],
                since,
                until,
                as_words(options),
            )
        )


predict = Predict()


def _paths(paths: Path | Sequence[Path]) -> list[Path]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def _is_module(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].nn.Module)


def _check_inputs_are_used(networks: Sequence[object], inputs: object) -> None:
    if inputs is not None and not any(map(_is_module, networks)):
        raise Error(
            "only a PyTorch module takes inputs",
            "Drop them, and give batch_size and sequence_length instead.",
        )


def _config_of(config: Any) -> dict[str, Any]:
    return dict(json.loads(config.to_json_string(use_diff=False)))


def _described(module: Any, inputs: object, sequence_length: int | None) -> dict[str, Any]:
    from gputally._predict.tracing import trace_module  # It imports PyTorch.

    config = getattr(module, "config", None)
    has_config = hasattr(config, "to_json_string")
    # Packed weights have neither the shapes nor the calls of the layers that they stand for.
    if not (has_config and getattr(config, "quantization_config", None)):
        try:
            return trace_module(module, inputs, sequence_length)
        except Error:
            if not has_config or inputs is not None:
                raise
    return _config_of(config) | {"architectures": [type(module).__name__]}


def _source(network: object, inputs: object, sequence_length: int | None) -> Path | tuple[str, str]:
    """A path, or a name with the text of a description."""
    if isinstance(network, str | os.PathLike):
        return network
    if _is_module(network):
        return type(network).__name__, json.dumps(_described(network, inputs, sequence_length))
    if hasattr(network, "to_json_string"):
        network = _config_of(network)
    if isinstance(network, Mapping):
        return str(network.get("model_type") or "config"), json.dumps(dict(network), default=str)
    if hasattr(network, "summary_list"):
        return "summary", str(network)
    raise Error(
        f"a {type(network).__name__} describes no network",
        "Give a torch.nn.Module, a Transformers config, or a file's path.",
    )
