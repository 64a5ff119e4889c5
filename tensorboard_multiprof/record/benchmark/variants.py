"""A variant of a micro-benchmark, bound to inputs of its own, as calls that can be timed."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from tensorboard_multiprof.model import Passes


def leaves_of(value: Any) -> Iterator[Any]:
    """What tuples, lists and dicts hold, in order."""
    if isinstance(value, Mapping):
        value = [value[key] for key in sorted(value, key=str)]
    if isinstance(value, list | tuple):
        for member in value:
            yield from leaves_of(member)
    else:
        yield value


def tensors_of(value: Any) -> list[Tensor]:
    return [leaf for leaf in leaves_of(value) if isinstance(leaf, Tensor)]


def _own_inputs(inputs: Sequence[Any], device: torch.device | None, backward: bool) -> list[Any]:
    """Copies, so that a variant that works in place spoils neither the others' nor the user's."""
    tensors = tensors_of(inputs)
    is_marked = any(tensor.requires_grad for tensor in tensors)
    copies: dict[int, Tensor] = {}

    def own(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: own(member) for key, member in value.items()}
        if isinstance(value, list | tuple):
            return getattr(value, "_make", type(value))(map(own, value))
        if isinstance(value, torch.nn.Module):
            return _on_device(value, device)
        if not isinstance(value, Tensor):
            return value
        if id(value) not in copies:
            # Unlike clone(), this keeps the strides of a slice or an expanded tensor.
            tensor = copy.deepcopy(value.detach()).to(device or value.device)
            is_learnt = backward and not is_marked and tensor.is_floating_point()
            copies[id(value)] = tensor.requires_grad_(value.requires_grad or is_learnt)
        return copies[id(value)]

    return [own(value) for value in inputs]


def _on_device(module: torch.nn.Module, device: torch.device | None) -> torch.nn.Module:
    held = [*module.parameters(), *module.buffers()]
    if device is None or all(t.device == torch.empty(0, device=device).device for t in held):
        return module
    return copy.deepcopy(module).to(device)


def _graph_leaves(outputs: list[Tensor]) -> list[Tensor]:
    """All that `backward()` would give a gradient, so also the parameters that a variant holds."""
    found = [output for output in outputs if output.grad_fn is None]
    waiting: list[Any] = [output.grad_fn for output in outputs]
    seen = set()
    while waiting:
        node = waiting.pop()
        if node is None or node in seen:
            continue
        seen.add(node)
        if isinstance(leaf := getattr(node, "variable", None), Tensor):
            found.append(leaf)
        waiting += [earlier for earlier, _ in node.next_functions]
    return found


def _seed_gradient(output: Tensor) -> Tensor:
    """Random, since ones give a softmax no gradient to compare; the same for every variant."""
    values = torch.randn(output.shape, generator=torch.Generator().manual_seed(0), device="cpu")
    return values.to(output.device, output.dtype)


class Variant:
    """Runs once when it is made, which shows its result and whether it has a backward pass."""

    def __init__(
        self,
        function: Callable[..., Any],
        inputs: Sequence[Any],
        device: torch.device | None,
        backward: bool,
    ) -> None:
        if isinstance(function, torch.nn.Module):
            function = _on_device(function, device)
        arguments = _own_inputs(inputs, device, backward)
        self._forward = functools.partial(function, *arguments)
        self.calls: dict[Passes, Callable[[], Any]] = {"forward": self._forward}
        result = self._forward()
        # Copied, since later calls may write into it.
        self.result = [
            leaf.detach().clone() if isinstance(leaf, Tensor) else leaf
            for leaf in leaves_of(result)
        ]
        used = [tensor.device for tensor in tensors_of([arguments, result])]
        self.device = device or max(used, key=lambda each: each.type != "cpu", default=None)
        self.gradients: list[Tensor] | None = None
        """Of the inputs."""
        outputs = [tensor for tensor in tensors_of(result) if tensor.requires_grad]
        if backward and outputs:
            self._prepare_backward(outputs, tensors_of(arguments))

    def _prepare_backward(self, outputs: list[Tensor], inputs: list[Tensor]) -> None:
        self._leaves = _graph_leaves(outputs)
        self._seeds = [_seed_gradient(output) for output in outputs]
        by_leaf = dict(zip(map(id, self._leaves), self._backward(outputs), strict=True))
        self.gradients = [
            torch.zeros_like(tensor) if (gradient := by_leaf.get(id(tensor))) is None else gradient
            for tensor in inputs
            if tensor.requires_grad
        ]
        self.calls["forward + backward"] = self._forward_and_backward

    def _backward(self, outputs: Sequence[Tensor]) -> Sequence[Tensor | None]:
        # Not backward(), which would add to the user's gradients, and time that addition.
        return torch.autograd.grad(outputs, self._leaves, self._seeds, allow_unused=True)

    def _forward_and_backward(self) -> None:
        result = self._forward()
        is_one = isinstance(result, Tensor)
        self._backward((result,) if is_one else [t for t in tensors_of(result) if t.requires_grad])
