"""The routes. Every answer but a static file or a download is JSON, errors included."""

from __future__ import annotations

import hashlib
import logging
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from cachetools import LRUCache, cached
from isal import igzip
from werkzeug import Request, Response

from tensorboard_multiprof.analysis.core.view import BaseView, CombinedView, Parameters, View
from tensorboard_multiprof.analysis.query.examples import SQL_SCHEMA, sql_schema
from tensorboard_multiprof.analysis.query.sql import SQL, SqlParameters
from tensorboard_multiprof.common.units import clip
from tensorboard_multiprof.engine.parameters import convert, parse_parameters
from tensorboard_multiprof.engine.service import Answer, Loading, Service
from tensorboard_multiprof.errors import MultiprofError, NotFoundError
from tensorboard_multiprof.model import Notice
from tensorboard_multiprof.store.problems import as_notice, escape_surrogates
from tensorboard_multiprof.web import trace_download, trace_windows
from tensorboard_multiprof.web.tables import ResultRows, TableQuery

if TYPE_CHECKING:
    from _typeshed.wsgi import StartResponse, WSGIEnvironment

STATIC_FILES = {"index.js": "text/javascript", "index.css": "text/css"}
_STATIC_FOLDER = Path(__file__).parent.parent / "static"
_JSON = "application/json"
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_DOWNLOADS = {"csv": "text/csv", "tsv": "text/tab-separated-values", "xlsx": _XLSX}
_TABLE_KEYS = {field.name: field.type for field in msgspec.structs.fields(TableQuery)}
_STATUSES = {"usage": 400, "not-found": 404}
_TABLE_BYTES = 192 << 20
_COMPRESSED_FROM_BYTES = 2048
_log = logging.getLogger(__name__)


class Failure(msgspec.Struct, kw_only=True):
    """The body of a 4xx."""

    error: Notice
    warnings: list[Notice] = []


