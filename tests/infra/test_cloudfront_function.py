"""The local runner of a CloudFront function."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from lambda_indexer.errors import WheelIndexError
from lambda_indexer.tools.serve.cloudfront_function import CloudFrontFunction, Fetch

LOOK_UP = """
import cf from "cloudfront";
async function handler(event) {
  var isKnown = await cf.kvs().exists(event.request.uri);
  return { uri: event.request.uri + " " + isKnown };
}
"""


def test_each_of_many_threads_gets_its_own_result():
    uris = [f"/{number}" for number in range(400)]
    known = set(uris[::3])
    function = CloudFrontFunction(LOOK_UP, known)
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda uri: function("GET", uri, {}), uris))
    assert results == [Fetch(f"{uri} {str(uri in known).lower()}") for uri in uris]


def test_the_store_is_asked_anew_on_each_request():
    keys = {"/a"}
    function = CloudFrontFunction(LOOK_UP, keys)
    assert function("GET", "/a", {}) == Fetch("/a true")
    keys.clear()
    assert function("GET", "/a", {}) == Fetch("/a false")


def test_a_store_that_fails_rejects_the_promise():
    class Failing:
        def __contains__(self, key):
            raise OSError("the store is down")

    with pytest.raises(WheelIndexError, match=r"failed on '/a'.*the store is down"):
        CloudFrontFunction(LOOK_UP, Failing())("GET", "/a", {})


@pytest.mark.parametrize(
    ("body", "cause"),
    [("throw new TypeError('x')", "TypeError: x"), ("return new Promise(() => {})", "never")],
)
def test_a_function_that_fails_lets_nothing_through(body, cause):
    function = CloudFrontFunction(f"function handler(event) {{ {body}; }}")
    with pytest.raises(WheelIndexError, match=cause):
        function("GET", "/", {})
