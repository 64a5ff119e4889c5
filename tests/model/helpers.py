import dataclasses

import numpy as np


def plain(value):
    """Dataclasses of arrays in a form that `==` can compare."""
    if dataclasses.is_dataclass(value):
        return {name: plain(field) for name, field in vars(value).items()}
    return (value.dtype, value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value
