"""Uploads to `serve` with the real twine and uv, and what they would never send."""

import hashlib
import itertools
import json
import os
import socket
from urllib.parse import urlsplit

import pytest
import urllib3
from twine.commands.upload import skip_upload

from lambda_indexer.tools.serve.posts import MAX_FORM_BYTES
from tests.support.builds import commit, wheel_for, whl
from tests.support.served import UPLOAD_TOKEN, Hosting, eventually
from tests.support.sources import sdist_for
from tests.tools.attesting import attestation_of

LOGIN = urllib3.make_headers(basic_auth=f"ci:{UPLOAD_TOKEN}")
_numbers = itertools.count(1)


@pytest.fixture(scope="module")
def index(minio, tmp_path_factory):
    index = Hosting(minio, tmp_path_factory.mktemp("uploads"))
    index.spool = index.scratch()
    with index.serving(TMPDIR=str(index.spool)):
        yield index


@pytest.fixture
def build():
    """A new commit, and the name of its wheel."""
    number = next(_numbers)
    return commit(f"upload {number}"), whl(f"1.0.dev{number}")


def publish(index, tool, url, *arguments, password=UPLOAD_TOKEN):
    command = {
        "twine": ["twine", "upload", "--non-interactive", "--verbose", "--repository-url"],
        "uv": ["uv", "publish", "--no-cache", "--publish-url"],
    }[tool]
    return index.run(*command, f"{index.url}/_upload/{url}", "-u", "ci", "-p", password, *arguments)


def post(index, url, name, body=None, **fields):
    content = (name, wheel_for(name) if body is None else body)
    form, kind = urllib3.encode_multipart_formdata(fields | {"content": content})
    return index.ask(f"_upload/{url}", "POST", form, content_type=kind, **LOGIN)


def stored(index, key):
    found = index.s3.get_object(Bucket=index.bucket, Key=key)
    return found["Body"].read(), {name.lower(): v for name, v in found["Metadata"].items()}


def connect(index, url, length):
    """A connection that has sent a form's headers."""
    address = urlsplit(index.url)
    connection = socket.create_connection((address.hostname, address.port), timeout=60)
    connection.sendall(
        f"POST /_upload/{url} HTTP/1.1\r\nHost: x\r\nAuthorization: {LOGIN['authorization']}\r\n"
        f"Content-Type: multipart/form-data; boundary=b\r\n"
        f"Content-Length: {length}\r\n\r\n".encode()
    )
    return connection


@pytest.mark.parametrize("tool", ["twine", "uv"])
def test_a_wheel_is_stored_with_its_branch_and_time_and_then_listed(index, build, tool):
    sha, name = build
    url = f"{sha}/cpu/?branch=refs/heads/main&commit-time=2026-01-01T02:00:00+02:00"
    path = index.build(name, wheel_for(name, {"filler": os.urandom(3 << 20)}))
    done = publish(index, tool, url, path)
    assert done.returncode == 0, done.stdout + done.stderr
    body, metadata = stored(index, f"{sha}/cpu/{name}")
    assert body == path.read_bytes()
    assert metadata["branch"] == "main"
    assert metadata["commit-time"].startswith("2026-01-01T00:00:00")
    index.wait_for("nightly/cpu/vllm/", name)
    assert index.install("uv", "vllm --pre --extra-index-url BASE/nightly/cpu", "x86_64") == name


@pytest.mark.parametrize("tool", ["twine", "uv"])
def test_a_wrong_password_stores_nothing(index, build, tool):
    sha, name = build
    done = publish(index, tool, f"{sha}/", index.build(name), password="wrong")
    assert "401" in done.stdout + done.stderr
    assert index.keys(sha) == []


@pytest.mark.parametrize("tool", ["twine", "uv"])
def test_the_same_bytes_may_come_again_and_other_bytes_may_not(index, build, tool):
    sha, name = build
    assert post(index, f"{sha}/", name).status == 200
    assert publish(index, tool, f"{sha}/", index.build(name)).returncode == 0
    done = publish(index, tool, f"{sha}/", index.build(name, wheel_for(name, {"other": b""})))
    assert done.returncode != 0
    assert "File already exists" in done.stdout + done.stderr
    assert stored(index, f"{sha}/{name}")[0] == wheel_for(name)


