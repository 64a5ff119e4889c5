"""SQL over profiles, as a DataFrame."""

from __future__ import annotations

import os
import warnings
from typing import TYPE_CHECKING, cast

import msgspec

from tensorboard_multiprof.analysis.query.sql import SQL, SqlParameters
from tensorboard_multiprof.engine import Workspace, parse_parameters
from tensorboard_multiprof.engine.choice import choose_profile
from tensorboard_multiprof.errors import ProfileWarning
from tensorboard_multiprof.query.database import read_parquet

if TYPE_CHECKING:
    import pandas as pd


def sql(
    path: str | os.PathLike[str],
    query: str,
    *,
    profile: str | None = None,
    step_mark: str | None = None,
    step_class: str | None = None,
    from_: str | None = None,
    to: str | None = None,
    within: str | None = None,
    cache_dir: str | os.PathLike[str] | None = None,
) -> pd.DataFrame:
    """The rows of one SELECT over every profile under a path, or over `profile` alone.

    The tables include `events`, `steps`, `memory` and `profiles`; `SHOW TABLES` lists them all.
    The keywords are the flags of `multiprof sql`.
    A query that is wrong, refused or past a limit raises MultiprofError.
    """
    values = {"query": query, "step_mark": step_mark, "step_class": step_class}
    values |= {"from": from_, "to": to, "within": within}
    parameters = cast(SqlParameters, parse_parameters(SQL, values))
    with Workspace(path, cache_dir) as workspace:
        if profile is not None:
            infos = workspace.profiles()
            profile = choose_profile(infos, os.fspath(path), profile, how="profile=ID")[0].id
        with workspace.query(parameters, profile, as_parquet=True) as (text, rows_file):
            frame = read_parquet(rows_file)
        notices = msgspec.json.decode(text)["warnings"] + msgspec.to_builtins(workspace.warnings)
    for notice in notices:
        warnings.warn(notice["message"], ProfileWarning, stacklevel=2)
    frame.attrs["warnings"] = notices
    return frame
