"""`report`: the dashboard of one run as a single HTML file."""

from __future__ import annotations

import argparse
from contextlib import ExitStack
from typing import TYPE_CHECKING

from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.analysis.views import VIEWS
from tensorboard_multiprof.cli import options, output_file
from tensorboard_multiprof.cli.base import Command
from tensorboard_multiprof.common.units import format_bytes
from tensorboard_multiprof.engine import parse_parameters
from tensorboard_multiprof.engine.choice import choose_profile
from tensorboard_multiprof.engine.newest import newest_of_run
from tensorboard_multiprof.errors import UsageError
from tensorboard_multiprof.export.blocks import Paragraph
from tensorboard_multiprof.export.printing import print_result

if TYPE_CHECKING:
    from tensorboard_multiprof.report.runs import ReportRun


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_path(parser)
    output_file.add_output(parser, ".html", ".htm")
    parser.add_argument("--baseline", metavar="PATH", help="a file or a run to compare with")
    parser.add_argument(
        "--baseline-profile", metavar="ID", help="as --profile, for the baseline's PATH"
    )
    options.add_parameters(parser, StepParameters)
    options.add_format(parser)


def _narrow(subject: ReportRun, wanted: str | None, flag: str) -> None:
    """Choose a run or one profile. Within a run no choice is needed: a report holds several."""
    infos = [each.info for each in subject.listed()]
    of_run = [info for info in infos if wanted in (None, info.run, info.job)]
    # A benchmark's traces lie in folders of their own, but belong to it.
    traces = {each.info.id for each in subject.traces_of(of_run)}
    of_run = [info for info in of_run if info.id not in traces]
    if len({info.job or info.run for info in of_run}) == 1:
        subject.narrow(newest_of_run(of_run), is_whole_run=True)
    else:
        chosen, _ = choose_profile(infos, subject.path, wanted, how=f"{flag} ID or RUN")
        subject.narrow(chosen, is_whole_run=False)


def _report(arguments: argparse.Namespace) -> None:
    from tensorboard_multiprof.report.building import build_report
    from tensorboard_multiprof.report.runs import ReportRun

    if arguments.baseline_profile and not arguments.baseline:
        raise UsageError("--baseline-profile needs --baseline PATH")
    overview = VIEWS["overview"]
    steps = parse_parameters(overview, options.given_parameters(overview, arguments))
    assert isinstance(steps, StepParameters)
    with ExitStack() as stack:

        def open_subject(path: str, wanted: str | None, flag: str) -> ReportRun:
            subject = ReportRun(path, arguments.cache_dir)
            stack.enter_context(subject)
            inputs = [file for info in subject.profiles() for file in info.files]
            output_file.check_output(arguments, path, inputs)
            _narrow(subject, wanted, flag)
            return subject

        candidate = open_subject(arguments.path, arguments.profile, "--profile")
        baseline = None
        if arguments.baseline:
            flag = "--baseline-profile"
            baseline = open_subject(arguments.baseline, arguments.baseline_profile, flag)
        progress = stack.enter_context(options.progress_bar("Reading"))
        report = build_report(candidate, baseline, steps, progress)
        scanning = [*candidate.warnings, *(baseline.warnings if baseline else [])]
    with output_file.open_output(arguments.output) as out:
        out.write(report.content)

    result = {
        "output": str(arguments.output),
        "size_bytes": len(report.content),
        "tabs": report.tabs,
        "rows": [{"left_out": note} for note in report.left_out],
        "warnings": options.warnings_of(*report.warnings, *scanning),
    }
    tabs = ", ".join(tab.capitalize() for tab in report.tabs)
    wrote = Paragraph(f"Wrote {arguments.output} ({format_bytes(len(report.content))}): {tabs}")
    left_out = [Paragraph("Left out", strong=True), *map(Paragraph, report.left_out)]
    print_result(result, arguments.format, [wrote, *left_out])


COMMAND = Command("report", "Write a run's dashboard as one HTML file", _add_arguments, _report)
