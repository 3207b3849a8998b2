"""Starts stand-ins for AWS, and wires them together as the Terraform module does."""

import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from lambda_indexer.config import config_as_data
from lambda_indexer.errors import WheelIndexError
from lambda_indexer.rules.settings import Config
from lambda_indexer.tools.local.aws import DUMMY_CREDENTIALS, REGION, local_client
from lambda_indexer.tools.local.server import serve
from lambda_indexer.tools.serve.web import Origin, Web
from tests.support.aws import key_values
from tests.support.aws.distribution import Distribution
from tests.support.aws.endpoint import Endpoint, create_bucket, create_queue
from tests.support.aws.function import Function
from tests.support.aws.poller import LocalQueue, polling

OWN_RUNTIME = (sys.executable, str(Path(__file__).with_name("runtime_client.py")))


@dataclass(frozen=True)
class Stack:
    """A running local index, with its stand-ins and clients for them."""

    url: str  # of the index
    endpoint: str  # of S3, SQS and Lambda
    bucket: str
    folder: Path  # scratch space, gone with the stack
    s3: Any
    sqs: Any
    uploads: LocalQueue
    work: LocalQueue
    dead_letters: LocalQueue
    aws: Endpoint
    web: Distribution
    function: Function
    nested: dict[str, "Stack"] = field(default_factory=dict)  # by folder

    @property
    def log(self) -> Path:
        return self.folder / "function.log"

    @property
    def environment(self) -> dict[str, str]:
        """The variables for a program that must reach this stack, and no real account or index."""
        return {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")]),
            "HOME": str(self.folder),
            "PIP_CONFIG_FILE": os.devnull,
            "UV_NO_CONFIG": "1",
            "AWS_ENDPOINT_URL": self.endpoint,
            "WHEEL_INDEX_TOKEN_STORE": key_values.ARN,
            **DUMMY_CREDENTIALS,
        }

    def wait_until_idle(self, seconds: float = 120) -> None:
        names = ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"]
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            replies = [
                self.sqs.get_queue_attributes(QueueUrl=queue.url, AttributeNames=names)
                for queue in (self.uploads, self.work, self.uploads)
            ]
            if not any(int(count) for reply in replies for count in reply["Attributes"].values()):
                return
            time.sleep(0.1)
        raise WheelIndexError(
            f"The queue did not drain. The log ends:\n{self.log.read_text()[-2000:]}"
        )


@contextmanager
def local_stack(
    config: Config,
    *,
    nested: Mapping[str, Config] | None = None,
    bucket: str = "wheels",
    port: int = 0,
    aws_port: int = 0,
    runtime: Sequence[str] = OWN_RUNTIME,
    environment: Mapping[str, str] | None = None,
) -> Iterator[Stack]:
    """Run an index, and one more in each folder of `config.nested` that `nested` has a config for.

    `runtime` is the command that speaks Lambda's Runtime API; `environment` adds to its own.
    """
    nested, environment = nested or {}, environment or {}
    with ExitStack() as exits:
        folder = Path(exits.enter_context(tempfile.TemporaryDirectory(prefix="wheel-index-")))
        function = Function()
        aws = Endpoint(function)
        endpoint = exits.enter_context(serve(aws, aws_port))
        s3, sqs = local_client("s3", endpoint), local_client("sqs", endpoint)
        web = Distribution(Web(Origin(s3, bucket), config, nested, aws.tokens.items))
        url = exits.enter_context(serve(web, port))
        queues = _create_queues(sqs, bucket)
        stack = Stack(url, endpoint, bucket, folder, s3, sqs, *queues, aws, web, function)
        stack.nested.update({name: _nest(exits, stack, name) for name in nested})
        uploads = {f"{name}/": inner.uploads for name, inner in stack.nested.items()}
        create_bucket(s3, bucket, {"": stack.uploads} | uploads)
        exits.enter_context(_indexing(stack, config, runtime, environment))
        for name, inner in stack.nested.items():
            place = {"WHEEL_INDEX_PREFIX": f"{name}/", "WHEEL_INDEX_CDN_PATH": f"/{name}"}
            exits.enter_context(_indexing(inner, nested[name], runtime, {**environment, **place}))
        yield stack


def _create_queues(sqs: Any, name: str) -> tuple[LocalQueue, LocalQueue, LocalQueue]:
    """The upload, work and dead-letter queues."""
    dead = create_queue(sqs, f"{name}-dead-letters")
    return create_queue(sqs, f"{name}-uploads", dead), create_queue(sqs, f"{name}-work", dead), dead


def _nest(exits: ExitStack, outer: Stack, name: str) -> Stack:
    """A stack on the outer one's bucket and address, with a function and queues of its own."""
    function = Function()
    aws = outer.aws.sibling(function)
    uploads, work, dead = _create_queues(outer.sqs, f"{outer.bucket}-{name.replace('.', '_')}")
    return replace(
        outer,
        url=f"{outer.url}/{name}",
        endpoint=exits.enter_context(serve(aws)),
        folder=Path(tempfile.mkdtemp(dir=outer.folder)),
        uploads=uploads,
        work=work,
        dead_letters=dead,
        aws=aws,
        function=function,
        nested={},
    )


@contextmanager
def _indexing(
    stack: Stack, config: Config, runtime: Sequence[str], environment: Mapping[str, str]
) -> Iterator[None]:
    """Run the stack's function, and feed it from the queues."""
    variables = {
        **stack.environment,
        "PYTHONUNBUFFERED": "1",
        "AWS_REGION": REGION,
        "AWS_LAMBDA_RUNTIME_API": stack.endpoint.removeprefix("http://"),
        "WHEEL_INDEX_BUCKET": stack.bucket,
        "WHEEL_INDEX_CONFIG": json.dumps(config_as_data(config) | {"url": config.url or stack.url}),
        "WHEEL_INDEX_QUEUE_URL": stack.uploads.url,
        "WHEEL_INDEX_WORK_QUEUE_URL": stack.work.url,
        "WHEEL_INDEX_DEAD_LETTER_QUEUE_URL": stack.dead_letters.url,
        **environment,
    }
    with (
        stack.function.running(runtime, variables, stack.log),
        polling(stack.sqs, stack.function, {stack.uploads: 10, stack.work: 1}),
    ):
        yield
