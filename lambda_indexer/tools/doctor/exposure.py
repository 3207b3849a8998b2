"""Checks that strangers cannot read the state, or a private index, straight from the bucket."""

from contextlib import suppress

from botocore import UNSIGNED
from botocore.exceptions import ClientError

from lambda_indexer.rules.layout import STATE
from lambda_indexer.storage.aws.clients import status_of
from lambda_indexer.storage.probe import PROBES
from lambda_indexer.tools.client.http import UnauthorizedError
from lambda_indexer.tools.doctor.deployment import Deployment
from lambda_indexer.tools.doctor.outcomes import FailedError, SkippedError, needing
from lambda_indexer.tools.doctor.serving import is_private, listed_wheels

_REFUSALS = (400, 401, 403)  # R2 takes a request with no signature for a malformed one


def bucket_refuses_strangers(deployment: Deployment) -> str:
    if not is_private(deployment):
        raise SkippedError("The index is public.")
    keys = ["index.json"]
    # Scripts often make each wheel public by its own ACL, which the indexer's pages do not have.
    with suppress(UnauthorizedError):
        keys += [key for _, key in listed_wheels(deployment.site)][:1]
    for key in keys:
        _require_refusal(deployment, key)
    return f"The store refuses a stranger {' and '.join(keys)}."


def state_is_private(deployment: Deployment) -> str:
    with deployment.bucket.probe(PROBES, ".json") as probe:
        probe.put()
        _require_refusal(deployment, probe.key)
    return f"The store refuses a stranger {STATE}."


def _require_refusal(deployment: Deployment, key: str) -> None:
    bucket = deployment.bucket
    with needing("reading the bucket"):
        stranger = deployment.client("s3", signature_version=UNSIGNED)
        try:
            stranger.head_object(Bucket=bucket.name, Key=bucket.prefix + key)
        except ClientError as error:
            if status_of(error) not in _REFUSALS:
                raise
        else:
            detail = f"Anyone can read {bucket}{key} from the store, with no token."
            raise FailedError(detail, deployment.closing)
