"""`serve` and the Worker answer alike, and as CloudFront would."""

import base64
import json
import os
from contextlib import ExitStack
from unittest.mock import patch

import pytest

from tests.support.builds import A, B, wheel_for, whl
from tests.support.miniflare import miniflare
from tests.support.served import Hosting, eventually

SIMPLE_JSON = "application/vnd.pypi.simple.v1+json"
RELEASE, CPU, NIGHTLY = f"{A}/{whl('1.0')}", f"{A}/{whl('1.0+cpu')}", f"{B}/{whl('1.1.dev1')}"
LARGE = wheel_for(NIGHTLY, {"filler": os.urandom(3 << 20)})
CONFIG = {"nested": ["inner"]}


@pytest.fixture(scope="module", params=["serve", "worker"])
def index(request, tmp_path_factory):
    """An index in a folder of its bucket, beside someone else's file."""
    folder = tmp_path_factory.mktemp(request.param)
    with ExitStack() as exits:
        if request.param == "worker":
            url, endpoint = exits.enter_context(miniflare(folder, PREFIX="pip/"))
            index = Hosting(endpoint, folder, CONFIG, "wheels", "pip/", url)
            assert index.ask("").status == 503  # it does not know yet whether it is private
        else:
            index = Hosting(request.getfixturevalue("minio"), folder, CONFIG, prefix="pip/")
        index.s3.put_object(Bucket=index.bucket, Key="secret.txt", Body=b"secret")
        index.put(RELEASE), index.put(CPU), index.put(NIGHTLY, LARGE)
        index.operate("reindex", "--config", "config.json")
        if request.param == "serve":
            exits.enter_context(index.serving("--scan-every", "1", config=()))
        yield index


def basic(token):
    return "Basic " + base64.b64encode(f"me:{token}".encode()).decode()


@pytest.mark.parametrize("client", ["pip", "uv"])
def test_installers_get_the_default_and_a_variant(index, client):
    assert index.install(client, "vllm --extra-index-url BASE/1.0", "x86_64") == RELEASE
    assert index.install(client, "vllm --extra-index-url BASE/stable/cpu", "x86_64") == CPU


@pytest.mark.parametrize(("accept", "kind"), [("text/html", "text/html"), (SIMPLE_JSON,) * 2])
def test_a_page_follows_accept_and_is_cached_briefly(index, accept, kind):
    headers = index.ask("nightly/vllm/", accept=accept).headers
    assert headers["content-type"].startswith(kind)
    assert headers["cache-control"] == "public, max-age=60"
    assert headers["vary"] == "Accept, Accept-Encoding, Origin, User-Agent"
    assert headers["access-control-allow-origin"] == "*"
    assert headers["x-content-type-options"] == "nosniff"


def test_a_folder_is_redirected_to_its_spelling(index):
    reply = index.ask("V1.0/simple/vllm")
    assert (reply.status, reply.headers["location"]) == (301, "/1.0/vllm/")


def test_only_a_seal_that_is_there_is_cached_for_good(index):
    seal = next(key for key in index.keys("_sealed/") if key.endswith(".whl"))
    assert index.ask(seal).headers["cache-control"] == "public, max-age=31536000, immutable"
    assert index.ask(seal).headers["vary"] == "Origin"
    assert "immutable" not in index.ask(RELEASE).headers.get("cache-control", "")
    assert index.ask(seal.replace("vllm", "other")).headers["cache-control"] == "no-cache"


def test_a_large_file_comes_whole(index):
    assert index.ask(NIGHTLY).data == LARGE


def test_head_gives_the_length_and_no_body(index):
    reply = index.ask(NIGHTLY, "HEAD")
    assert (reply.status, reply.data) == (200, b"")
    assert reply.headers["content-length"] == str(len(LARGE))
    assert reply.headers["accept-ranges"] == "bytes"


@pytest.mark.parametrize(
    ("asked", "start", "end"),
    [("1-3", 1, 4), ("5-", 5, len(LARGE)), ("-7", len(LARGE) - 7, len(LARGE)), ("0-0", 0, 1)],
    ids=["middle", "rest", "last", "first"],
)
def test_a_range(index, asked, start, end):
    reply = index.ask(NIGHTLY, range=f"bytes={asked}")
    assert reply.status == 206
    assert reply.headers["content-range"] == f"bytes {start}-{end - 1}/{len(LARGE)}"
    assert reply.data == LARGE[start:end]


def test_a_range_past_the_end(index):
    assert index.ask(NIGHTLY, range=f"bytes={len(LARGE)}-").status == 416


