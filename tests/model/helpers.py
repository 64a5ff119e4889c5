import dataclasses

import msgspec
import numpy as np


def plain(value):
    """Dataclasses of arrays in a form that `==` can compare."""
    if isinstance(value, msgspec.Struct):
        return type(value), plain(msgspec.structs.asdict(value))
    if dataclasses.is_dataclass(value):
        return {name: plain(field) for name, field in vars(value).items()}
    return (value.dtype, value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value
