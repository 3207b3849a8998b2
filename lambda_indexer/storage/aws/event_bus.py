"""Sends events to the account's default bus in EventBridge."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from msgspec import json

from lambda_indexer.errors import StoreError
from lambda_indexer.rules.account.events import Event
from lambda_indexer.storage.aws.clients import client, translated
from lambda_indexer.storage.scheduling import batches
from lambda_indexer.storage.sending import TIMEOUT_SECONDS

_ENTRIES_PER_REQUEST = 10


def put_events(source: str, events: Sequence[Event]) -> None:
    for some in batches(events, _ENTRIES_PER_REQUEST):
        entries = [
            {"Source": source, "DetailType": each.type, "Detail": json.encode(each).decode()}
            for each in some
        ]
        with translated("Sending to EventBridge"):
            reply = _client().put_events(Entries=entries)
        for refused in (each for each in reply["Entries"] if each.get("ErrorCode")):
            raise StoreError(f"EventBridge refused an event: {refused['ErrorCode']}.")


@cache
def _client() -> Any:
    limits: dict[str, Any] = {"connect_timeout": TIMEOUT_SECONDS, "read_timeout": TIMEOUT_SECONDS}
    return client("events", retries={"total_max_attempts": 2}, **limits)
