"""Checks the way from an upload to its pages: the function, its events and the store."""

import time
from typing import Any

from lambda_indexer.errors import ConflictError, RequestError, StoreError
from lambda_indexer.storage.probe import ANSWER, PROBES, require_conditional_writes
from lambda_indexer.tools.doctor.advice import SERVE
from lambda_indexer.tools.doctor.deployment import Deployment
from lambda_indexer.tools.doctor.outcomes import FailedError, UncheckedError, aws_code, needing

_POLL_SECONDS = 0.25


def function_answers(deployment: Deployment) -> str:
    deployment.require_aws()
    commits = _status(deployment)["commits"]
    return f"{deployment.function_name} reads its bucket, which has {commits:,} commits."


def events_arrive(deployment: Deployment) -> str:
    if not deployment.function and deployment.front is SERVE:
        return _webhook_works(deployment)
    deployment.require_aws()
    name, description = deployment.function_name, deployment.description
    if description is None:
        raise UncheckedError(f"{name} does not answer.", "Mend the `function` check first.")
    bucket = deployment.bucket
    if (bucket.name, bucket.prefix) != (description.bucket, description.prefix):
        raise FailedError(
            f"{name} keeps s3://{description.bucket}/{description.prefix}, not {bucket}.",
            "Correct --bucket, or the module's bucket_name and key_prefix.",
        )
    if (seconds := _seconds_to_an_answer(deployment)) is not None:
        return f"An upload reached the function in {seconds:.1f} s."
    detail = f"The function did not answer an upload in {deployment.wait_seconds:g} s."
    if waiting := _status(deployment)["queues"].get("uploads"):
        raise FailedError(
            f"{detail} Its queue holds {waiting:,} messages.",
            "Set `paused = false`, and see that the queue's event source mapping is enabled and "
            "the function not throttled. If it is only busy, run this again with a longer --wait.",
        )
    raise FailedError(
        f"{detail} Its queue is empty.",
        "For an existing bucket, turn on its EventBridge notifications. For the module's own, "
        "`terraform apply` puts back notifications that something replaced. If the function's log "
        "says that a probe is left unanswered, events arrive, but its role may not write _state/.",
    )


def _webhook_works(deployment: Deployment) -> str:
    if (seconds := _seconds_to_an_answer(deployment)) is not None:
        return f"An upload's event reached the server in {seconds:.1f} s."
    raise UncheckedError(
        f"No event reached the server in {deployment.wait_seconds:g} s, so an upload to the bucket "
        "waits for its next scan.",
        "Point the store's webhook at /_events, with WHEEL_INDEX_UPLOAD_TOKEN as its Bearer token. "
        "If the store has none, give --skip events.",
    )


def _seconds_to_an_answer(deployment: Deployment) -> float | None:
    """Upload a probe, and wait for the indexer to overwrite it."""
    with deployment.bucket.probe(PROBES, ".whl") as probe:
        probe.put()
        started = time.monotonic()
        while time.monotonic() - started < deployment.wait_seconds:
            if probe.interrupted.is_set():
                raise KeyboardInterrupt
            time.sleep(_POLL_SECONDS)
            if (blob := probe.store.get(probe.key)) and blob.body == ANSWER:
                return time.monotonic() - started
    return None


def puts_are_conditional(deployment: Deployment) -> str:
    with deployment.bucket.probe(PROBES) as probe:
        try:
            require_conditional_writes(probe.store, probe.key)
        except (ConflictError, StoreError) as error:
            is_answered = isinstance(error, ConflictError) or aws_code(error) == "NotImplemented"
            if error.__cause__ and not is_answered:
                raise  # a request failed, which says nothing of its condition
            raise FailedError(
                str(error),
                "Use a store, and any proxy before it, that honours If-Match and If-None-Match "
                "on a put. S3, R2, MinIO and SeaweedFS do.",
            ) from error
    return "A put with a stale If-Match or If-None-Match is refused."


def _status(deployment: Deployment) -> dict[str, Any]:
    name = deployment.function_name
    try:
        with needing("lambda:InvokeFunction"):
            reply = deployment.invoke({"action": "status"})
    except RequestError as error:
        raise FailedError(
            str(error),
            f"Read the log of {name}. Usual causes: a wrong config, a zip that `make package` did "
            "not build, and a bucket or KMS key whose policy refuses the function's role.",
        ) from error
    if not (isinstance(reply, dict) and {"commits", "queues"} <= reply.keys()):
        raise FailedError(
            f"{name} answers, but not as an indexer.", "Give `terraform output function_name`."
        )
    return reply
