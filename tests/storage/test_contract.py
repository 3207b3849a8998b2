"""One contract for the store, on the in-memory one, on moto and on MinIO."""

import hashlib
import io
import os
import uuid

import pytest
from boto3.s3.transfer import TransferConfig

from lambda_indexer.errors import ConflictError
from lambda_indexer.storage.aws import copies
from lambda_indexer.storage.aws.s3 import S3Store
from lambda_indexer.storage.probe import require_conditional_writes
from lambda_indexer.storage.store import Headers
from lambda_indexer.tools.local.aws import local_client
from lambda_indexer.tools.local.server import serve
from tests.support.aws.endpoint import Endpoint
from tests.support.memory import MemoryStore
from tests.support.minio import minio_client, minio_server

TEXT = Headers("text/plain")
WRONG = "0" * 32
# Where a stand-in differs from S3. The protocol rests on none of these.
IGNORES = {"memory": (), "moto": ("copy source",), "minio": ("missing key", "delete")}


@pytest.fixture(scope="module", params=IGNORES)
def backend(request, tmp_path_factory):
    if request.param == "memory":
        yield "memory", None
    elif request.param == "moto":
        with serve(Endpoint()) as url:
            yield "moto", local_client("s3", url)
    else:
        with minio_server(tmp_path_factory.mktemp("minio")) as url:
            yield "minio", minio_client(url)


@pytest.fixture
def bucket(backend):
    name = f"contract-{uuid.uuid4().hex[:8]}"
    if backend[1]:
        backend[1].create_bucket(Bucket=name)
    return name


@pytest.fixture
def store(backend, bucket):
    return S3Store(backend[1], bucket, "shared/") if backend[1] else MemoryStore()


def conflicts(request):
    try:
        request()
    except ConflictError:
        return True
    return False


def test_a_known_etag_spares_the_body(store):
    etag = store.put("a", b"first", None, TEXT)
    assert (store.get("a", etag).body, store.get("a", etag).etag) == (b"", etag)
    store.put("a", b"second", etag, TEXT)
    assert store.get("a", etag).body == b"second"
    assert store.get("b", etag) is None


def test_a_whole_read_gives_one_uploads_bytes_and_metadata(store):
    etag = store.put("a", b"bytes", None, Headers("text/plain", metadata={"branch": "main"}))
    blob = store.read_whole("a", etag)
    assert (blob.body, blob.metadata) == (b"bytes", {"branch": "main"})
    assert conflicts(lambda: store.read_whole("a", WRONG))


@pytest.mark.parametrize("key", ["a/b.txt", "a/1.0+cpu %2B#?é&.whl"])
def test_what_is_put_is_read_back(store, key):
    assert (store.get(key), store.head(key)) == (None, None)
    etag = store.put(key, b"0123456789", None, TEXT)
    (entry,), head, blob = store.entries("a/"), store.head(key), store.get(key)
    assert (entry.key, entry.size, entry.etag) == (key, 10, etag)
    assert (head.entry.etag, head.entry.modified[:19], head.is_ours) == (
        etag,
        entry.modified[:19],
        True,
    )
    assert head.headers == TEXT
    assert (blob.body, blob.etag) == (b"0123456789", etag)
    assert store.etags_are_md5
    assert etag == hashlib.md5(blob.body).hexdigest()
    assert (store.read(key, etag, 0, 3), store.read(key, etag, 7, 10)) == (b"012", b"789")
    assert b"".join(store.stream(key, etag)) == blob.body


def test_a_put_is_conditional(store):
    first = store.put("k", b"1", None, TEXT)
    assert conflicts(lambda: store.put("k", b"2", None, TEXT))
    store.put("k", b"3", first, TEXT)
    assert conflicts(lambda: store.put("k", b"4", first, TEXT))
    assert store.get("k").body == b"3"
    require_conditional_writes(store)
    assert [entry.key for entry in store.entries("")] == ["k"]


def test_a_read_of_a_changed_or_deleted_object_is_a_conflict(store):
    old = store.put("k", b"long enough", None, TEXT)
    new = store.put("k", b"x", old, TEXT)
    assert conflicts(lambda: store.read("k", old, 5, 9))
    assert conflicts(lambda: list(store.stream("k", old)))
    store.delete("k", new)
    store.delete("k", new)
    assert conflicts(lambda: store.read("k", new, 0, 1))


def test_a_copy_has_its_own_metadata(store):
    etag = store.put("a/1+b c", b"wheel", None, Headers("a/b", metadata={"branch": "main"}))
    store.copy("a/1+b c", etag, "copy", None, TEXT, 1)
    assert (store.get("copy").body, store.head("copy").metadata) == (b"wheel", TEXT.metadata)
    assert conflicts(lambda: store.copy("gone", etag, "other", None, TEXT, 1))


def test_the_conditions_that_stand_ins_keep_unevenly(store, backend):
    etag = store.put("k", b"1", None, TEXT)
    kept = {
        "copy source": conflicts(lambda: store.copy("k", WRONG, "copy", None, TEXT, 1)),
        "missing key": conflicts(lambda: store.put("missing", b"1", etag, TEXT)),
        "delete": conflicts(lambda: store.delete("k", WRONG)),
    }
    assert {name for name, is_kept in kept.items() if not is_kept} <= set(IGNORES[backend[0]])


def test_listings_are_whole_and_in_order(store):
    keys = [f"f{n:04}/x" for n in range(1002)]
    for key in [*keys, "f0001.5/y/z", "top"]:
        store.put(key, b"", None, TEXT)
    assert [entry.key for entry in store.entries("f")] == sorted([*keys, "f0001.5/y/z"])
    assert list(store.folders("")) == sorted([key[:-1] for key in keys] + ["f0001.5/"])
    assert list(store.folders("f000", "f0007/")) == ["f0008/", "f0009/"]


def test_only_a_checksum_of_the_whole_object_is_trusted(store, backend, bucket):
    s3 = backend[1]
    body = os.urandom(6 << 20)
    digest = hashlib.sha256(body).hexdigest()
    if s3:
        parts = TransferConfig(multipart_threshold=5 << 20, multipart_chunksize=5 << 20)
        s3.upload_fileobj(
            io.BytesIO(body), bucket, "shared/parts", {"ChecksumAlgorithm": "SHA256"}, Config=parts
        )
        s3.put_object(Bucket=bucket, Key="shared/whole", Body=body, ChecksumAlgorithm="SHA256")
    else:
        store.upload("parts", body), store.upload("whole", body, sha256=digest)
    assert store.head("parts").sha256 is None
    # Neither server says which kind of checksum it holds, as S3 does.
    assert store.head("whole").sha256 == (None if s3 else digest)


def test_a_copy_past_the_limit_of_one_request_goes_in_ranges(store, backend, bucket, monkeypatch):
    monkeypatch.setattr(copies, "MOST_BYTES_IN_ONE_COPY", 6 << 20)
    monkeypatch.setattr(copies, "_RANGE_BYTES", 5 << 20)
    body = os.urandom(11 << 20)
    etag = store.put("large", body, None, TEXT)
    store.copy("large", etag, "copy", None, Headers("a/b", "no-store", {"k": "v"}), len(body))
    assert store.get("copy").body == body
    assert store.head("copy").headers == Headers("a/b", "no-store", {"k": "v"})
    if backend[0] == "minio":
        assert store.head("copy").entry.etag.endswith("-3")
        assert conflicts(lambda: store.copy("large", WRONG, "other", None, TEXT, len(body)))
        assert "Uploads" not in backend[1].list_multipart_uploads(Bucket=bucket)
