"""The Lambda's entry point. An upload goes on to `runtime/messages.py`, then `indexing/`."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from lambda_indexer.runtime.messages import handle
from lambda_indexer.runtime.telemetry import Telemetry, logger


def handler(event: Any, context: LambdaContext) -> dict[str, Any]:
    """Takes an SQS batch, an S3 event or an operator's payload."""
    logger.append_keys(function_request_id=context.aws_request_id)
    telemetry = Telemetry()
    try:
        return handle(event, telemetry, context.get_remaining_time_in_millis() / 1000)
    finally:
        telemetry.flush()
