"""Sends events to a webhook, where there is no EventBridge."""

import os
from collections.abc import Sequence
from functools import partial

import urllib3
from msgspec import json

from lambda_indexer.errors import ConfigError, StoreError
from lambda_indexer.rules.account.events import Event
from lambda_indexer.storage.sending import TIMEOUT_SECONDS, Refusals, Sender

_URL, _TOKEN = "WHEEL_INDEX_WEBHOOK_URL", "WHEEL_INDEX_WEBHOOK_TOKEN"
_ABOUT_THE_EVENT = (400, 409, 413, 422, 500)  # after these, the next may still be taken


def webhook_sender() -> Sender | None:
    """The one that the environment names. No message quotes its URL, which may be a secret."""
    url, token = (os.environ.get(name, "").strip() for name in (_URL, _TOKEN))
    if not url:
        return None
    if not url.lower().startswith(("http://", "https://")):
        raise ConfigError(f"{_URL} must start with http:// or https://.")
    if not (token.isascii() and token.isprintable()):
        raise ConfigError(f"{_TOKEN} must be one line of ASCII.")
    headers = {"content-type": "application/json"}
    headers |= {"authorization": f"Bearer {token}"} if token else {}
    pool = urllib3.PoolManager(headers=headers, timeout=TIMEOUT_SECONDS, retries=False)
    return Sender(partial(_post, pool, url))


def _post(pool: urllib3.PoolManager, url: str, events: Sequence[Event]) -> Refusals:
    (event,) = events
    try:
        status = pool.request("POST", url, json.encode(event), redirect=False).status
    except urllib3.exceptions.HTTPError as error:
        raise StoreError(f"The webhook cannot be reached: {type(error).__name__}.") from None
    if 200 <= status < 300:
        return {}
    why = f"The webhook answered {status}."
    if status in _ABOUT_THE_EVENT:
        return {event.id: why}
    raise StoreError(why)
