"""The doctor on a private index whose bucket is open."""

import pytest

from lambda_indexer.tools.tokens.key_values import KeyValueTokens
from lambda_indexer.tools.tokens.tokens import add_token
from tests.support.aws.key_values import ARN
from tests.support.builds import dev
from tests.support.fronts import with_token


@pytest.fixture(scope="module")
def live(start_stack):
    live = start_stack({"private": True})
    live.upload(dev(1))
    return live


@pytest.fixture(scope="module")
def url(live):
    return with_token(live.url, add_token(KeyValueTokens(ARN, live.stack.endpoint), "doctor"))


def test_a_closed_bucket_passes_with_or_without_a_token(doctor, url):
    assert doctor("--only", "bucket-private").having("ok") == ["bucket-private"]
    assert doctor("--only", "bucket-private", "--url", url).having("ok") == ["bucket-private"]


@pytest.mark.parametrize("key", ["index.json", dev(1)])
def test_a_page_or_a_wheel_that_anyone_can_read(doctor, live, url, key):
    where = {"Bucket": live.stack.bucket, "Key": key}
    live.stack.s3.put_object_acl(**where, ACL="public-read")
    report = doctor("--only", "bucket-private", "--url", url)
    live.stack.s3.put_object_acl(**where, ACL="private")
    assert report.having("failed") == ["bucket-private"]
    assert f"{key} from the store, with no token" in report.text("bucket-private")
