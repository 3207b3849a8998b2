"""How a check can end: it returns a sentence if it passes, and raises a NotPassedError if not."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum

from botocore.exceptions import ClientError

from lambda_indexer.errors import StoreError, WheelIndexError
from lambda_indexer.storage.aws.clients import translated


class Status(StrEnum):
    OK = "ok"
    FAILED = "failed"
    UNCHECKED = "unchecked"
    SKIPPED = "skipped"


class NotPassedError(WheelIndexError):
    status: Status

    def __init__(self, detail: str, remedy: str | None = None) -> None:
        super().__init__(detail)
        self.remedy = remedy


class FailedError(NotPassedError):
    """The deployment is wrong."""

    status = Status.FAILED


class UncheckedError(NotPassedError):
    """The caller lacks a right or an argument, or an earlier failure is in the way."""

    status = Status.UNCHECKED


class SkippedError(NotPassedError):
    """The check does not apply to this deployment."""

    status = Status.SKIPPED


def aws_code(error: BaseException) -> str:
    """AWS's name for what caused this error, if AWS answered."""
    cause = error
    while cause.__cause__ and not isinstance(cause, ClientError):
        cause = cause.__cause__
    return cause.response.get("Error", {}).get("Code", "") if isinstance(cause, ClientError) else ""


@contextmanager
def needing(rights: str) -> Iterator[None]:
    """Turn an AWS error in the block into an outcome. `rights` names what the calls need.

    A missing bucket or function fails the check. Any other error leaves it unchecked.
    """
    try:
        with translated("A call to the store or to AWS"):
            yield
    except StoreError as error:
        if aws_code(error) in ("NoSuchBucket", "ResourceNotFoundException"):
            remedy = "Check the name, the endpoint and the region. On AWS, see `terraform output`."
            raise FailedError(str(error), remedy) from error
        remedy = f"Run this with credentials and a region that allow {rights}."
        raise UncheckedError(str(error), remedy) from error
