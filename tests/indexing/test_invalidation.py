"""No failed invalidation holds up a page, and none is forgotten."""

import pytest
from botocore.exceptions import ClientError
from msgspec.structs import replace

from lambda_indexer.errors import DeniedError, StoreError
from lambda_indexer.indexing.reconcile import reconcile
from lambda_indexer.indexing.scope import Scope
from lambda_indexer.storage.aws.clients import translated
from tests.support.builds import dev, wheel_for


@pytest.mark.parametrize("error", [StoreError, DeniedError])
def test_the_page_is_written_and_the_sweep_tells_the_cdn(world, error):
    def refuse(_):
        raise error("No.")

    world.upload(dev(1))
    world.do("reindex")
    before = world.read("nightly/vllm/index.json")
    world.put(dev(1), wheel_for(dev(1), {"other": b"bytes"}))
    reconcile(replace(world.index, invalidate=refuse), Scope.of_events([dev(1)])).or_raise()
    assert world.read("nightly/vllm/index.json") != before
    assert world.invalidated == []
    world.do("sweep")
    world.do("sweep")
    assert world.invalidated == [dev(1), f"{dev(1)}.metadata"]


def test_too_many_invalidations_is_no_lasting_denial():
    reply = {
        "Error": {"Code": "TooManyInvalidationsInProgress"},
        "ResponseMetadata": {"HTTPStatusCode": 400},
    }
    with pytest.raises(StoreError) as raised, translated("Invalidating"):
        raise ClientError(reply, "CreateInvalidation")
    assert raised.type is StoreError
