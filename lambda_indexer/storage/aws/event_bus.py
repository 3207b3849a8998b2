"""Sends events to the account's default bus in EventBridge."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

from msgspec import json

from lambda_indexer.rules.account.events import Event
from lambda_indexer.storage.aws.clients import client, translated
from lambda_indexer.storage.sending import TIMEOUT_SECONDS, Refusals, Sender

_ENTRIES_PER_REQUEST = 10


def bus_sender(source: str) -> Sender:
    return Sender(partial(_put_events, source), _ENTRIES_PER_REQUEST)


def _put_events(source: str, events: Sequence[Event]) -> Refusals:
    entries = [
        {"Source": source, "DetailType": each.type, "Detail": json.encode(each).decode()}
        for each in events
    ]
    with translated("Sending to EventBridge"):
        results = _client().put_events(Entries=entries)["Entries"]
    return {
        event.id: f"EventBridge refused an event: {result['ErrorCode']}."
        for event, result in zip(events, results, strict=True)
        if result.get("ErrorCode")
    }


@cache
def _client() -> Any:
    limits: dict[str, Any] = {"connect_timeout": TIMEOUT_SECONDS, "read_timeout": TIMEOUT_SECONDS}
    return client("events", retries={"total_max_attempts": 2}, **limits)
