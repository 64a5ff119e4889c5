from pathlib import Path

import pytest

import tensorboard_multiprof as multiprof
from tests.support.command import result_of

RECORDED = Path(__file__).parents[1] / "data" / "recorded"
BEFORE, AFTER = RECORDED / "torch213-layer-before", RECORDED / "torch213-layer-after"


@pytest.mark.filterwarnings("ignore::tensorboard_multiprof.ProfileWarning")
def test_a_comparison_holds_the_command_s_numbers():
    frame = multiprof.compare(BEFORE, RECORDED, candidate=AFTER.name, group_by="shape")
    result = result_of("compare", BEFORE, AFTER, "--group-by", "shape")
    assert frame["change_ns"].tolist() == [row["change_ns"] for row in result["rows"]]
    assert (frame.attrs["verdict"], frame.attrs["ratio"]) == ("slower", result["ratio"])
    assert multiprof.runs(AFTER)["step_ns"].tolist() == [result["candidate"]["time_ns"]]


def test_no_verdict_is_a_warning_and_bad_input_an_error():
    with pytest.warns(multiprof.ProfileWarning) as issued:
        frame = multiprof.compare(BEFORE, BEFORE, baseline_step_mark="aten::conv2d")
    assert frame.attrs["undecided"][1:] in str(issued[0].message)
    assert issued[0].filename == __file__
    with pytest.raises(multiprof.MultiprofError, match="candidate=ID"):
        multiprof.compare(BEFORE, RECORDED)


def test_runs_take_flops_and_peaks_for_all_or_by_run():
    [row] = result_of("runs", AFTER, "--model-flops", "1e6", "--peak-tflops", "2")["rows"]
    frame = multiprof.runs(AFTER, model_flops={".": 1e6}, peak_tflops=2)
    assert frame["mfu"].tolist() == [row["mfu"]] and row["mfu"] > 0
