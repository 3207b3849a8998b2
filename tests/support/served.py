"""An index with no Lambda: a bucket on some store, and the commands that its users run."""

import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import urllib3
from botocore.exceptions import BotoCoreError

from tests.support.builds import CONFIG, wheel_for
from tests.support.live import Live
from tests.support.minio import CREDENTIALS, free_port, minio_client
from tests.support.processes import running

UPLOAD_TOKEN = "an-upload-token-for-tests"
_HTTP = urllib3.PoolManager(retries=False, timeout=60)


def eventually(check, seconds=90):
    """The first true value that `check` gives."""
    deadline, last = time.monotonic() + seconds, None
    while time.monotonic() < deadline:
        try:
            if last := check():
                return last
        except (urllib3.exceptions.HTTPError, BotoCoreError) as error:
            last = error
        time.sleep(0.1)
    raise AssertionError(f"It never happened. The last try gave {last!r}")


class Hosting(Live):
    def __init__(self, endpoint, folder, config=None, bucket=None, prefix="", url=None):
        self.endpoint, self.folder, self.s3 = endpoint, folder, minio_client(endpoint)
        self.bucket, self.prefix = bucket or f"wheels-{uuid.uuid4().hex[:8]}", prefix
        self.location, self.url = f"{self.bucket}/{prefix}", url
        if not bucket:
            self.s3.create_bucket(Bucket=self.bucket)
        self.configure(config)
        environment = {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "HOME": str(folder),
            "PIP_CONFIG_FILE": os.devnull,
            "UV_NO_CONFIG": "1",
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            **CREDENTIALS,
        }
        self.stack = SimpleNamespace(folder=folder, environment=environment)

    def configure(self, config):
        (self.folder / "config.json").write_text(json.dumps(CONFIG | (config or {})))

    @contextmanager
    def serving(self, *flags, port=None, config=("--config", "config.json"), **variables):
        """Runs `wheel-index serve`, and yields its process once it is healthy."""
        port = port or free_port()
        command = ["wheel-index", "serve", "--bucket", self.location, "--port", str(port)]
        environment = self.stack.environment | {"WHEEL_INDEX_UPLOAD_TOKEN": UPLOAD_TOKEN}
        self.url, self.log = f"http://127.0.0.1:{port}", Path(tempfile.mkstemp(dir=self.folder)[1])
        options = {"cwd": self.folder, "env": environment | variables, "stderr": subprocess.STDOUT}
        with (
            self.log.open("w") as log,
            running([*command, *config, *flags], stdout=log, **options) as process,
        ):
            eventually(lambda: process.poll() is not None or "sweep has ended" in self.logged)
            assert process.poll() is None, self.logged
            yield process

    @property
    def logged(self):
        return self.log.read_text()

    def put(self, key, body=None, **metadata):
        body = wheel_for(key) if body is None else body
        self.s3.put_object(Bucket=self.bucket, Key=self.prefix + key, Body=body, Metadata=metadata)
        return key

    def keys(self, start=""):
        listing = self.s3.list_objects_v2(Bucket=self.bucket, Prefix=self.prefix + start)
        return [each["Key"].removeprefix(self.prefix) for each in listing.get("Contents", ())]

    def ask(self, path, method="GET", body=None, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return _HTTP.request(method, f"{self.url}/{path}", body, headers=headers, redirect=False)

    def wait_for(self, path, text):
        eventually(lambda: text.encode() in self.ask(path).data)

    def operate(self, *words):
        """The JSON reply of a `wheel-index` command on the bucket."""
        done = self.run("wheel-index", *words, "--bucket", self.location, "--json")
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def doctor(self, *flags):
        report = self.operate("doctor", "--url", self.url, *flags)
        return {each["check"]: each for each in report["checks"]}

    def build(self, name, body=None):
        """A file in a folder of its own, as a build leaves it."""
        path = self.scratch() / name
        path.write_bytes(wheel_for(name) if body is None else body)
        return path
