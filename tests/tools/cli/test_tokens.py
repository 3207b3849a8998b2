"""`wheel-index token`, on the local stack's key value store."""

import hashlib
import json
import re

import pytest
from werkzeug.wrappers import Response

from lambda_indexer.tools.cli.main import main
from lambda_indexer.tools.local.server import serve
from tests.support.aws.endpoint import Endpoint
from tests.support.aws.key_values import ARN, KeyValueStore


@pytest.fixture(scope="module")
def endpoint():
    endpoint = Endpoint()
    with serve(endpoint) as endpoint.url:
        yield endpoint


@pytest.fixture
def store(endpoint, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint.url)
    monkeypatch.setenv("WHEEL_INDEX_TOKEN_STORE", ARN)
    endpoint.tokens = KeyValueStore()
    return endpoint.tokens


@pytest.fixture
def token(store, capsys):
    def run(*arguments, code=0):
        found = main(["token", *arguments])
        out, err = capsys.readouterr()
        assert found == code, err
        return err if code else out.strip()

    return run


def names(token):
    return [each["name"] for each in json.loads(token("list", "--json"))["tokens"]]


def test_a_token_is_random_and_only_its_hash_is_kept(token, store):
    made = [token("add", "ci"), json.loads(token("add", " Ann@Example.com ", "--json"))["token"]]
    assert all(re.fullmatch("wheelindex_[0-9a-f]{48}", each) for each in made)
    assert list(store.items) == [hashlib.sha256(each.encode()).hexdigest() for each in made]
    assert "wheelindex_" not in json.dumps(store.items) + token("list")
    assert names(token) == ["ann@example.com", "ci"]


def test_a_token_is_revoked_by_its_name_or_by_itself(token):
    *_, leaked = (token("add", name) for name in ("kept", "ci", "laptop"))
    assert token("revoke", "CI") == "Revoked ci."
    assert token("revoke", f"{leaked}\r\n") == "Revoked laptop."
    assert names(token) == ["kept"]


def test_every_key_is_listed_and_can_be_revoked(token, store):
    store.items.update({f"{n:064}": json.dumps({"name": f"n{n}"}) for n in range(120)})
    store.items["by hand"] = "\x1b[2J"
    assert len(names(token)) == 121
    token("revoke", names(token)[-1])
    assert "by hand" not in store.items


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["add", "CI"], "There is a token named 'ci'"),
        (["add", ""], "A token's name takes"),
        (["add", "my laptop"], "A token's name takes"),
        (["add", "wheelindex_5ec2e7"], "A token's name takes"),
        (["revoke", "wheelindex_5ec2e7"], "does not have this token"),
        (["revoke", "cii"], "Did you mean 'ci'?"),
        (["list", "--store", "wheel-index-tokens"], "must look like arn:"),
        (["list", "--store", " "], "Give --store ARN"),
        (["list", "--store", f"{ARN}2"], "No such store"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(token, arguments, message):
    token("add", "ci")
    error = token(*arguments, code=1)
    assert message in error
    assert "5ec2e7" not in error
    assert names(token) == ["ci"]


def test_two_operators_cannot_take_one_name(token, store, monkeypatch):
    def overtaken(request):
        if request.method == "PUT":
            monkeypatch.setattr(store, "respond", respond)
            main(["token", "add", "ci"])
        return respond(request)

    respond = store.respond
    monkeypatch.setattr(store, "respond", overtaken)
    assert "There is a token named 'ci'" in token("add", "ci", code=1)
    assert names(token) == ["ci"]


def test_a_write_whose_reply_is_lost_counts(token, store, monkeypatch):
    def losing(request):
        reply = respond(request)
        is_lost = request.method != "GET" and reply.status_code == 200
        return Response(status=500) if is_lost else reply

    respond = store.respond
    monkeypatch.setattr(store, "respond", losing)
    assert token("revoke", token("add", "ci")) == "Revoked ci."
    assert store.items == {}


def test_awss_own_store_needs_the_signing_extra(token, monkeypatch):
    monkeypatch.setattr("lambda_indexer.tools.tokens.key_values._LOCAL_HOSTS", ())
    monkeypatch.setattr("botocore.regions.HAS_CRT", False)
    monkeypatch.setattr("botocore.regions.AUTH_TYPE_MAPS", {})
    monkeypatch.setattr("botocore.httpsession.URLLib3Session.send", pytest.fail)
    assert "pip install 'boto3[crt]'" in token("list", code=1)
