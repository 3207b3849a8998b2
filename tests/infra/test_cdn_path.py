"""`wheel-index --bucket` on a nested index names changed files by the paths that viewers use."""

import uuid

import pytest

from lambda_indexer.rules.keys import url_path
from lambda_indexer.tools.cli.main import main
from lambda_indexer.tools.local.aws import local_client
from lambda_indexer.tools.local.server import serve
from tests.support.aws.endpoint import Endpoint
from tests.support.builds import dev, wheel_for


@pytest.fixture
def overwritten(monkeypatch):
    """The arguments of a reindex that will find other bytes under a listed wheel's key."""
    monkeypatch.setenv("WHEEL_INDEX_CDN_PATH", "/rocm/")
    with serve(Endpoint()) as url:
        s3, bucket = local_client("s3", url), uuid.uuid4().hex
        arguments = ["reindex", "--bucket", f"{bucket}/pip/rocm", "--endpoint-url", url]
        s3.create_bucket(Bucket=bucket)
        s3.put_object(Bucket=bucket, Key=f"pip/rocm/{dev(1)}", Body=wheel_for(dev(1)))
        main(arguments)
        s3.put_object(Bucket=bucket, Key=f"pip/rocm/{dev(1)}", Body=wheel_for(dev(1), {"x": b""}))
        yield arguments


def test_an_invalidation_carries_the_path(overwritten, monkeypatch):
    sites = []
    monkeypatch.setattr(
        "lambda_indexer.storage.aws.cdn.invalidate", lambda site, _: sites.append(site)
    )
    main([*overwritten, "--distribution-id", "E1"])
    assert sites == ["E1/rocm"]


def test_with_no_distribution_the_warning_carries_it(overwritten, capsys):
    main(overwritten)
    assert f" /rocm/{url_path(dev(1))} " in capsys.readouterr().err
