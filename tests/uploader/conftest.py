import os
import subprocess
import uuid
from dataclasses import dataclass

import pytest
from werkzeug.wrappers import Request

from lambda_indexer.tools.local.aws import local_client
from lambda_indexer.tools.local.server import serve
from tests.support.aws.endpoint import Endpoint
from tests.support.builds import wheel_for
from tests.support.programs import need
from uploader.main import main


@pytest.fixture(autouse=True)
def outside_ci(monkeypatch, tmp_path):
    """These tests themselves run in CI and in a checkout. The command must see neither."""
    kept = ("AWS_", "PATH", "PYTEST_", "TMPDIR", "LANG", "LC_", "LD_")
    for name in [name for name in os.environ if not name.startswith(kept) and name != "CI"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    monkeypatch.chdir(tmp_path)


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def error(self):
        """The one error line."""
        (line,) = [line for line in self.err.splitlines() if not line.startswith("warning: ")]
        assert line.startswith("error: ")
        return line


@pytest.fixture
def upload(capsys):
    def run(*arguments):
        code = main([str(argument) for argument in arguments])
        return Run(code, *capsys.readouterr())

    return run


@pytest.fixture
def make(tmp_path):
    """Writes a wheel. Another `build` gives other bytes by the same name."""

    def write(name, build="a", body=None):
        path = tmp_path / build / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(wheel_for(f"{build}/{name}") if body is None else body)
        return path

    return write


@pytest.fixture
def git():
    """Runs git in a new repository, which has one commit on main."""
    program = need("git")

    def run(*arguments):
        identity = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
        variables = os.environ | {"GIT_COMMITTER_DATE": "2026-03-01T12:00:00+02:00"}
        command = [program, *identity, *arguments]
        return subprocess.check_output(command, env=variables, text=True).strip()

    run("init", "-q", "-b", "main")
    run("commit", "-q", "--allow-empty", "-m", "first")
    return run


class FrontedS3:
    """moto, behind a `front` that may answer a request in its place."""

    def __init__(self):
        self._moto = Endpoint()
        self.front, self.requests = None, []

    def __call__(self, environ, start):
        request = Request(environ, populate_request=False)
        if "Credential=testing/" in request.headers.get("Authorization", ""):  # not the test's own
            self.requests.append(request)
            if self.front and (response := self.front(request)) is not None:
                request.get_data()
                return response(environ, start)
        return self._moto(environ, start)

    def methods(self):
        return [request.method for request in self.requests]

    def put(self, key, body, **metadata):
        self.client.put_object(Bucket=self.bucket, Key=key, Body=body, Metadata=metadata)

    def get(self, key):
        return self.client.get_object(Bucket=self.bucket, Key=key, ChecksumMode="ENABLED")

    def stored(self):
        listing = self.client.list_objects_v2(Bucket=self.bucket)
        return [item["Key"] for item in listing.get("Contents", ())]


@pytest.fixture(scope="module")
def _s3_server():
    server = FrontedS3()
    with serve(server) as server.url:
        server.client = local_client("s3", server.url)
        yield server


@pytest.fixture
def s3(_s3_server, monkeypatch):
    """An empty bucket with no indexer, which the command finds by its variables."""
    server = _s3_server
    server.front, server.requests, server.bucket = None, [], f"b-{uuid.uuid4().hex[:8]}"
    server.client.create_bucket(Bucket=server.bucket)
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
    monkeypatch.setenv("WHEEL_INDEX_BUCKET", server.bucket)
    return server