def test_a_download_resumes_only_if_the_file_is_the_same(index):
    etag = index.ask(NIGHTLY, "HEAD").headers["etag"]
    assert index.ask(NIGHTLY, range="bytes=5-", if_range=etag).data == LARGE[5:]
    assert index.ask(NIGHTLY, range="bytes=5-", if_range='"older"').data == LARGE


def test_a_page_that_has_not_changed_is_not_sent_again(index):
    etag = index.ask("nightly/vllm/").headers["etag"]
    reply = index.ask("nightly/vllm/", if_none_match=etag)
    assert (reply.status, reply.data) == (304, b"")
    assert reply.headers["etag"].removeprefix("W/") == etag.removeprefix("W/")
    assert index.ask("nightly/vllm/", if_none_match='"older"').status == 200


@pytest.mark.parametrize("plus", ["+", "%2B"])
def test_a_plus_is_a_plus(index, plus):
    assert index.ask(CPU.replace("+", plus)).data == wheel_for(CPU)


def test_a_missing_page_is_the_404_page(index):
    reply = index.ask(f"{'c' * 40}/vllm/")
    assert reply.status == 404
    assert reply.data == index.ask("index.404.html").data


@pytest.mark.parametrize(
    "path",
    [
        *("_state/reindex.json", "%5Fstate/reindex.json", "/_state/reindex.json"),
        *("a/%2E%2E/_state/reindex.json", "%2F_state/reindex.json", "%5C_state/reindex.json"),
        *("%2E%2E/secret.txt", "..%2Fsecret.txt", "%FF.whl", "%00.whl", "a" * 2000 + ".whl"),
    ],
    ids=lambda path: path[:30],
)
def test_nothing_but_the_index_is_served(index, path):
    assert index.ask(path).status in (400, 404)


@pytest.mark.parametrize("method", ["PUT", "DELETE", "POST"])
def test_nothing_is_written(index, method):
    assert index.ask(NIGHTLY, method).status == 405


def test_the_doctor_finds_nothing_wrong(index):
    results = index.doctor("--skip", "events")
    wrong = [each for each in results.values() if each["status"] not in ("ok", "skipped")]
    assert wrong == []
    skipped = [name for name in results if results[name]["status"] == "skipped"]
    assert skipped == ["function", "private", "bucket-private", "edge", "alarms"]
    assert index.keys("_state/probe/") == []


def test_a_nested_index_is_served_only_once_it_is_known_to_be_public(index):
    inner = Hosting(index.endpoint, index.scratch(), None, index.bucket, "pip/inner/")
    inner.put(RELEASE)
    assert index.ask(f"inner/{RELEASE}").status == 404
    inner.operate("reindex", "--config", "config.json")
    index.wait_for("inner/stable/vllm/", whl("1.0"))
    assert index.ask("inner/_state/reindex.json").status == 404
    inner.configure({"private": True})
    inner.operate("reindex", "--config", "config.json")
    eventually(lambda: index.ask(f"inner/{RELEASE}").status == 404)
    assert index.ask(f"%69nner/{RELEASE}").status == 404


def test_it_turns_private_with_its_config_and_follows_its_tokens(index):
    token = index.operate("token", "add", "reader")["token"]
    index.configure(CONFIG | {"private": True})
    index.operate("reindex", "--config", "config.json")
    eventually(lambda: index.ask("").status == 401)
    for path in ("nightly/vllm/", NIGHTLY, index.keys("_sealed/")[0], "missing/"):
        assert index.ask(path).status == 401
        assert index.ask(path, authorization=basic(token + "0")).status == 401
    reply = index.ask(NIGHTLY, authorization=basic(token))
    assert reply.data == LARGE
    assert reply.headers["cache-control"] == "private, no-cache"
    assert "access-control-allow-origin" not in reply.headers
    assert index.ask("_state/tokens.json", authorization=basic(token)).status == 404
    assert json.loads(index.ask("_health").data)["ok"]
    with patch.object(index, "url", index.url.replace("://", f"://me:{token}@")):
        for client in ("pip", "uv"):
            assert index.install(client, "vllm --extra-index-url BASE/stable", "x86_64") == RELEASE

    stored = index.s3.get_object(Bucket=index.bucket, Key="pip/_state/tokens.json")["Body"].read()
    assert token.encode() not in stored
    assert [each["name"] for each in index.operate("token", "list")["tokens"]] == ["reader"]
    index.operate("token", "revoke", "reader")
    eventually(lambda: index.ask("", authorization=basic(token)).status == 401)
