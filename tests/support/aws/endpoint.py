"""moto's S3 and SQS, the local function and the key value store, behind one endpoint."""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from werkzeug.wrappers import Request

from lambda_indexer.tools.local.aws import Moto, send_events
from tests.support.aws import key_values
from tests.support.aws.function import PATHS, Function
from tests.support.aws.poller import LocalQueue


class Endpoint:
    """The WSGI application that routes each AWS request to its stand-in."""

    def __init__(self, function: Function | None = None) -> None:
        self._moto = Moto()
        self._function = function
        self.tokens = key_values.KeyValueStore()
        self.on_request: Callable[[Request], None] | None = None

    def sibling(self, function: Function) -> "Endpoint":
        """An endpoint for another function, on the same buckets and queues."""
        other = Endpoint(function)
        other._moto, other.tokens = self._moto, self.tokens
        return other

    def __call__(self, environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        request = Request(environ, populate_request=False)
        if self._function and request.path.startswith(PATHS):
            return self._function.respond(request)(environ, start)
        if request.path.startswith(key_values.PATH):
            return self.tokens.respond(request)(environ, start)
        if self.on_request:
            self.on_request(request)
        return self._moto(environ, start)


def create_queue(sqs: Any, name: str, dead_letters: LocalQueue | None = None) -> LocalQueue:
    attributes = {"VisibilityTimeout": "900"}
    if dead_letters:
        policy = {"deadLetterTargetArn": dead_letters.arn, "maxReceiveCount": 5}
        attributes["RedrivePolicy"] = json.dumps(policy)
    url = sqs.create_queue(QueueName=name, Attributes=attributes)["QueueUrl"]
    reply = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])
    return LocalQueue(url, reply["Attributes"]["QueueArn"])


def create_bucket(s3: Any, name: str, uploads: Mapping[str, LocalQueue]) -> None:
    """Make a bucket that tells each queue of the uploads under its prefix."""
    s3.create_bucket(Bucket=name)
    s3.put_bucket_versioning(Bucket=name, VersioningConfiguration={"Status": "Enabled"})
    send_events(s3, name, {prefix: queue.arn for prefix, queue in uploads.items()})
