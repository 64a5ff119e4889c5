"""Record the tests' traces of `generate`, and of training with validation, on the CPU.

It needs transformers, which the project does not. The model is tiny, and its weights are random.
"""

from __future__ import annotations

import importlib
from pathlib import Path
from typing import Any

import torch
from torch import profiler

from scripts.samples.folders import fresh_run, logdir_argument
from scripts.samples.record_torch import publish

VOCABULARY = 512
PROMPTS = [(2, 48), (1, 96)]
"""The sequences and their length, in each call of `generate`."""
NEW_TOKENS = 5
TRAIN_BATCH, VALIDATION_BATCH = (4, 32), (8, 32)


def _model() -> Any:
    transformers = importlib.import_module("transformers")
    config = transformers.GPT2Config(
        vocab_size=VOCABULARY, n_positions=128, n_embd=64, n_layer=1, n_head=2
    )
    return transformers.GPT2LMHeadModel(config)


def record_generate(run: Path) -> None:
    model, prompts = _model().eval(), [torch.randint(VOCABULARY, shape) for shape in PROMPTS]

    def generate() -> None:
        for prompt in prompts:
            model.generate(prompt, min_new_tokens=NEW_TOKENS, max_new_tokens=NEW_TOKENS)

    generate()
    handler = profiler.tensorboard_trace_handler(str(run), "worker0")
    with profiler.profile(on_trace_ready=handler, record_shapes=True, with_stack=True):
        generate()


def record_validation(run: Path) -> None:
    """Four training steps, two of validation, and one more of training."""
    model = _model()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    with profiler.profile(
        schedule=profiler.schedule(wait=0, warmup=1, active=7, repeat=1),
        on_trace_ready=profiler.tensorboard_trace_handler(str(run), "worker0"),
        record_shapes=True,
    ) as recording:
        for trains in [True] * 5 + [False] * 2 + [True]:
            batch = torch.randint(VOCABULARY, TRAIN_BATCH if trains else VALIDATION_BATCH)
            with torch.set_grad_enabled(trains):
                loss = model.train(trains)(batch, labels=batch).loss
            if trains:
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
            recording.step()


def main(logdir: Path) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    for name, record in ("generate", record_generate), ("validation", record_validation):
        record(run := fresh_run(logdir, f"torch213-gpt2-{name}"))
        publish(run)


if __name__ == "__main__":
    main(logdir_argument(__doc__))