class Application:
    """Serves `api/<name>` and the static files, under whatever prefix it is mounted."""

    def __init__(
        self,
        service: Service,
        views: Mapping[str, View],
        *,
        timeout: float = 0.5,
        static_folder: Path = _STATIC_FOLDER,
    ) -> None:
        """`timeout` is how many seconds a request is held before it is told to ask again."""
        self._service = service
        self._views = views
        self._timeout = timeout
        self._static_folder = static_folder
        recent: LRUCache[str, ResultRows] = LRUCache(_TABLE_BYTES, _decoded_bytes)
        self._rows = cached(recent, lambda answer: answer.digest, threading.Lock())(_decode)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        request = Request(environ)
        try:
            response = self._respond(request)
        except MultiprofError as error:
            notice = as_notice(error)
            response = _failure(notice, _STATUSES.get(notice.code, 422))
        except Exception as error:
            _log.exception("Cannot answer %s", request.path)
            message = f"multiprof has a fault ({type(error).__name__}: {error})"
            response = _failure(Notice("internal", escape_surrogates(message)), 422)
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Cache-Control"] = "private, no-cache"
        return response(environ, start_response)

    def _respond(self, request: Request) -> Response:
        if request.method not in ("GET", "HEAD"):
            response = _failure(Notice("usage", "Only GET is served"), 405)
            response.headers["Allow"] = "GET, HEAD"
            return response
        folder, _, name = request.path.rpartition("/")
        if not folder.endswith("/api"):
            return self._static(request, name)
        if name == "list":
            refresh = request.args.get("refresh", "0") not in ("0", "false")
            found = self._service.profiles(refresh=refresh, timeout=self._timeout)
            return _content(request, msgspec.json.encode(found), _JSON)
        if name in trace_download.ROUTES:
            return trace_download.ROUTES[name](self._service, request)
        if name == trace_windows.ROUTE:
            return self._windows(request)
        if name == SQL_SCHEMA.name:
            return _content(request, msgspec.json.encode(sql_schema()), _JSON)
        if name == SQL.name:
            return self._view(request, SQL)
        if name not in self._views:
            others = [SQL.name, SQL_SCHEMA.name, *trace_download.ROUTES, trace_windows.ROUTE]
            routes = ", ".join(["list", *self._views, *others])
            raise NotFoundError(f"There is no route {clip(name, 80)!r}; there are {routes}")
        return self._view(request, self._views[name])

    def _windows(self, request: Request) -> Response:
        view, windows = self._views["trace_window"], request.args.get("windows", "")
        answer = trace_windows.ask(self._service, view, windows, self._timeout)
        if isinstance(answer, Loading):
            return Response(msgspec.json.encode(answer), 202, mimetype=_JSON)
        return _content(request, answer, _JSON)

    def _static(self, request: Request, name: str) -> Response:
        if name not in STATIC_FILES or not (self._static_folder / name).is_file():
            raise NotFoundError(f"There is no file {clip(name, 80)!r}")
        return _content(request, (self._static_folder / name).read_bytes(), STATIC_FILES[name])

    def _view(self, request: Request, view: BaseView) -> Response:
        values: dict[str, Any] = request.args.to_dict()
        if len(changes := request.args.getlist("change")) > 1:
            values["change"] = changes
        profile_id = values.pop("profile", None)
        is_pair = isinstance(view, CombinedView) and view.scope == "pair"
        baseline = values.pop("baseline", None) if is_pair else None
        is_table = "rows" in view.result.__struct_fields__
        own = view.parameters.__struct_fields__
        given = {k: values.pop(k, "") for k in _TABLE_KEYS if is_table and k not in own}
        query = TableQuery(**{k: convert(k, v, _TABLE_KEYS[k]) for k, v in given.items() if v})
        parameters = parse_parameters(view, values)
        answer = self._ask(view, parameters, profile_id, baseline)
        if isinstance(answer, Loading):
            return Response(msgspec.json.encode(answer), 202, mimetype=_JSON)
        # A view that takes an offset has sorted, searched and paged its rows itself.
        if not is_table or ("offset" in own and query.download is None):
            return _content(request, answer.text, _JSON)
        table = self._rows(answer)
        if (download := query.download) is None:
            return _content(request, table.page(query), _JSON)
        filename, content = table.file(view.name, query, download)
        response = _content(request, content, _DOWNLOADS[download])
        response.headers.set("Content-Disposition", "attachment", filename=filename)
        return response

    def _ask(
        self, view: BaseView, parameters: Parameters, profile_id: str | None, baseline: str | None
    ) -> Answer | Loading:
        service, timeout = self._service, self._timeout
        if isinstance(parameters, SqlParameters):
            return service.query(parameters, profile_id, timeout=timeout)
        assert isinstance(view, View)
        answer = service.ask(view, parameters, profile_id, baseline, timeout=timeout)
        if view.name == "events" and isinstance(answer, Answer):
            # A view knows no ids, since copies of a profile share what is worked out for it.
            members = service.members(view, profile_id, None, timeout)
            named = b'"profile":' + msgspec.json.encode(members and members[0].listed.info.id)
            return Answer(answer.text.replace(b'"profile":null', named), answer.digest + str(named))
        return answer


def _decode(answer: Answer) -> ResultRows:
    return ResultRows(answer.text)


def _decoded_bytes(rows: ResultRows) -> int:
    """An estimate. Capped, so that even a huge table is kept while it is the newest."""
    return min(6 * rows.encoded_bytes + 1024, _TABLE_BYTES)


def _content(request: Request, content: bytes, mimetype: str) -> Response:
    etag = hashlib.sha256(content).hexdigest()[:32]
    if request.if_none_match.contains_weak(etag):
        response = Response(status=304)
    elif len(content) >= _COMPRESSED_FROM_BYTES and request.accept_encodings["gzip"]:
        response = Response(igzip.compress(content, 1), mimetype=mimetype)
        response.content_encoding = "gzip"
    else:
        response = Response(content, mimetype=mimetype)
    # Weak, since it is the same with and without gzip.
    response.set_etag(etag, weak=True)
    response.vary.add("Accept-Encoding")
    return response


def _failure(error: Notice, status: int) -> Response:
    return Response(msgspec.json.encode(Failure(error=error)), status, mimetype=_JSON)
