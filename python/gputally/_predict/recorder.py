"""Records the calls of one forward pass, without computing them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

# A GPU runs each of these as one, where the meta device would take it apart.
_WHOLE = {
    *["linear", "matmul", "scaled_dot_product_attention", "embedding", "dropout", "alpha_dropout"],
    *["batch_norm", "layer_norm", "group_norm", "instance_norm", "rms_norm", "prelu", "selu"],
    *["softmax", "log_softmax", "cross_entropy_loss", "lstm", "gru", "rnn_tanh", "rnn_relu"],
    *["max_pool1d", "max_pool2d", "max_pool3d", "detach"],
}
_MOST_COMPUTED_ELEMENTS = 1 << 18


def tensors_in(value: object) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, Mapping):
        yield from tensors_in(list(value.values()))
    elif isinstance(value, list | tuple):
        for each in value:
            yield from tensors_in(each)


def meta_twin(tensor: torch.Tensor) -> torch.Tensor:
    if tensor.is_meta:
        return tensor
    return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta")


def _result_on_gpu(name: str, args: Sequence[Any]) -> torch.Tensor | None:
    """For the calls that the meta device answers otherwise than a GPU does."""
    if name == "scaled_dot_product_attention" and args[0].dim() == 4:
        # Fused kernels put the tokens before the heads, which spares the caller a copy.
        batch, heads, tokens, _ = args[0].shape
        return meta_twin(args[0]).new_empty(batch, tokens, heads, args[2].shape[-1]).transpose(1, 2)
    if name == "_grouped_mm" and (args[0].dim(), args[1].dim()) == (2, 3):
        return meta_twin(args[0]).new_empty(args[0].shape[0], args[1].shape[-1])
    return None


class Recorder(TorchDispatchMode):
    """Runs each call on the meta device.

    Models branch on tokens, masks and positions, so small tensors that come from those alone are
    also computed, on the CPU. No other real tensor is read or written.
    """

    def __init__(self) -> None:
        super().__init__()
        self.tensors: list[dict[str, Any]] = []
        self.calls: list[dict[str, Any]] = []
        self.block: int | None = None
        self.has_guessed_values = False
        # The tensors are held, so that no id is used again.
        self._numbers: dict[int, tuple[int, torch.Tensor]] = {}
        self._values: dict[int, torch.Tensor] = {}

    def declare(self, tensor: torch.Tensor, value: torch.Tensor | None = None, **facts: Any) -> int:
        number = len(self.tensors)
        self.tensors.append({"shape": list(tensor.shape), **facts})
        self._numbers[id(tensor)] = number, tensor
        if value is not None and value.numel() <= _MOST_COMPUTED_ELEMENTS:
            self._values[number] = value
        return number

    def number_of(self, tensor: torch.Tensor) -> int:
        if id(tensor) in self._numbers:
            return self._numbers[id(tensor)][0]
        if isinstance(tensor, torch.nn.Parameter):
            return self.declare(tensor, origin="parameter" if tensor.requires_grad else "frozen")
        is_small = tensor.device.type == "cpu" and tensor.numel() <= _MOST_COMPUTED_ELEMENTS
        return self.declare(tensor, tensor.clone() if is_small else None)

    def __torch_dispatch__(
        self,
        func: Any,
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        kwargs = dict(kwargs or {})
        name = func.overloadpacket.__name__
        if name not in _WHOLE:
            with self:
                result = func.decompose(*args, **kwargs)
            if result is not NotImplemented:
                return result
        if name in ("dropout", "alpha_dropout") and not (args[1] > 0 and args[2]):
            return args[0]

        inputs = [self.number_of(each) for each in tensors_in([args, kwargs])]
        result, value = self._run(func, inputs, args, kwargs)
        self._record(func, args, kwargs, inputs, result, value)
        return result

    def _run(
        self, func: Any, inputs: list[int], args: Sequence[Any], kwargs: dict[str, Any]
    ) -> tuple[Any, Any]:
        """Returns the result on the meta device, and its value if that is known."""
        is_known = all(each in self._values for each in inputs)
        is_known &= torch.Tag.nondeterministic_seeded not in func.tags
        if torch.Tag.data_dependent_output in func.tags and not is_known:
            self.has_guessed_values = True
            is_test = func is torch.ops.aten.equal.default or args[0].dtype == torch.bool
            return not is_test and (1.0 if args[0].is_floating_point() else 1), None

        def call(device: str, convert: Any) -> Any:
            placed = kwargs | {"device": torch.device(device)} if "device" in kwargs else kwargs
            new_args, new_kwargs = tree_map_only(torch.Tensor, convert, (args, placed))
            return func(*new_args, **new_kwargs)

        def compute() -> Any:
            return call("cpu", lambda tensor: self._values[self.number_of(tensor)])

        if is_known and {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & {
            *func.tags
        }:
            value = compute()
            return tree_map_only(torch.Tensor, meta_twin, value), value
        result = _result_on_gpu(func.overloadpacket.__name__, args)
        if result is not None:
            return result, None
        result = call("meta", meta_twin)
        is_small = all(each.numel() <= _MOST_COMPUTED_ELEMENTS for each in tensors_in(result))
        return result, compute() if is_known and is_small else None

    def _record(
        self,
        func: Any,
        args: Sequence[Any],
        kwargs: dict[str, Any],
        inputs: list[int],
        result: object,
        value: object,
    ) -> None:
        values = tensors_in(value)
        outputs = [self.declare(each, next(values, None)) for each in tensors_in(result)]
        name = func.overloadpacket.__name__
        call = {"function": name.strip("_"), "inputs": inputs, "outputs": outputs}
        if name != "detach" and (
            func.is_view
            or name.startswith(("_unsafe_view", "unsafe_split"))
            or torch.Tag.inplace_view in func.tags
        ):
            call["function"] = "view"
        elif name == "convolution" and args[6]:
            call["function"] = "conv_transpose"
        elif name == "scaled_dot_product_attention":
            given = dict(zip(["dropout_p", "is_causal"], args[4:], strict=False)) | kwargs
            call["has_dropout"] = given.get("dropout_p", 0) > 0
            call["is_causal"] = given.get("is_causal", False)
        if self.block is not None:
            call["block"] = self.block
        self.calls.append(call)
