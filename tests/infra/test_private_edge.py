"""A private index's CloudFront function, run by njs, and the local server admit the same."""

import base64

import pytest

from lambda_indexer.config import parse_config
from lambda_indexer.rules.layout import MISSING_PAGE
from lambda_indexer.tools.tokens.key_values import KeyValueTokens
from lambda_indexer.tools.tokens.tokens import add_token, revoke_token
from tests.infra.edge import edge_module, get, run_function
from tests.support.aws.key_values import ARN
from tests.support.builds import A, dev

WHEEL = dev(1)
# What each is with a token.
PATHS = {
    "/": 200,
    "/nightly/vllm/": 200,
    "/nightly/vllm/metadata.json": 200,
    f"/{WHEEL}": 200,
    f"/{WHEEL}.metadata": 200,
    f"/{MISSING_PAGE}": 200,
    f"/{A}/": 404,
    "/rocm/nightly/": 404,
    "/_state/decisions.json": 404,
    "/nightly": 301,
    "/v1.0/CPU/simple/vllm/": 301,
    "/e9d71f5ee/vllm/": 400,
}
# An Authorization header's scheme, what it encodes, and whether it admits.
HEADERS = [
    ("Basic ", "me:{token}", True),
    ("basic  ", "näme:{token}", True),
    ("Basic ", ":{token}", True),
    ("Basic ", "{token}:", True),
    ("Basic ", "{token}", True),
    ("Basic ", "{token}:wrong", False),
    ("Basic ", "me:{token}0", False),
    ("Basic ", "me:{token}\n", False),
    ("Basic ", "me:{token}\0more", False),
    ("Basic ", "me:x:{token}", False),
    ("Basic ", "me:{revoked}", False),
    ("Basic ", "me:{digest}", False),
    ("Basic ", "me:constructor", False),
    ("Basic ", ":", False),
    ("Basic ", "", False),
    ("Basic !", "me:{token}", False),
    ("Basic A", "me:{token}", False),
    ("Bearer ", "me:{token}", False),
    ("", "", False),
]


def encoded(text, scheme="Basic "):
    return scheme + base64.b64encode(text.encode()).decode()


@pytest.fixture(scope="module")
def live(start_stack):
    live = start_stack({"private": True, "nested": ["rocm"]}, nested={"rocm": parse_config({})})
    live.upload(WHEEL)
    live.put(MISSING_PAGE, b"Try builds/")
    return live


@pytest.fixture(scope="module")
def secrets(live):
    store = KeyValueTokens(ARN, live.stack.endpoint)
    made = {name: add_token(store, name) for name in ("token", "revoked")}
    revoke_token(store, "revoked")
    (digest,) = live.stack.aws.tokens.items
    return made | {"digest": digest}


@pytest.fixture(scope="module")
def function(tmp_path_factory):
    folder = tmp_path_factory.mktemp("edge")
    outputs = edge_module(folder).apply({"indexes": {"/": None, "/rocm/": None}, "private": True})
    (folder / "function.js").write_text(outputs["code"])
    return folder / "function.js"


def ask(function, keys, uris, authorization):
    headers = {"authorization": {"value": authorization}} if authorization else {}
    return run_function(function, [(uri, headers) for uri in uris], keys)


@pytest.mark.parametrize(("scheme", "text", "admits"), HEADERS)
def test_only_a_stored_token_admits(live, function, secrets, scheme, text, admits):
    header = encoded(text.format(**secrets), scheme)
    (result,) = ask(function, [secrets["digest"]], ["/"], header)
    assert result.get("statusCode", 200) == (200 if admits else 401)
    assert get(live, "/", Authorization=header)[0] == (200 if admits else 401)


@pytest.mark.parametrize("header", [None, encoded("me:wrong")])
def test_a_stranger_gets_one_answer_everywhere(live, function, secrets, header):
    first, *others = ask(function, [secrets["digest"]], PATHS, header)
    assert others == [first] * len(others)
    challenge = first["headers"]["www-authenticate"]["value"]
    assert challenge.startswith("Basic realm=")
    for uri in PATHS:
        status, headers, body = get(live, uri, Authorization=header)
        assert (status, headers["WWW-Authenticate"]) == (401, challenge)
        assert body.decode() == first["body"]


@pytest.mark.parametrize(("uri", "expected"), PATHS.items())
def test_a_reader_gets_answers_that_no_shared_cache_keeps(live, secrets, uri, expected):
    status, headers, _ = get(live, uri, Authorization=encoded(f"me:{secrets['token']}"))
    assert status == expected
    assert headers.get_all("Cache-Control") == ["private, no-cache"]


def test_the_function_routes_a_reader_and_drops_the_token(function, secrets):
    uris = ["/nightly/", "/nightly", "/rocm/_state/a.json"]
    page, moved, hidden = ask(function, [secrets["digest"]], uris, encoded(secrets["token"]))
    assert page == {"method": "GET", "uri": "/nightly/index.html", "headers": {}}
    assert moved["statusCode"] == 301
    assert hidden["statusCode"] == 404


@pytest.mark.parametrize(("keys", "status"), [([], 401), (None, 503)], ids=["empty", "failing"])
def test_a_store_that_is_empty_or_fails_admits_no_one(function, secrets, keys, status):
    (result,) = ask(function, keys, ["/"], encoded(secrets["token"]))
    assert result["statusCode"] == status


@pytest.mark.parametrize(("count", "fits"), [(100, True), (400, False)])
def test_the_function_fits_cloudfronts_10_kb_or_the_plan_fails(tmp_path, count, fits):
    module, config = edge_module(tmp_path), {"shared": [f"project-{n:05}" for n in range(count)]}
    variables = {"indexes": {"/": config}, "private": True}
    if fits:
        assert len(module.apply(variables)["code"].encode()) <= 10_000
    else:
        module.set_variables(variables)
        assert "over CloudFront's 10 KB" in module.attempt("plan").stderr
