"""A PyTorch module as the JSON that `src/formats/network/graph/trace_reader.cpp` reads."""

import contextlib
import itertools
from collections.abc import Mapping
from typing import Any

import torch
from torch import nn
from torch.utils._pytree import tree_map_only

from gputally._errors import Error
from gputally._predict.recorder import Recorder, tensors_in
from gputally._predict.replica import Replicator, repeated_blocks, unwrapped

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


def trace_module(
    module: nn.Module, inputs: object, sequence_length: int | None = None
) -> dict[str, Any]:
    module = unwrapped(module)
    weight = next((each for each in module.parameters() if each.is_floating_point()), None)
    dtype = torch.float32 if weight is None else weight.dtype
    arguments = _as_arguments(
        _usual_inputs(module, sequence_length) if inputs is None else inputs, dtype
    )
    first = next((each for each in tensors_in(arguments) if each.dim() > 0), None)
    if first is None:
        raise Error("the inputs hold no tensor with a batch", "Give a tensor, or its shape.")
    has_tokens = first.dim() == 2 and not first.is_floating_point()
    length = first.shape[1] if has_tokens else 0

    try:
        passes = [_trace_pass(module, arguments, first, length)]
    except Exception as error:
        raise Error(
            f"{type(module).__name__} cannot run on the meta device: {error}",
            "Check the inputs. If its shapes depend on its data, give an ONNX export or "
            "torchinfo's summary instead.",
        ) from error
    if length >= 8:
        # These show how it grows with the sequence. Some models take one length only.
        with contextlib.suppress(Exception):
            passes += [_trace_pass(module, arguments, first, length // each) for each in (2, 4)]

    config = getattr(module, "config", None)
    generates = type(module).__name__.endswith(("ForCausalLM", "LMHeadModel"))
    return {
        "format": "gputally-network",
        "version": 1,
        "name": type(module).__name__,
        "batch": None if inputs is None else first.shape[0],
        "max_sequence": getattr(config, "max_position_embeddings", None),
        "weight_type": str(dtype).removeprefix("torch."),
        "is_decoder": generates,
        "has_guessed_values": sum(each.pop("has_guessed_values") for each in passes) > 0,
        "passes": passes,
    }


def _usual_inputs(module: Any, sequence_length: int | None) -> object:
    """What Lightning, timm or Transformers says that the module takes."""
    if getattr(module, "example_input_array", None) is not None:
        return module.example_input_array
    if size := (getattr(module, "pretrained_cfg", None) or {}).get("input_size"):
        return (2, *size)
    main, config = getattr(module, "main_input_name", None), getattr(module, "config", None)
    if main == "pixel_values":
        side = getattr(config, "image_size", 224)
        sides = side if isinstance(side, list | tuple) else (side, side)
        return {main: (2, getattr(config, "num_channels", 3), *sides)}
    if main == "input_ids":
        positions = getattr(config, "max_position_embeddings", 0)
        length = sequence_length or (
            min(positions - positions % 8 or positions, 2048) if positions > 0 else 512
        )
        names = [main, "decoder_input_ids"] if getattr(config, "is_encoder_decoder", 0) else [main]
        return {name: torch.ones(2, length, dtype=torch.long) for name in names}
    raise Error(
        f"what {type(module).__name__} takes is not known",
        "Give an example, or its shape with the batch first: inputs=(32, 3, 224, 224).",
    )


def _as_arguments(inputs: object, dtype: torch.dtype) -> Arguments:
    def is_shape(value: object) -> bool:
        return isinstance(value, tuple | list) and {type(each) for each in value} == {int}

    def filled(value: Any) -> Any:
        return torch.empty(tuple(value), dtype=dtype, device="meta") if is_shape(value) else value

    if isinstance(inputs, Mapping):
        return (), {name: filled(each) for name, each in inputs.items()}
    if isinstance(inputs, tuple | list) and not is_shape(inputs):
        return tuple(filled(each) for each in inputs), {}
    return (filled(inputs),), {}


def _trace_pass(
    module: nn.Module, arguments: Arguments, first: torch.Tensor, length: int
) -> dict[str, Any]:
    recorder = Recorder()
    # Batch norm refuses to train on one sample.
    batch = max(first.shape[0], 2)

    def declare_input(tensor: torch.Tensor) -> torch.Tensor:
        is_real = not (tensor.is_meta or tensor.is_floating_point() or tensor.is_complex())
        value = tensor.to("cpu", copy=True) if is_real else torch.empty_like(tensor, device="meta")
        is_batched = tensor.shape[:1] == first.shape[:1]
        if is_batched:
            value = value.expand(batch, *value.shape[1:])
        if length and tensor.shape[:2] == first.shape:
            value = value[:, :length]
        twin = torch.empty(value.shape, dtype=value.dtype, device="meta")
        facts = {"origin": "input", "element_bytes": twin.element_size()} if is_batched else {}
        recorder.declare(twin, value.contiguous() if is_real else None, **facts)
        return twin

    # Without autograd, calls such as attention reach the recorder whole.
    with torch.inference_mode():
        replicator = Replicator()
        replica = replicator.copy(module)
        for each in replica.modules():
            each.training = True
        for parameter in replica.parameters():
            recorder.number_of(parameter)
        for twin, value in replicator.known_buffers:
            recorder.declare(twin, value)
        _mark_blocks(replica, recorder)
        args, kwargs = tree_map_only(torch.Tensor, declare_input, arguments)
        with recorder:
            result = replica(*args, **kwargs)
        output = next((each for each in tensors_in(result) if each.is_floating_point()), None)
        return {
            "batch": batch,
            "sequence": length or None,
            "output": None if output is None else recorder.number_of(output),
            "tensors": recorder.tensors,
            "calls": recorder.calls,
            "has_guessed_values": recorder.has_guessed_values,
        }


def _mark_blocks(replica: nn.Module, recorder: Recorder) -> None:
    numbers = itertools.count()
    for block in dict.fromkeys(repeated_blocks(replica)):
        block.register_forward_pre_hook(lambda *_: setattr(recorder, "block", next(numbers)))
        block.register_forward_hook(lambda *_: setattr(recorder, "block", None))
