import pytest

from tests.support.minio import minio_server
from tests.support.served import Hosting


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    with minio_server(tmp_path_factory.mktemp("minio")) as url:
        yield url


@pytest.fixture
def hosting(minio, tmp_path):
    """A new bucket, which nothing serves yet."""
    return Hosting(minio, tmp_path)
