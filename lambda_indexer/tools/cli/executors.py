"""Carries out an action's payload, in the deployed function or in this process."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from time import sleep
from typing import Any, TypeAlias

from lambda_indexer.config import load_config
from lambda_indexer.errors import RequestError
from lambda_indexer.operations.dispatch import run_action
from lambda_indexer.operations.payload import parse_payload
from lambda_indexer.operations.services import Services
from lambda_indexer.rules.keys import parse_location
from lambda_indexer.storage.aws.clients import client, translated
from lambda_indexer.storage.aws.s3 import S3Store
from lambda_indexer.storage.probe import require_conditional_writes
from lambda_indexer.tools.bucket import config_in_force, following, terminal_index
from lambda_indexer.tools.terminal import warn

Reply: TypeAlias = dict[str, Any]  # an action's answer, as JSON
Executor: TypeAlias = Callable[[dict[str, Any]], Reply]

_THROTTLED_PAUSES = (1, 2, 4, 8, 15, 30, 60, 60, 60, 60)  # seconds; five minutes in all


def function_executor(name: str, endpoint_url: str | None) -> Executor:
    """An executor that invokes the Lambda of this name."""
    # Longer than any function runs, and boto3 must not retry: that could invoke it twice.
    lambdas = client("lambda", endpoint_url, read_timeout=910, retries={"total_max_attempts": 1})

    def invoke_when_free(body: bytes) -> Any:
        """Repeat a throttled call. No other failure is sure not to have run the function."""
        for pause in (0, *_THROTTLED_PAUSES):
            if pause:
                warn(f"Lambda is throttling {name}. Trying again in {pause} s.")
                sleep(pause)
            with suppress(lambdas.exceptions.TooManyRequestsException):
                return lambdas.invoke(FunctionName=name, Payload=body)
        raise RequestError(
            f"Lambda has throttled {name} for {sum(_THROTTLED_PAUSES)} s, and nothing was done. "
            "Check the account's concurrency quota, and that the function's reserved "
            "concurrency is not 0."
        )

    def invoke(payload: dict[str, Any]) -> Reply:
        with translated(f"Invoking {name}"):
            response = invoke_when_free(json.dumps(payload).encode())
            reply: Reply = json.load(response["Payload"])
        if "FunctionError" in response:
            raise RequestError(f"The function failed: {reply.get('errorMessage', reply)}")
        if "error" in reply:
            raise RequestError(reply["error"])
        return reply

    return invoke


def bucket_executor(
    location: str,
    endpoint_url: str | None,
    config_file: Path | None,
    distribution: str | None,
    progress: Callable[[int, int], None],
) -> Executor:
    """An executor that runs the indexer in this process, on the bucket at NAME[/PREFIX]."""
    store = S3Store(client("s3", endpoint_url), *parse_location(location))
    config = load_config(config_file) if config_file else config_in_force(store, warn)
    index = terminal_index(store, config, distribution)
    services = Services(index if config_file else following(index), progress=progress)

    def run(payload: dict[str, Any]) -> Reply:
        if not parse_payload(payload).is_read_only:
            require_conditional_writes(store)
        return run_action(services, payload)

    return run
