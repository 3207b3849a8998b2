"""`wheel-upload --index` and `sweep --bucket`, on miniflare's R2 and on R2's documented habits."""

import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.config import Config
from werkzeug.wrappers import Response

from lambda_indexer.errors import ConflictError
from lambda_indexer.indexing.reconcile import reconcile
from lambda_indexer.indexing.scope import Scope
from lambda_indexer.storage.aws import copies
from lambda_indexer.storage.aws.s3 import S3Store
from lambda_indexer.storage.store import Headers
from lambda_indexer.tools.bucket import ConfigChangedError, following
from lambda_indexer.tools.local.aws import Moto
from tests.support.builds import A, B, commit, dev, whl
from tests.support.fronts import answering, host  # noqa: F401
from tests.support.miniflare import miniflare
from tests.support.minio import minio_client
from tests.support.served import Hosting

_LACKED = ("X-Amz-Tagging", "X-Amz-Tagging-Directive", "X-Amz-Annotation-Directive")


class R2:
    """A front for moto that refuses what Cloudflare says R2 refuses. miniflare is laxer."""

    def __init__(self):
        self.written, self.refused = {}, Counter()

    def __call__(self, request):
        headers, is_copy = request.headers, "X-Amz-Copy-Source" in request.headers
        lacked = [*_LACKED, *(["If-Match", "If-None-Match"] if is_copy else [])]
        lacked += ["X-Amz-Copy-Source-If-Match"] if "partNumber" in request.args else []
        if any(name in headers for name in lacked) or "versions" in request.args:
            return self._refuse(501, "NotImplemented")
        if request.method in ("PUT", "DELETE") and not request.args:
            if time.monotonic() - self.written.get(request.path, -1) < 1:
                return self._refuse(429, "TooManyRequests")
            self.written[request.path] = time.monotonic()
        return None

    def _refuse(self, status, code):
        self.refused[status] += 1
        return Response(f"<Error><Code>{code}</Code></Error>", status)


@pytest.fixture
def strict(host, tmp_path):  # noqa: F811
    r2 = R2()
    index = Hosting(host(answering(Moto(), r2)), tmp_path, {"copies": True})
    index.r2 = r2
    return index


@pytest.fixture
def plain(host, tmp_path):  # noqa: F811
    return Hosting(host(Moto()), tmp_path)


@pytest.fixture(scope="module")
def r2(tmp_path_factory):
    folder = tmp_path_factory.mktemp("r2")
    with miniflare(folder) as (url, endpoint):
        yield Hosting(endpoint, folder, {"copies": True}, "wheels", url=url)


def upload(index, sha, name, *flags):
    where = ("--bucket", index.bucket, "--commit", sha, "--branch", "main")
    return index.run("wheel-upload", *where, "--index", *flags, index.build(name))


def test_ci_and_a_scheduled_sweep_keep_an_index_on_r2(r2):
    r2.operate("reindex", "--config", "config.json")
    for sha, version in ((A, "1.0"), (A, "1.0+cpu"), (B, "1.1.dev1")):
        done = upload(r2, sha, whl(version), "--wait", "--url", r2.url)
        assert done.returncode == 0, done.stderr
    for client in ("pip", "uv"):
        assert r2.install(client, "vllm --extra-index-url BASE/1.0", "x86_64") == whl("1.0")
    assert r2.keys("_sealed/")
    key = r2.put(f"{commit(2)}/{whl('1.1.dev2')}")
    r2.operate("sweep")
    assert r2.install("uv", "vllm --pre --extra-index-url BASE/nightly", "x86_64") == key
    assert r2.operate("verify")["ok"]


def test_r2s_own_condition_guards_a_copy(r2, monkeypatch):
    s3 = minio_client(r2.endpoint, Config(request_checksum_calculation="when_required"))
    store, headers = S3Store(s3, r2.bucket), Headers("text/plain")
    monkeypatch.setattr(store, "_takes_s3_copies", False)
    etag = store.put("source", b"new", None, headers)
    taken = store.put("taken", b"old", None, headers)
    sent = []
    s3.meta.events.register("before-send.s3.CopyObject", lambda request, **_: sent.append(request))
    store.copy("source", etag, "taken", taken, headers, 3)
    store.copy("source", etag, "free", None, headers, 3)
    assert sent[0].headers["cf-copy-destination-if-match"] == f'"{taken}"'.encode()
    assert sent[1].headers["cf-copy-destination-if-none-match"] == b"*"
    with pytest.raises(ConflictError):
        store.copy("source", "0" * 32, "other", None, headers, 3)


def test_jobs_that_race_get_by_with_no_tags_and_one_write_a_second(strict):
    strict.operate("reindex", "--config", "config.json")
    names = [whl("1.0"), whl("1.0+cpu"), whl("1.0+cu130")]
    with ThreadPoolExecutor() as pool:
        jobs = list(pool.map(lambda name: upload(strict, A, name), names))
    assert [job.stderr for job in jobs if job.returncode] == []
    assert strict.r2.refused.keys() == {429, 501}
    assert len([key for key in strict.keys("_sealed/") if key.endswith(".whl")]) == 3
    assert strict.operate("verify")["ok"]
    strict.url = "http://127.0.0.1:1"
    assert strict.doctor("--only", "conditional-puts")["conditional-puts"]["status"] == "ok"
    assert strict.keys("_state/probe/") == []


def test_a_large_file_is_copied_in_ranges_with_no_condition(strict, monkeypatch):
    monkeypatch.setattr(copies, "MOST_BYTES_IN_ONE_COPY", 1)
    store, headers = S3Store(strict.s3, strict.bucket), Headers("text/plain")
    store.copy("source", store.put("source", b"new", None, headers), "_sealed/a", None, headers, 3)
    assert store.get("_sealed/a").body == b"new"
    assert "Uploads" not in strict.s3.list_multipart_uploads(Bucket=strict.bucket)


def test_it_never_guesses_a_config(plain):
    done = upload(plain, A, whl("1.0"))
    assert (done.returncode, "no config yet" in done.stderr) == (2, True)
    assert plain.keys() == []


def test_an_old_branchs_config_does_not_replace_the_indexs(plain):
    plain.configure({"private": True})
    plain.operate("reindex", "--config", "config.json")
    plain.configure({})
    done = upload(plain, A, whl("1.0"), "--config", "config.json")
    assert (done.returncode, "config in private" in done.stderr) == (2, True)
    assert plain.keys(A) == []


def test_a_second_run_indexes_what_the_first_only_uploaded(plain):
    plain.operate("reindex", "--config", "config.json")
    plain.put(f"{A}/{whl('1.0')}", plain.build(whl("1.0")).read_bytes(), branch="main")
    assert "Already there" in upload(plain, A, whl("1.0")).stdout
    assert "stable/vllm/index.html" in plain.keys("stable/")


def test_a_job_that_began_before_a_new_config_cannot_take_it_back(world):
    world.upload(dev(1))
    job = following(world.index)
    world.configure(private=True)
    world.do("reindex")
    with pytest.raises(ConfigChangedError):
        reconcile(job, Scope.of_events([world.put(dev(2))])).or_raise()
    assert json.loads(world.read("index.json"))["_settings"]["private"]
