"""The function, bucket and URL under check. What no flag names, the function is asked for."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec

from lambda_indexer.errors import WheelIndexError
from lambda_indexer.rules.keys import parse_location
from lambda_indexer.rules.layout import HEALTH
from lambda_indexer.storage.aws.clients import client
from lambda_indexer.storage.probe import DESCRIBE, Description
from lambda_indexer.tools.client.http import Site
from lambda_indexer.tools.doctor.advice import (
    BARE_BUCKET,
    BY_HEALTH_CHECK,
    CLOSING,
    CLOSING_OTHER,
    CLOSING_S3,
    CLOUDFRONT,
    Front,
)
from lambda_indexer.tools.doctor.bucket import Bucket
from lambda_indexer.tools.doctor.outcomes import SkippedError, UncheckedError, needing

_OR_THE_FUNCTION = "or --function NAME of a function that answers"


class _Health(msgspec.Struct):
    server: str


@dataclass(frozen=True)
class Deployment:
    function: str | None
    invoke: Callable[[dict[str, Any]], dict[str, Any]]
    location: str | None  # NAME[/PREFIX]
    given_site: Site | None
    endpoint_url: str | None
    wait_seconds: float

    @cached_property
    def description(self) -> Description | None:
        """What the function says of itself. None if it does not; the `function` check says why."""
        with suppress(WheelIndexError, msgspec.ValidationError):
            return msgspec.convert(self.invoke(DESCRIBE), Description) if self.function else None
        return None

    @property
    def function_name(self) -> str:
        if not self.function:
            raise UncheckedError("No function is named.", "Give --function NAME.")
        return self.function

    @property
    def name(self) -> str:
        """The Terraform module's `name`, which is the function's without any ARN or version."""
        if self.description and self.description.name:
            return self.description.name
        return self.function_name.rpartition("function:")[2].partition(":")[0]

    @property
    def is_off_lambda(self) -> bool:
        """Whether the function says that it runs elsewhere, as in the local stack."""
        return self.description is not None and not self.description.name

    @cached_property
    def bucket(self) -> Bucket:
        if self.location:
            name, prefix = parse_location(self.location)
        elif self.description:
            name, prefix = self.description.bucket, self.description.prefix
        else:
            remedy = f"Give --bucket NAME[/PREFIX], {_OR_THE_FUNCTION}."
            raise UncheckedError("The bucket is not known.", remedy)
        with needing("reading the bucket"):
            return Bucket(self.client("s3"), name, prefix)

    @cached_property
    def site(self) -> Site:
        if self.given_site:
            return self.given_site
        if self.description and self.description.url:
            return Site.at(self.description.url)
        remedy = "Give --url URL." if self.description else f"Give --url URL, {_OR_THE_FUNCTION}."
        raise UncheckedError("The index's address is not known.", remedy)

    @cached_property
    def front(self) -> Front:
        """What answers at the index's address. Unless something shows otherwise, CloudFront."""
        server = ""
        with suppress(WheelIndexError, ValueError):
            reply = self.site.get(HEALTH, most=1000, retry=False)
            server = reply.server.lower()
            if found := BY_HEALTH_CHECK.get(msgspec.json.decode(reply.body, type=_Health).server):
                return found
        is_elsewhere = self._endpoint or any(word in server for word in CLOSING)
        return BARE_BUCKET if is_elsewhere and not self.function else CLOUDFRONT

    @property
    def is_on_s3(self) -> bool:
        """Whether the bucket is AWS's, or stands in for that behind a function."""
        return bool(self.function or not self._endpoint)

    @property
    def closing(self) -> str:
        """How to keep strangers from the bucket."""
        if self.is_on_s3:
            return CLOSING_S3
        signs = self._endpoint
        with suppress(WheelIndexError):
            signs += Site(self._endpoint).get("", most=1, retry=False).server
        return next((how for word, how in CLOSING.items() if word in signs.lower()), CLOSING_OTHER)

    def require_aws(self) -> None:
        """Skip a check of a Lambda or a distribution if the index has neither."""
        if not self.function and self.front is not CLOUDFRONT:
            raise SkippedError("The index has no Lambda and no distribution.")

    @cached_property
    def _endpoint(self) -> str:
        """The store's URL, unless it is AWS's."""
        variables = map(os.environ.get, ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"))
        url = self.endpoint_url or next(filter(None, variables), "")
        return "" if ".amazonaws.com" in url else url.rstrip("/")

    def client(self, service: str, **config: Any) -> Any:
        return client(service, self.endpoint_url, **config)
