"""The few SQS operations that the indexer needs."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Protocol

from msgspec import Struct

from lambda_indexer.errors import StoreError
from lambda_indexer.storage.aws.clients import client, translated
from lambda_indexer.storage.scheduling import batches

MAX_DELAY_SECONDS = 900
_BATCH = 10


class Message(Struct, frozen=True):
    body: str
    receipt: str


class Queue(Protocol):
    def send(self, bodies: Sequence[str], delay_seconds: int = 0) -> None: ...

    def receive(self) -> list[Message]: ...

    def delete(self, receipt: str) -> None: ...

    def retry_in(self, receipt: str, seconds: int) -> None: ...

    def depth(self) -> int:
        """Messages waiting, delayed or being worked on."""


class SqsQueue:
    def __init__(self, url: str) -> None:
        self._url = url

    def send(self, bodies: Sequence[str], delay_seconds: int = 0) -> None:
        for batch in batches(bodies, _BATCH):
            entries = [
                {"Id": str(n), "MessageBody": body, "DelaySeconds": delay_seconds}
                for n, body in enumerate(batch)
            ]
            if failed := self._call("send_message_batch", Entries=entries).get("Failed"):
                raise StoreError(f"{self._url} refused a message: {failed[0]}")

    def receive(self) -> list[Message]:
        # A long poll asks every server, so that an empty answer means an empty queue.
        reply = self._call(
            "receive_message", MaxNumberOfMessages=_BATCH, WaitTimeSeconds=1, VisibilityTimeout=60
        )
        return [Message(each["Body"], each["ReceiptHandle"]) for each in reply.get("Messages", ())]

    def delete(self, receipt: str) -> None:
        self._call("delete_message", ReceiptHandle=receipt)

    def retry_in(self, receipt: str, seconds: int) -> None:
        self._call("change_message_visibility", ReceiptHandle=receipt, VisibilityTimeout=seconds)

    def depth(self) -> int:
        names = [f"ApproximateNumberOfMessages{kind}" for kind in ("", "Delayed", "NotVisible")]
        counts = self._call("get_queue_attributes", AttributeNames=names)["Attributes"]
        return sum(int(counts[name]) for name in names)

    @cached_property
    def _client(self) -> Any:
        return client("sqs")

    def _call(self, operation: str, **options: Any) -> Any:
        with translated(f"{operation} on {self._url}"):
            return getattr(self._client, operation)(QueueUrl=self._url, **options)
