"""A page of another site may read a public index, and no private one."""

import base64
import hashlib

import pytest
from werkzeug.wrappers import Response

from lambda_indexer.tools.local.server import serve
from lambda_indexer.tools.tokens.key_values import KeyValueTokens
from lambda_indexer.tools.tokens.tokens import add_token
from tests.infra.edge import edge_module, get, run_function
from tests.pages.chromium import chromium
from tests.support.aws.key_values import ARN
from tests.support.builds import A, dev, wheel_for

WHEEL = dev(1)
EDGES_OWN = {"/nightly": 301, "/_state/decisions.json": 404, "/e9d71f5ee/vllm/": 400}
FROM_THE_BUCKET = {
    "/nightly/vllm/": 200,
    "/nightly/vllm/metadata.json": 200,
    f"/{WHEEL}": 200,
    f"/{WHEEL}.metadata": 200,
    f"/{A}/vllm/": 404,
}
ANSWERS = EDGES_OWN | FROM_THE_BUCKET
ORIGIN = "https://app.example"
FETCH = """async ([url, headers]) => {
  const reply = await fetch(url, { headers });
  return [reply.status, reply.headers.get("content-range")];
}"""


def cors(headers):
    named = ((name.lower(), value) for name, value in headers.items())
    return {name: value for name, value in named if name.startswith("access-control-")}


def cors_at_the_edge(result):
    return cors({name: header["value"] for name, header in result["headers"].items()})


def basic(token):
    return "Basic " + base64.b64encode(f"me:{token}".encode()).decode()


def rendered(folder, private):
    code = edge_module(folder).apply({"indexes": {"/": None}, "private": private})["code"]
    (folder / "function.js").write_text(code)
    return folder / "function.js"


@pytest.fixture(scope="module")
def public(start_stack):
    live = start_stack()
    live.upload(WHEEL)
    return live


@pytest.fixture(scope="module")
def private(start_stack):
    live = start_stack({"private": True})
    live.upload(WHEEL)
    live.token = add_token(KeyValueTokens(ARN, live.stack.endpoint), "reader")
    return live


@pytest.fixture(scope="module")
def other_site():
    with serve(Response("<p>", content_type="text/html")) as url, chromium() as browser:
        page = browser.new_page()
        page.goto(url)
        yield page


@pytest.mark.parametrize(("uri", "expected"), ANSWERS.items())
def test_every_answer_of_a_public_index_allows_any_origin(public, uri, expected):
    status, headers, _ = get(public, uri, Origin=ORIGIN)
    assert status == expected
    assert headers.get_all("Access-Control-Allow-Origin") == ["*"]


@pytest.mark.parametrize(("uri", "expected"), ANSWERS.items())
def test_no_answer_of_a_private_index_allows_any(private, uri, expected):
    status, headers, _ = get(private, uri, Origin=ORIGIN, Authorization=basic(private.token))
    assert status == expected
    assert cors(headers) == {}
    assert cors(get(private, uri, Origin=ORIGIN)[1]) == {}


def test_the_edge_functions_own_answers_allow_any_origin(tmp_path):
    results = run_function(rendered(tmp_path, False), [(uri, {}) for uri in EDGES_OWN])
    assert [each["statusCode"] for each in results] == list(EDGES_OWN.values())
    assert [cors_at_the_edge(each) for each in results] == [
        {"access-control-allow-origin": "*"}
    ] * len(EDGES_OWN)


def test_the_edge_function_answers_a_preflight_as_the_local_server_does(public, tmp_path):
    results = run_function(
        rendered(tmp_path, False), [(uri, {}) for uri in ANSWERS], method="OPTIONS"
    )
    for uri, result in zip(ANSWERS, results, strict=True):
        status, headers, _ = get(public, uri, "OPTIONS", Origin=ORIGIN)
        assert result["statusCode"] == status == 204
        assert cors_at_the_edge(result).items() <= cors(headers).items()
        assert cors_at_the_edge(result)["access-control-allow-headers"] == "*"


@pytest.mark.parametrize("method", ["GET", "OPTIONS"])
def test_a_private_edge_function_allows_no_origin(tmp_path, method):
    tokens = ({"authorization": {"value": basic(each)}} for each in ("right", "wrong"))
    requests = [(uri, headers) for headers in tokens for uri in EDGES_OWN]
    keys = [hashlib.sha256(b"right").hexdigest()]
    results = run_function(rendered(tmp_path, True), requests, keys, method)
    assert [each["statusCode"] for each in results] == [*EDGES_OWN.values(), 401, 401, 401]
    assert [cors_at_the_edge(each) for each in results] == [{}] * len(requests)


def test_a_private_index_refuses_a_preflight(private):
    status, headers, _ = get(private, "/nightly/vllm/", "OPTIONS", Origin=ORIGIN)
    assert status == 405
    assert cors(headers) == {}


def test_a_browser_reads_a_wheels_end_after_a_preflight(public, other_site):
    size = len(wheel_for(WHEEL))
    reply = other_site.evaluate(FETCH, [f"{public.url}/{WHEEL}", {"Range": "bytes=-22"}])
    assert reply == [206, f"bytes {size - 22}-{size - 1}/{size}"]


def test_a_browser_follows_a_redirect_after_a_preflight(public, other_site):
    # An Accept of over 128 bytes needs one.
    accept = "application/vnd.pypi.simple.v1+json" + ", text/html;q=0.01" * 8
    reply = other_site.evaluate(FETCH, [f"{public.url}/nightly/vllm", {"Accept": accept}])
    assert reply == [200, None]
    assert ("OPTIONS", "/nightly/vllm", 204) in public.stack.web.requests
