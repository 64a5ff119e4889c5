"""What the names of torch's operators tell about matrix work, beyond the rules that count it."""

from __future__ import annotations

import re

SUBCLASS = "PythonSubclass"
"""An operator hands over to a tensor subclass, such as DTensor, which calls others in its place."""
DISPATCH_MODE = "PythonDispatchMode"
"""It hands over to a mode, such as selective checkpointing or that of tensors without data."""

_MATRIX_WORK = re.compile(
    r"\w+::(?!\w*(reorder|pack|flatten|quantize|cell|mask|cache)(_|$))(\w*_)?"
    r"([a-z0-9]*mm|(add)?mv|v?dot|matmul|gemv|(q|tri)?linear|q?conv(olution|\dd|_tbc|_depthwise\dd)"
    r"|attention|attn|rnn|lstm|gru|moe|fused_experts)(_\w*)?"
)
# Each picks another operator to do the work, except on a few backends.
_FRONT_END = re.compile(r"aten::(matmul|linear|lstm|gru|rnn_\w+|scaled_dot_product_attention)")
# A product on the CPU resolves its operands' conjugation, and one on a device does not.
_ON_CPU = re.compile(r"aten::(resolve_conj|mkldnn_\w+|_?slow_conv\w+|_nnpack_\w+|\w+_for_cpu\w*)")
_ON_DEVICE = re.compile(
    r"aten::_?((cudnn|miopen|mps)_convolution|(flash|efficient|cudnn)_attention)\w*"
)


def is_matrix_name(name: str) -> bool:
    """Whether an operator, of torch or of an extension, is named like matrix work."""
    return _MATRIX_WORK.fullmatch(name) is not None


def is_front_end(name: str) -> bool:
    return _FRONT_END.fullmatch(name) is not None


def runs_only_on_cpu(name: str) -> bool:
    return _ON_CPU.fullmatch(name) is not None


def runs_only_on_device(name: str) -> bool:
    return _ON_DEVICE.fullmatch(name) is not None
