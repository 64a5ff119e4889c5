import pytest

from tensorboard_multiprof.report.privacy import Scrubber


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("/home/alice/job/train.py(7): main", "…/train.py(7): main"),
        ("/Users/alice/train.py:3(<module>)", "…/train.py:3(<module>)"),
        ("/root/train.py(1): f", "…/train.py(1): f"),
        ("/raid/alice/miniconda3/bin/accelerate(8): <module>", "…/accelerate(8): <module>"),
        ("/raid/alice/miniconda3/bin/accelerate", "…/accelerate"),
        ("/ssd1/alice/launch:3(main)", "…:3(main)"),
        ("/scratch/project7/alice/a.py", "…/a.py"),
        ("/raid/alice", "…"),
        ("/x/alice/launch(3): main", "…(3): main"),
        ("/raid/lr=1,bs=2/alice/a.py(2): f", "…/a.py(2): f"),
        ("/raid/exp(1)/alice/a.py(2): f", "…/a.py(2): f"),
        ("load /gpfs/scratch/ann.lee", "load …"),
        ("load /nfs/home2/ann.lee", "load …"),
        ("save /data/alice/embedding", "save …"),
        ("/raid/ann.lee", "…"),
        ("/mnt/home/ann.lee", "…"),
        ("/raid/team/alice/", "…/"),
        ("/home/alice/conv", "…"),
        ("cwd=/home/alice", "cwd=…"),
        ("copy /x/alice/a.txt to /y/bob/b.txt", "copy …/a.txt to …2/b.txt"),
        ("PATH=/x/alice/tools:/y/bob/tools", "PATH=…:…2"),
        ("s3://bucket/alice/shard-1.tar", "…/shard-1.tar"),
        (r"C:\Users\Alice Smith\job (2)\train.py(1): f", r"…\train.py(1): f"),
        (r"'C:\\Users\\alice\\a.bin'", r"'…\\a.bin'"),
        (r"D:\alice\data", "…"),
        ("c:/users/alice/a.py", "…/a.py"),
        ("../../raid/alice/a.py(1): f", "…/a.py(1): f"),
        ("home/alice/a.py(1): f", "…/a.py(1): f"),
        ("nvcc -I/raid/alice/include", "nvcc -I…"),
        ("file:///home/alice/a.py", "…/a.py"),
        ("/mnt/fast/alice/job/a.py(1): f", "…/a.py(1): f"),
        ("read /mnt/fast/alice/part-1.tar", "read …/part-1.tar"),
        ("/tmp/torchinductor_alice/ab/cab.py(9): call", "…/cab.py(9): call"),
        (r"\\falcon\share\alice\a.py", r"…\a.py"),
        ("/home/alice/env/lib/python3.11/site-packages/torch/a.py", "…/site-packages/torch/a.py"),
        ("alice/env/lib/site-packages/torch/a.py", "…/site-packages/torch/a.py"),
        ("/home/alice/a.py(1): f;/home/alice/b.py(2): g 5", "…/a.py(1): f;…/b.py(2): g 5"),
        ("<module 'a' from '/home/alice/a.py'>", "<module 'a' from '…/a.py'>"),
    ],
)
def test_the_folders_of_a_path_go(text, clean):
    assert Scrubber({}).text(text) == clean


@pytest.mark.parametrize(
    "text",
    [
        "torch/nn/modules/module.py(1501): _call_impl",
        "ResNet_0/Sequential_1/Conv2d_0",
        "/block1/conv",
        "/train/forward",
        "/network/TopK",
        "POST /v1/chat/completions",
        "/encoder/layer.0/attention/MatMul_1",
        "https://pytorch.org/docs/stable/amp.html",
        "a / b // c",
        "Net/users/embedding",
        "12 GB/s, 3 TFLOP/s and/or more",
        "aten::falcon",
        "falconry",
    ],
)
def test_other_text_stays(text):
    assert Scrubber({"falcon": "host1"}).text(text) == text


def test_names_that_differed_still_differ_and_each_keeps_its_placeholder():
    scrubber = Scrubber({})
    homes = ["/home/alice", "/home/bob", "/root"]
    assert [scrubber.text(f"{home}/a.py") for home in homes] == ["…/a.py", "…2/a.py", "…3/a.py"]
    assert scrubber.text("/home/bob/b.py:1(f)") == "…2/b.py:1(f)"
