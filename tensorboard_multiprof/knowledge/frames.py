"""How profilers write Python frames and calls of modules, and which frames are data transforms."""

from __future__ import annotations

import re
from itertools import pairwise

import msgspec

from tensorboard_multiprof.common.patterns import compile_on_use
from tensorboard_multiprof.knowledge.roles import Role

_SOURCE_FRAME = compile_on_use(r"(?P<file>.+?)\((?P<line>\d{1,9})\): (?P<function>.+)", re.DOTALL)
_ADDRESS = compile_on_use(r" at 0x[0-9A-Fa-f]+")
_LIBRARY = compile_on_use(
    r"(^|[/\\])(site-packages|dist-packages|torch|lib[/\\]python3[.\d]*)[/\\]|^<(?!stdin|ipython)"
    r"|^(threading|contextlib|functools|typing|runpy|queue|multiprocessing/\w+)\.py$"
)
_BUILT_IN = compile_on_use(
    r"^<(?:built-in method ([\w.]+)|method '(\w+)' of '[\w.]*?(\w+)' objects)>$"
)

_TORCH_FILE = compile_on_use(r"(^|[/\\])torch[/\\]")
_MODULE_FILE = compile_on_use(r"torch[/\\]nn[/\\]modules[/\\]module\.py$")
_GENERATED_FILE = compile_on_use(r"[/\\]torchinductor_")
_SET_UP_FUNCTION = compile_on_use(
    r"from_pretrained|load_(state_dict|checkpoint|weights)|^_init_group$"
)
_SET_UP_FILE = compile_on_use(r"torch[/\\]serialization\.py$|[/\\]safetensors[/\\]")
_LOADER_FILE = compile_on_use(r"utils[/\\]data[/\\]dataloader\.py$")
_FETCH_FILE = compile_on_use(r"utils[/\\]data[/\\]_utils[/\\]fetch\.py$")
_COMPREHENSION = compile_on_use(r"<(list|dict|set)comp>|<genexpr>")
_ITEM_GETTERS = ("__getitem__", "__getitems__")
_CALL_METHODS = ("__call__", "forward")


class Frame(msgspec.Struct, frozen=True):
    function: str
    file: str | None = None
    line: int | None = None
    """With recorded frames, where the function begins; in a `Call stack`, the running line."""

    def __str__(self) -> str:
        return self.function if self.file is None else f"{self.file}({self.line}): {self.function}"

    @property
    def is_user_code(self) -> bool:
        return self.file is not None and not _LIBRARY.search(self.file)

    @property
    def module(self) -> str | None:
        """The module's name, such as `Linear_7`, if the frame stands for the call of one."""
        return (
            module_name_and_class(self.function)[0] if Role.MODULE.matches(self.function) else None
        )


def without_address(name: str) -> str:
    return _ADDRESS.sub("", name)


def parse_frame(text: str) -> Frame:
    """Built-in functions lose their object's address, which would split one into many."""
    if found := _SOURCE_FRAME.fullmatch(text):
        return Frame(found["function"], found["file"], int(found["line"]))
    return Frame(without_address(text))


def short_frame(text: str) -> str:
    """Without the folders of its file."""
    frame = parse_frame(text)
    return str(Frame(frame.function, frame.file and re.split(r"[/\\]", frame.file)[-1], frame.line))


def is_generated(frame: Frame) -> bool:
    return bool(_GENERATED_FILE.search(frame.file or ""))


def is_in_module(frame: Frame) -> bool:
    """Whether what it calls is part of running, building, moving or loading a model."""
    is_model_code = frame.function == "__init__" or is_generated(frame)
    return is_model_code or bool(_MODULE_FILE.search(frame.file or ""))


def is_setting_up(frame: Frame) -> bool:
    """Whether it loads weights or makes an optimizer's state, tensor by tensor."""
    return bool(_SET_UP_FUNCTION.search(frame.function) or _SET_UP_FILE.search(frame.file or ""))


def is_module_call(frame: Frame) -> bool:
    """One of the frames that lie between the call of a module and its `forward`."""
    return frame.function.endswith("_call_impl") and is_in_module(frame)


def short_function_name(name: str) -> str:
    """cProfile's `<method 'sort' of 'list' objects>` becomes `list.sort`."""
    return _BUILT_IN.sub(lambda found: found[1] or f"{found[3]}.{found[2]}", name)


def module_name_and_class(text: str) -> tuple[str, str]:
    """Of an event with the role MODULE, TRAINER_MODULE or TRAINER_HOOK."""
    if Role.TRAINER_HOOK.matches(text):
        return Role.TRAINER_HOOK.pattern.sub("", text), "Lightning hook"
    if Role.TRAINER_MODULE.matches(text):
        # As in `torch.nn.modules.linear.Linear: layer.0`.
        qualified, _, attribute = Role.TRAINER_MODULE.pattern.sub("", text).partition(": ")
        class_name = qualified.rpartition(".")[2]
        return attribute or class_name, class_name
    name = Role.MODULE.pattern.sub("", text)
    return name, re.sub(r"_\d+$", "", name)


def without_numbers(module: str) -> str:
    """`Linear_7` becomes `Linear_*`, and `layers.3.mlp` becomes `layers.*.mlp`."""
    return re.sub(r"(?<=[._])\d+(?=\.|$)", "*", module)


def is_transform(frame: Frame, caller: Frame | None) -> bool:
    """Whether a frame inside a DataLoader counts as a transform.

    Modules, callable objects and item getters do, and so do functions that the last two call.
    """
    if frame.file is None:
        return frame.module is not None
    if caller is None or _COMPREHENSION.fullmatch(frame.function):
        return False
    from_fetcher = bool(_FETCH_FILE.search(caller.file or ""))
    if _TORCH_FILE.search(frame.file):
        return from_fetcher and frame.function in ("default_collate", *_ITEM_GETTERS)
    if frame.function == "forward":
        # Timed frames already hold the module around its `forward`. Call stacks do not.
        return caller.module is None
    entry_points = (*_ITEM_GETTERS, "__call__")
    if from_fetcher or frame.function in entry_points:
        return True
    return caller.function in entry_points and not _TORCH_FILE.search(caller.file or "")


def transforms_in(stack: list[Frame]) -> list[Frame]:
    """The transforms that a DataLoader is calling, outermost first, in a stack innermost first."""
    stack = stack[::-1]
    loader = next((i for i, f in enumerate(stack) if _LOADER_FILE.search(f.file or "")), 0)
    below = stack[loader:]
    if not any(_FETCH_FILE.search(frame.file or "") for frame in below):
        return []
    return [frame for caller, frame in pairwise(below) if is_transform(frame, caller)]


def transform_key(frame: Frame) -> Frame:
    """Equal for the frames of one transform in call stacks, which give the running line."""
    # Many classes in one file have these methods, so only the line tells them apart.
    return frame if frame.function in _CALL_METHODS else Frame(frame.function, frame.file)


def transform_label(frame: Frame) -> str:
    if frame.module is not None:
        return module_name_and_class(frame.function)[1]
    # Timed frames leave out where packages are installed, and call stacks do not.
    file = re.split(r"(?:site|dist)-packages[/\\]", frame.file or "")[-1]
    return str(Frame(frame.function, file, frame.line))
