"""`serve` on a stand-in store, which forgets everything when it stops."""

import os
import secrets
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from msgspec.structs import replace
from werkzeug.wrappers import Request

from lambda_indexer.errors import WheelIndexError
from lambda_indexer.rules.settings import Config
from lambda_indexer.tools.local import invoke
from lambda_indexer.tools.local.aws import DUMMY_CREDENTIALS, Moto, local_client, send_events
from lambda_indexer.tools.local.server import serve
from lambda_indexer.tools.serve.hosted import Hosted
from lambda_indexer.tools.serve.log import Log
from lambda_indexer.tools.serve.server import Running, listen, serving, url_of

BUCKET = "wheels"
TOKEN_STORE = f"s3://{BUCKET}"


@dataclass(frozen=True)
class Stack:
    url: str  # of the index
    endpoint: str  # of the store
    folder: Path  # scratch space, gone with the stack
    upload_token: str
    server: Running
    sqs: Any
    queue: str  # of the store's events

    @property
    def log(self) -> Path:
        return self.folder / "server.log"

    @property
    def environment(self) -> dict[str, str]:
        """The variables for a program that must reach this stack, and no real account or index."""
        return {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")]),
            "HOME": str(self.folder),
            "UV_NO_CONFIG": "1",
            "AWS_ENDPOINT_URL": self.endpoint,
            "WHEEL_INDEX_TOKEN_STORE": TOKEN_STORE,
            **DUMMY_CREDENTIALS,
        }

    def wait_until_idle(self, seconds: float = 120) -> None:
        names = ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"]
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            counts = self.sqs.get_queue_attributes(QueueUrl=self.queue, AttributeNames=names)
            is_busy = any(map(int, counts["Attributes"].values())) or len(self.server.inbox)
            if self.server.schedule.has_begun.is_set() and not is_busy:
                return
            time.sleep(0.1)
        log = self.log.read_text()[-2000:]
        raise WheelIndexError(f"The indexer did not come to an end. Its log ends:\n{log}")

    def deliver_events(self, stopping: threading.Event) -> None:
        """Do the part of a store's webhook, which moto lacks."""
        while not stopping.is_set():
            reply = self.sqs.receive_message(QueueUrl=self.queue, MaxNumberOfMessages=10)
            for message in reply.get("Messages", ()):
                self.server.posts.take_events(message["Body"])
                self.sqs.delete_message(QueueUrl=self.queue, ReceiptHandle=message["ReceiptHandle"])
            stopping.wait(0 if reply.get("Messages") else 0.1)


@contextmanager
def local_stack(config: Config, *, port: int = 0, aws_port: int = 0) -> Iterator[Stack]:
    _leave_real_accounts()
    moto = Moto()

    def aws(environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        if environ["PATH_INFO"].startswith(invoke.PATH):
            return invoke.invoke(hosted, Request(environ))(environ, start)
        return moto(environ, start)

    with ExitStack() as exits:
        folder = Path(exits.enter_context(tempfile.TemporaryDirectory(prefix="wheel-index-")))
        listener = exits.enter_context(listen("127.0.0.1", port))
        endpoint, url = exits.enter_context(serve(aws, aws_port)), url_of(listener)
        sqs, token = local_client("sqs", endpoint), secrets.token_hex(16)
        queue = _create_bucket(local_client("s3", endpoint), sqs)
        log = Log(exits.enter_context((folder / "server.log").open("w")), token)
        hosted = Hosted(BUCKET, replace(config, url=config.url or url), log, endpoint_url=endpoint)
        server = exits.enter_context(serving(hosted, listener, upload_token=token))
        stack = Stack(url, endpoint, folder, token, server, sqs, queue)
        events = threading.Thread(target=stack.deliver_events, args=[hosted.stopping], daemon=True)
        events.start()
        exits.callback(events.join)
        exits.callback(hosted.stopping.set)
        yield stack


def _leave_real_accounts() -> None:
    """Keep this process from the user's AWS profile, and from any proxy."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    files = dict.fromkeys(["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"], os.devnull)
    os.environ.update(DUMMY_CREDENTIALS, **files, no_proxy="127.0.0.1")


def _create_bucket(s3: Any, sqs: Any) -> str:
    """Make the bucket, and return the URL of the queue that gets its events."""
    queue: str = sqs.create_queue(QueueName=BUCKET)["QueueUrl"]
    arn = sqs.get_queue_attributes(QueueUrl=queue, AttributeNames=["QueueArn"])["Attributes"]
    s3.create_bucket(Bucket=BUCKET)
    send_events(s3, BUCKET, {"": arn["QueueArn"]})
    return queue