def test_twine_knows_the_refusal_for_a_file_to_skip(index, build):
    # Since 6.2 twine offers --skip-existing only for PyPI's addresses. Older ones judge so.
    sha, name = build
    post(index, f"{sha}/", name)
    reply = post(index, f"{sha}/", name, wheel_for(name, {"other": b""}))
    fields = {"status_code": reply.status, "reason": reply.reason, "text": reply.data.decode()}
    assert skip_upload(type("Response", (), fields), True, None)


def test_uv_skips_what_the_commits_page_lists(index, build):
    sha, name = build
    post(index, f"{sha}/", name)
    index.wait_for(f"{sha}/vllm/", name)
    done = publish(index, "uv", f"{sha}/", "--check-url", f"{index.url}/{sha}/", index.build(name))
    assert "already exists, skipping" in done.stderr


@pytest.mark.parametrize(
    ("query", "status"), [("?branch=main", 200), ("", 400), ("?branch=x", 400)]
)
def test_only_nightlys_branch_replaces_a_pull_requests_bytes(index, build, query, status):
    sha, name = build
    post(index, f"{sha}/?branch=pull/1", name, wheel_for(name, {"other": b""}))
    assert post(index, f"{sha}/{query}", name).status == status
    assert (stored(index, f"{sha}/{name}")[0] == wheel_for(name)) == (status == 200)


def test_an_attestation_is_stored_beside_its_wheel(index, build):
    sha, name = build
    path, attestation = index.build(name), attestation_of(wheel_for(name))
    (beside := path.with_name(f"{name}.publish.attestation")).write_bytes(attestation)
    assert publish(index, "twine", f"{sha}/", "--attestations", path, beside).returncode == 0
    assert json.loads(stored(index, f"{sha}/{beside.name}")[0]) == json.loads(attestation)


NAME = whl("2.0")
OF_OTHER_BYTES = f"[{attestation_of(b'other').decode()}]"


@pytest.mark.parametrize(
    ("url", "name", "options", "cause"),
    [
        ("abcdef1/", NAME, {}, "40"),
        ("SHA/?branch=", NAME, {}, "unset"),
        ("SHA/?brnch=main", NAME, {}, "Did you mean 'branch'"),
        ("SHA/?branch=a&branch=main", NAME, {}, "twice"),
        ("SHA/?commit-time=yesterday", NAME, {}, "ISO 8601"),
        ("SHA/a/b/", NAME, {}, "not a variant's name"),
        ("SHA/vllm/", NAME, {}, "names the project"),
        ("SHA/", whl("2.0+npu"), {}, "not a known variant"),
        ("SHA/", NAME, {"body": wheel_for(NAME)[:100]}, "would be held"),
        ("SHA/", NAME, {"sha256_digest": hashlib.sha256().hexdigest()}, "sha256_digest"),
        ("SHA/", NAME, {"attestations": OF_OTHER_BYTES}, "other bytes"),
        ("SHA/", NAME, {"attestations": "{"}, "JSON list"),
        ("SHA/", f"../{NAME}", {"body": b""}, "not the name"),
        ("SHA/", "index.html", {"body": b""}, "not the name"),
        ("SHA/", "vllm-2.0.tar.gz", {"body": sdist_for("vllm-2.0.tar.gz")}, "sdists = true"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause_and_stores_nothing(index, build, url, name, options, cause):
    reply = post(index, url.replace("SHA", build[0]), name, **options)
    assert reply.status == 400
    assert cause in reply.data.decode()
    assert index.keys(build[0]) == []


@pytest.mark.parametrize("kind", ["application/json", "multipart/form-data; boundary=b"])
def test_a_body_that_is_no_form(index, build, kind):
    assert (
        index.ask(f"_upload/{build[0]}/", "POST", b"{}", content_type=kind, **LOGIN).status == 400
    )


def test_a_broken_connection_leaves_nothing(index, build):
    sha, name = build
    part = f'--b\r\nContent-Disposition: form-data; name="content"; filename="{name}"\r\n\r\n'
    with connect(index, f"{sha}/", 1 << 30) as connection:
        connection.sendall(part.encode() + wheel_for(name, {"filler": os.urandom(3 << 20)}))
    eventually(lambda: "The connection broke" in index.logged)
    assert index.keys(sha) == []
    assert list(index.spool.iterdir()) == []


def test_a_body_over_the_limit_is_refused_before_any_of_it_is_sent(index, build):
    with connect(index, f"{build[0]}/", MAX_FORM_BYTES + 1) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"
