"""What an inference server writes into the name of a step: its class, requests and tokens."""

from __future__ import annotations

from typing import NamedTuple

from tensorboard_multiprof.common.patterns import compile_on_use

_COUNT = r"(\d{1,15})"
# Each phase has its requests, then its tokens, which sums over sequence lengths may follow:
# execute_context_1(888)_generation_0(0), execute_32_context_0(sq0sk0…)_generation_32(sq32sk…)
_VLLM = compile_on_use(
    rf"context_{_COUNT}\((?:sq)?{_COUNT}[^)]*\)_generation_{_COUNT}\((?:sq)?{_COUNT}"
)
_OLD_VLLM = compile_on_use(rf"execute_new_{_COUNT}_cached_{_COUNT}")
"""It counts no tokens, and a long prompt's later chunks are among the cached requests."""
# step[EXTEND bs=2 toks=500], step[DECODE bs=32], step[MIXED bs=9 c_sq=500 … g_sq=8 …]
_SGLANG = compile_on_use(r"step\[([A-Za-z_0-9]{1,40})")
_SGLANG_FIELD = compile_on_use(rf"\b(\w+)={_COUNT}")
_SGLANG_CLASSES = {"extend": "prefill", "split_prefill": "prefill", "target_verify": "verify"}


class Batch(NamedTuple):
    step_class: str
    requests: int | None
    tokens: int | None
    """Those that go through the model: a prompt's in prefill, one for each request in decode."""


def _class_of(prompts: int, running: int) -> str:
    return (("idle", "decode"), ("prefill", "mixed"))[prompts > 0][running > 0]


def _sglang_batch(stage: str, fields: dict[str, int]) -> Batch:
    # Speculative decoding has several modes for its draft model.
    name = "draft" if stage.startswith("draft") else _SGLANG_CLASSES.get(stage, stage)
    tokens = fields.get("toks", fields.get("c_sq", 0) + fields.get("g_sq", 0) or None)
    if tokens is None and name == "decode":
        tokens = fields.get("bs")
    return Batch(name, fields.get("raw_bs", fields.get("bs")), tokens)


def batch_in(name: str) -> Batch | None:
    if found := _SGLANG.match(name):
        fields = {key: int(value) for key, value in _SGLANG_FIELD.findall(name)}
        return _sglang_batch(found[1].lower(), fields)
    if found := _VLLM.search(name):
        prompts, prompt_tokens, running, running_tokens = map(int, found.groups())
        return Batch(_class_of(prompts, running), prompts + running, prompt_tokens + running_tokens)
    if found := _OLD_VLLM.match(name):
        prompts, running = map(int, found.groups())
        return Batch(_class_of(prompts, running), prompts + running, None)
    return None
