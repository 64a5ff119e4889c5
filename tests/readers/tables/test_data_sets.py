"""A data set is passed over by its head, and a job's log is not. The texts are synthetic."""

import json

import pytest

from tensorboard_multiprof.readers.base import HEAD_BYTES
from tensorboard_multiprof.readers.nsys import stats as nsys_stats
from tensorboard_multiprof.readers.python import printed
from tests.readers.tables.helpers import HEADER, KERNELS, columns, expected, figures, read

COUNT = 6000
RECORDS = [{"step": n, "text": 'a "b", c\\', "loss": -1e-9, "done": None} for n in range(COUNT)]
DATA = {
    "a.jsonl": "".join(json.dumps(record) + "\n" for record in RECORDS),
    "line.json": json.dumps(RECORDS),
    "indented.json": json.dumps({"data": RECORDS}, indent=2),
    "a.csv": ",step,text\n" + '0,1,"two\nlines, quoted"\n' * COUNT,
    "a.tsv": "step\tloss\n" + "100000\t0.12345\n" * COUNT,
    "bare.csv": "-1.5,2.25,3.125\n" * COUNT,
}
LOGS = {
    "stamped": "2024-05-01 10:00:00,123 INFO step done\n" * COUNT,
    "metrics": "epoch: 1, loss: 0.5, lr: 0.1\n" * COUNT,
    "dicts": "{'loss': 0.5, 'epoch': 1}\n" * COUNT,
    "ranks": "[0] step done\n" * COUNT,
    "configured": '{"lr": 0.1}\n' + "step done, loss fell\n" * COUNT,
}


class Unopenable:
    def __init__(self, name, size):
        self.name, self.size = name, size

    def open(self):
        raise AssertionError("read past the head")


@pytest.mark.parametrize("name", DATA)
def test_data_is_not_read_past_its_head(name):
    content = DATA[name].encode()
    assert len(content) > HEAD_BYTES + 80
    for format in (*nsys_stats.FORMATS, *printed.FORMATS[:1]):
        for more in range(0, 80, 7):  # The head may end inside any token.
            assert (
                format.recognise(Unopenable(name, len(content)), content[: HEAD_BYTES + more]) == []
            )


@pytest.mark.parametrize(
    ("name", "start"),
    [*LOGS.items(), ("slurm-1.out", DATA["a.jsonl"]), ("job.o12", DATA["a.tsv"])],
    ids=lambda value: value[:12],
)
def test_a_report_at_the_end_of_a_log_is_found(name, start):
    profile = read(start + "\n" + columns([HEADER, *KERNELS]), name)
    assert figures(profile.summaries.kernels) == expected()
