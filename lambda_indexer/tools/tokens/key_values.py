"""Tokens in a CloudFront KeyValueStore, where the edge function on AWS looks for them."""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import msgspec
from botocore.exceptions import ClientError, MissingDependencyException

from lambda_indexer.errors import ConfigError
from lambda_indexer.storage.aws.clients import client, translated
from lambda_indexer.tools.tokens.tokens import Record, Records, digest

_ARN = re.compile(r"arn:[a-z-]+:cloudfront::[0-9]{12}:key-value-store/[\w-]+")
_SERVICE = "cloudfront-keyvaluestore"
_LOCAL_HOSTS = ("127.0.0.1", "localhost")
_TRIES = 5


class KeyValueTokens:
    def __init__(self, arn: str, endpoint_url: str | None = None) -> None:
        if not _ARN.fullmatch(arn):
            raise ConfigError(
                "The store's ARN must look like arn:aws:cloudfront::ACCOUNT:key-value-store/ID. "
                "It is store_arn in the module's output `tokens`. Off AWS, give s3://BUCKET."
            )
        self._arn, self._client = arn, _connect(endpoint_url)

    def read(self) -> Records:
        with translated("Listing the tokens"):
            return self._read()

    def update(self, change: Callable[[Records], Records]) -> None:
        with translated("Changing the tokens"):
            for tries_left in reversed(range(_TRIES)):
                etag = self._etag()
                try:
                    before = self._read()
                    self._write(before, change(before), etag)
                    break
                except ClientError:
                    if not tries_left or self._etag() == etag:
                        raise

    def _write(self, before: Records, after: Records, etag: str) -> None:
        for key in before.keys() - after.keys():
            etag = self._call("delete_key", Key=key, IfMatch=etag)["ETag"]
        for key in after.keys() - before.keys():
            value = msgspec.json.encode(after[key]).decode()
            etag = self._call("put_key", Key=key, Value=value, IfMatch=etag)["ETag"]

    def _etag(self) -> str:
        return str(self._call("describe_key_value_store")["ETag"])

    def _read(self) -> dict[str, Record]:
        records: dict[str, Record] = {}
        after: dict[str, str] = {}
        while True:
            page = self._call("list_keys", MaxResults=50, **after)
            records |= {item["Key"]: _record(item) for item in page.get("Items", ())}
            if not page.get("NextToken"):
                return records
            after = {"NextToken": page["NextToken"]}

    def _call(self, operation: str, **arguments: object) -> Any:
        try:
            return getattr(self._client, operation)(KvsARN=self._arn, **arguments)
        except MissingDependencyException as error:
            raise ConfigError(
                "CloudFront's key value store takes only requests signed with SigV4A, for which "
                "boto3 needs its extra. Run `pip install 'boto3[crt]'` beside wheel-index."
            ) from error


def _record(item: dict[str, str]) -> Record:
    try:
        return msgspec.json.decode(item["Value"], type=Record)
    except msgspec.DecodeError:  # put there by hand; it admits all the same, so it must be seen
        return Record(f"unnamed-{digest(item['Key'])[:8]}")


def _connect(endpoint_url: str | None) -> Any:
    # The service is global, but boto3 wants a region.
    store = client(_SERVICE, endpoint_url, region_name="us-east-1")
    endpoint = urlsplit(store.meta.endpoint_url)
    if endpoint.hostname not in _LOCAL_HOSTS:
        return store

    # A stand-in checks no signature, and has no host name for boto3 to put the account before.
    def keep_host(request: Any, **_: object) -> None:
        request.url = urlsplit(request.url)._replace(netloc=endpoint.netloc).geturl()

    store = client(_SERVICE, endpoint_url, region_name="us-east-1", signature_version="v4")
    store.meta.events.register("before-sign", keep_host)
    return store
