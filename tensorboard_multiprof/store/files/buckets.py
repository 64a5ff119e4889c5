"""Object storage through fsspec: clients, and errors that say what to do and hold no secret."""

from __future__ import annotations

import errno
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Any, NamedTuple

from tensorboard_multiprof.common.patterns import compile_on_use
from tensorboard_multiprof.errors import UsageError
from tensorboard_multiprof.store.problems import escape_surrogates

_BOTOCORE_ATTEMPTS, _S3FS_ATTEMPTS = 2, 3
_FILE_URL = "file://"
_URL = compile_on_use(rf"(?!{_FILE_URL})(?P<scheme>[A-Za-z][A-Za-z0-9+]+)://(?P<host>[^/]*)")
_SECRET_IN_URL = compile_on_use(r"://[^/:]*:[^@]*@|\?[^/]*=")
_DENIED = compile_on_use(r"Credential|Authenticat|Authoriz|Refresh|Token|ProfileNotFound")
_TRANSIENT = compile_on_use(
    r"Connect|Timeout|Payload|Incomplete|Disconnect|Stream|Service|Transport|Proxy|Chunked"
    r"|HTTPClient|ResponseParser|ClientOSError"
)
_TRANSIENT_ERRNOS = (errno.EBUSY, errno.EIO, getattr(errno, "EREMOTEIO", 0))
_TIME_FIELDS = ("LastModified", "last_modified", "mtime", "modificationTime", "modify", "created")


class _Service(NamedTuple):
    extra: str
    credentials: str
    endpoint: str


_S3 = _Service("s3", "AWS_PROFILE, or AWS_ACCESS_KEY_ID and its secret", "AWS_ENDPOINT_URL")
_GCS = _Service("gcs", "GOOGLE_APPLICATION_CREDENTIALS", "STORAGE_EMULATOR_HOST")
_AZURE = _Service(
    "azure",
    "AZURE_STORAGE_CONNECTION_STRING, or AZURE_STORAGE_ACCOUNT_NAME and its key",
    "AZURE_STORAGE_ACCOUNT_NAME",
)
_OTHER = _Service("", "the credentials in fsspec's settings", "")
_SERVICES = {"s3": _S3, "s3a": _S3, "gs": _GCS, "gcs": _GCS, "az": _AZURE, "abfs": _AZURE}
_SERVICES["abfss"] = _AZURE


def is_url(location: str | bytes) -> bool:
    return _URL.match(os.fsdecode(location)) is not None


def disk_path(location: str) -> str:
    """The absolute path of a path or a `file://` URL."""
    if location.startswith(_FILE_URL):
        from urllib.request import url2pathname

        location = url2pathname(re.sub(r"^file://(localhost(?=/))?", "", location))
    return os.path.abspath(os.path.expanduser(location))


def without_secret(location: str) -> str:
    """A path or URL that is fit to show."""
    if is_url(location) and _SECRET_IN_URL.search(location):
        return location.partition("://")[0] + "://…"
    return escape_surrogates(location)


class UnreachableError(OSError):
    """A transient fault has outlasted the client's retries."""


class Bucket:
    """The fsspec client for a URL. Raises UsageError where it cannot be used at all."""

    def __init__(self, url: str) -> None:
        found = _URL.match(url)
        assert found
        self.scheme, self.name = found["scheme"].lower(), found[0]
        self._service = service = _SERVICES.get(self.scheme, _OTHER)
        if _SECRET_IN_URL.search(url):
            raise UsageError(
                f"{without_secret(url)}: a URL is shown and cached, so it may not hold a password "
                f"or a token. Set {self._service.credentials} instead."
            )
        try:
            self.client, self.path = self._connect(url)
        except ImportError:
            remedy = f"install the extra: pip install 'tensorboard-multiprof[{service.extra}]'"
            if service is _OTHER:
                remedy = "install the package that fsspec needs for it"
            raise UsageError(f"{self.name}: to read {self.scheme}:// URLs, {remedy}") from None
        except Exception as error:
            advice = "Is the scheme right?" if service is _OTHER else f"Set {service.credentials}."
            cause = f"cannot be opened ({type(error).__name__})"
            raise UsageError(f"{self.name}: {cause}. {advice}") from None

    def _connect(self, url: str) -> tuple[Any, str]:
        import fsspec

        options: dict[str, Any] = {"use_listings_cache": False}
        # TensorBoard's own name for the endpoint.
        if self._service is _S3 and (endpoint := os.environ.get("S3_ENDPOINT")):
            options["endpoint_url"] = endpoint
        # The retries of botocore and s3fs multiply, by default to over a hundred attempts.
        if self._service is _S3 and "AWS_MAX_ATTEMPTS" not in os.environ:
            configured = fsspec.config.conf.get("s3", {}).get("config_kwargs", {})
            options["config_kwargs"] = {
                "retries": {"total_max_attempts": _BOTOCORE_ATTEMPTS},
                **configured,
            }
        if self._service is _AZURE:
            # fsspec knows of abfss:// only once adlfs is installed.
            fsspec.get_filesystem_class("az")
        client, path = fsspec.core.url_to_fs(url, **options)
        if self._service is _S3:
            client.retries = _S3FS_ATTEMPTS  # Only these cover a download that breaks off.
        return client, path.rstrip("/")

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        """Raises OSError. A library's own message may quote a signed URL, so none is passed on."""
        try:
            yield
        except Exception as error:
            raise self._explained(error) from None

    def _explained(self, error: Exception) -> OSError:
        kind = type(error).__name__
        codes = (getattr(error, name, None) for name in ("status_code", "status", "code"))
        status = next((code for code in codes if isinstance(code, int)), 0)
        if isinstance(error, FileNotFoundError) or status == 404:
            return FileNotFoundError(errno.ENOENT, f"no such object or bucket: {self.name}")
        is_denied = status in (401, 403) or str(error).startswith("Forbidden")  # gcsfs's 403
        if is_denied or isinstance(error, PermissionError) or _DENIED.search(kind):
            return PermissionError(
                errno.EACCES,
                f"access to {self.name} was denied ({kind}). Set {self._service.credentials}, "
                "and check that the account has the right to this path.",
            )
        failure = f"a request to {self.name} failed ({kind})."
        if not (
            isinstance(error, ConnectionError | TimeoutError)
            or getattr(error, "errno", None) in _TRANSIENT_ERRNOS
            or status in (408, 429, 500, 502, 503, 504)
            or _TRANSIENT.search(kind)
        ):
            return OSError(errno.EIO, failure)
        endpoint = f" and {self._service.endpoint}" if self._service.endpoint else ""
        return UnreachableError(errno.EIO, f"{failure} Check the network{endpoint}.")


def _time(info: Mapping[str, Any]) -> object:
    """An object's time, from whichever field this store has: a number, text or None."""
    value = next((info[field] for field in _TIME_FIELDS if info.get(field) is not None), None)
    return value.timestamp() if isinstance(value, datetime) else value


def modified(info: Mapping[str, Any]) -> float:
    """An object's time in seconds, or 0 where it is unknown."""
    value = _time(info)
    return value if isinstance(value, int | float) else 0.0


def version(info: Mapping[str, Any]) -> str:
    """The ETag, or else the time. Empty where the store tells neither."""
    return str(info.get("ETag") or info.get("etag") or _time(info) or "").strip('"')


def is_checksum(etag: str) -> bool:
    """Whether it is S3's MD5 of the content or of its parts. Some gateways fake that with zeros."""
    return re.fullmatch(r"(?!0{32})[0-9a-f]{32}(-\d+)?", etag) is not None
