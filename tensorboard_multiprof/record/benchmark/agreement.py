"""Whether two variants compute the same thing."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor


def _as_tensor(value: Any) -> Tensor | None:
    if isinstance(value, Tensor):
        return value.to_dense().cpu()
    if isinstance(value, numbers.Number | np.ndarray) and np.asarray(value).dtype.kind in "biufc":
        return torch.from_numpy(np.array(value))
    return None


def _tensor_difference(own: Tensor, first: Tensor, tolerance: float | None) -> str | None:
    if own.shape != first.shape:
        return f"the shape is {list(own.shape)}, not {list(first.shape)}"
    inexact = [t.dtype for t in (own, first) if t.is_floating_point() or t.is_complex()]
    if not inexact:
        unequal = int((own != first).sum())
        return f"{unequal:,} of {own.numel():,} values are not the same" if unequal else None
    if tolerance is None:
        # Half of the digits: adding in another order loses a few, and a mistake loses all.
        tolerance = max(torch.finfo(dtype).eps for dtype in inexact) ** 0.5
    wide = torch.complex128 if own.is_complex() or first.is_complex() else torch.float64
    own, first = own.to(wide), first.to(wide)
    finite = own.isfinite() & first.isfinite()
    if not (finite | (own == first) | (own.isnan() & first.isnan())).all():
        return "NaN or infinity stands in other places"
    if not finite.any():
        return None
    error = float((own - first)[finite].abs().max())
    scale = float(first[finite].abs().max())
    if error <= tolerance * scale:
        return None
    return f"they are up to {error:.3g} apart, where the largest value is {scale:.3g}"


def difference(own: Sequence[Any], first: Sequence[Any], tolerance: float | None) -> str | None:
    """The first way in which one list of values is not the other."""
    if len(own) != len(first):
        return f"the number of values is {len(own)}, not {len(first)}"
    for value, expected in zip(own, first, strict=True):
        tensor, other = _as_tensor(value), _as_tensor(expected)
        if tensor is not None and other is not None:
            if found := _tensor_difference(tensor, other, tolerance):
                return found
        elif (tensor is None) != (other is None):
            return f"it is a {type(value).__name__}, not a {type(expected).__name__}"
        # Other objects may have no equality to ask.
        elif isinstance(value, str | bytes | set | frozenset) and value != expected:
            return "the values are not the same"
    return None
