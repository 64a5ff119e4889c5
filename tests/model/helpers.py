import dataclasses

import msgspec
import numpy as np


def plain(value):
    """Records of arrays in a form that `==` can compare."""
    if isinstance(value, msgspec.Struct):
        return type(value), list(map(plain, msgspec.structs.astuple(value)))
    if dataclasses.is_dataclass(value):
        return {name: plain(field) for name, field in vars(value).items()}
    return (value.dtype, value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value
