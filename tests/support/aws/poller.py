"""Stands in for an event source mapping: feeds a queue's messages to the function in batches."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from moto.sqs.models import sqs_backends

from tests.support.aws.function import Function


@dataclass(frozen=True)
class LocalQueue:
    url: str
    arn: str

    @property
    def has_messages(self) -> bool:
        """Asks moto's own object, since an idle stack's requests would take a tenth of a core."""
        *_, region, account, name = self.arn.split(":")
        queue = sqs_backends[account][region].queues.get(name)
        return bool(queue and queue.messages)


@contextmanager
def polling(sqs: Any, function: Function, batch_sizes: dict[LocalQueue, int]) -> Iterator[None]:
    """Feed the queues to the function while the block runs, emptying earlier queues first."""
    stop = threading.Event()

    def poll() -> None:
        while not stop.is_set():
            if not any(_deliver(sqs, function, *each) for each in batch_sizes.items()):
                stop.wait(0.05)

    thread = threading.Thread(target=poll, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(timeout=5)


def _deliver(sqs: Any, function: Function, queue: LocalQueue, batch_size: int) -> bool:
    if not queue.has_messages:
        return False
    messages = sqs.receive_message(
        QueueUrl=queue.url, MaxNumberOfMessages=batch_size, MessageSystemAttributeNames=["All"]
    ).get("Messages")
    if not messages:
        return False
    records = [
        {
            "messageId": message["MessageId"],
            "receiptHandle": message["ReceiptHandle"],
            "body": message["Body"],
            "md5OfBody": message["MD5OfBody"],
            "attributes": message["Attributes"],
            "messageAttributes": {},
            "eventSource": "aws:sqs",
            "eventSourceARN": queue.arn,
            "awsRegion": "us-east-1",
        }
        for message in messages
    ]
    invocation = function.invoke(json.dumps({"Records": records}).encode())
    if not invocation.failed:
        failed = {f["itemIdentifier"] for f in json.loads(invocation.reply)["batchItemFailures"]}
        for message in messages:
            if message["MessageId"] not in failed:
                sqs.delete_message(QueueUrl=queue.url, ReceiptHandle=message["ReceiptHandle"])
    return True
