from tensorboard_multiprof.report.questions import Question, following


def test_a_function_that_a_finding_names_comes_first_however_little_self_time_it_has():
    rows = [{"name": f"f{n}", "file": "job.py", "line": n} for n in range(1000)]
    link = {"tab": "python", "state": {"open": "job.py:999(f999)"}}
    known = {"profile_findings": {"rows": [{"link": link}]}}
    asked = following(Question("python", "functions"), {"rows": rows}, known)
    places = {question.query["function"]: question.place for question in asked}
    assert places["job.py:999(f999)"] == 0 < places["job.py:100(f100)"]
    assert "job.py:998(f998)" not in places
