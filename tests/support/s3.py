"""moto's S3 on loopback, behind a relay that keeps a log and can drop, hold or refuse requests."""

import http.client
import re
import subprocess
import sys
import tempfile
import threading
import uuid
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import boto3

from tests.support.tensorboard import wait_for

SECRET = "dummy-secret-that-must-not-be-shown"
DENIED = f"<Error><Code>AccessDenied</Code><Message>key {SECRET}</Message></Error>".encode()


class Relay(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream = upstream
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reset()

    def reset(self):
        self.log = []
        # Takes a request, and gives None, "deny", "fail", or "drop" to hang up in mid-answer.
        self.rule = lambda request: None

    def handle_error(self, request, client_address):
        """Clients get killed here."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.log.append((self.command, self.path))
        order = self.server.rule(self)
        if order == "deny":
            status, headers, content = 403, {"Content-Length": len(DENIED)}, DENIED
        elif order == "fail":
            status, headers, content = 500, {"Content-Length": 0}, b""
        else:
            sent = {name: value for name, value in self.headers.items() if name != "Expect"}
            with closing(http.client.HTTPConnection(self.server.upstream)) as upstream:
                upstream.request(self.command, self.path, body, sent)
                reply = upstream.getresponse()
                status, headers, content = reply.status, dict(reply.getheaders()), reply.read()
        self.send_response_only(status)
        for name, value in {**headers, "Connection": "close"}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content[: len(content) // 2] if order == "drop" else content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def log_message(self, *arguments):
        pass


class S3:
    def __init__(self, address, relay):
        self.relay = relay
        self.environment = {
            "AWS_ENDPOINT_URL": relay.url,
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }
        self.client = boto3.client(
            "s3",
            "us-east-1",
            endpoint_url=f"http://{address}",
            aws_access_key_id="dummy",
            aws_secret_access_key=SECRET,
        )

    def new_bucket(self):
        name = f"bucket-{uuid.uuid4().hex}"
        self.client.create_bucket(Bucket=name)
        return f"s3://{name}"

    def put(self, url, content):
        bucket, _, key = url.removeprefix("s3://").partition("/")
        self.client.put_object(Bucket=bucket, Key=key, Body=content)

    def upload(self, folder, url=None):
        url = url or f"{self.new_bucket()}/logs"
        for path in filter(Path.is_file, folder.rglob("*")):
            self.put(f"{url}/{path.relative_to(folder).as_posix()}", path.read_bytes())
        return url

    def copy(self, url):
        """The same objects in a new bucket."""
        bucket, target = url.split("/")[2], self.new_bucket()
        for key in self.keys(url):
            source = {"Bucket": bucket, "Key": key}
            self.client.copy_object(Bucket=target.removeprefix("s3://"), Key=key, CopySource=source)
        return url.replace(f"s3://{bucket}", target)

    def keys(self, url):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=url.split("/")[2])
        return [item["Key"] for page in pages for item in page.get("Contents", [])]


@contextmanager
def run_s3():
    with tempfile.NamedTemporaryFile() as log:
        command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", "0"]
        moto = subprocess.Popen(command, stdout=log, stderr=log)
        try:
            address = wait_for(
                lambda: re.search(r"http://(127\.0\.0\.1:\d+)", Path(log.name).read_text()), "moto"
            )[1]
            with Relay(address) as relay:
                threading.Thread(target=relay.serve_forever, daemon=True).start()
                yield S3(address, relay)
                relay.shutdown()
        finally:
            with suppress(ProcessLookupError):
                moto.kill()
            moto.wait()
