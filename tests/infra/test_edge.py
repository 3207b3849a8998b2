"""The CloudFront function, run by njs, and the local server pass one table of cases."""

import itertools
import random
from dataclasses import dataclass
from urllib.parse import unquote_plus

import pytest
from packaging.version import Version

from lambda_indexer.config import parse_config
from lambda_indexer.rules.layout import MISSING_PAGE
from lambda_indexer.tools.serve.cloudfront_function import Answer, CloudFrontFunction, Fetch
from lambda_indexer.tools.serve.edge import edge_code
from tests.infra.edge import get, run_function
from tests.infra.terraform import INFRA, render_edge
from tests.support.builds import A, dev, wheel_for


@dataclass(frozen=True)
class Redirect:
    location: str


@dataclass(frozen=True)
class BadRequest:
    content_type: str
    body: str


FUNCTION = INFRA / "edge/viewer-request.js"
V1 = "application/vnd.pypi.simple.v1"
PIP = f"{V1}+json, {V1}+html; q=0.1, text/html; q=0.01"
UV = f"{V1}+json, {V1}+html;q=0.2, text/html;q=0.01"
POETRY = f"{V1}+json, */*;q=0.1"
CHROME = (
    "text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,image/apng,"
    "*/*;q=0.8,application/signed-exchange;v=b3;q=0.7"
)
FIREFOX = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
HTML, JSON = Fetch("/nightly/vllm/index.html"), Fetch("/nightly/vllm/index.json")

BY_ACCEPT = [
    (PIP, JSON),
    (UV, JSON),
    (POETRY, JSON),
    (CHROME, HTML),
    (FIREFOX, HTML),
    ("text/html", HTML),  # pip before 22.2
    ("*/*", HTML),  # curl
    (None, HTML),
    ("application/json", HTML),
    ("application/vnd.pypi.simple.latest+json", JSON),
    (f"{V1}+JSON".upper(), JSON),
    (f"{V1}+json;q=0", HTML),
    (f"{V1}+json;q=0.5, text/html", HTML),
    (f"text/html;q=.4, {V1}+json ; q = 0.5", JSON),
    (f"text/html, {V1}+json", JSON),
    (f"{V1}+json;q=soon", JSON),
    (";;,,constructor", HTML),
]
BY_PATH = [
    ("/", Fetch("/index.json")),
    ("/stable/", Fetch("/stable/index.json")),
    ("/0.11.2/rocm7.2/", Fetch("/0.11.2/rocm7.2/index.json")),
    (f"/{A}/vllm/", Fetch(f"/{A}/vllm/index.json")),
    ("/1.0+cpu/", Fetch("/1.0%2Bcpu/index.json")),
    ("/cu118/vllm/", Fetch("/cu118/vllm/index.html")),
    ("/nightly-old/", Fetch("/nightly-old/index.html")),
    ("/nightly", Redirect("/nightly/")),
    ("/0.11.2", Redirect("/0.11.2/")),
    ("/0.11.2.post1/rocm7.2", Redirect("/0.11.2.post1/rocm7.2/")),
    ("/nightly//vllm/", Redirect("/nightly/vllm/")),
    (f"/{A.upper()}/vllm/", Redirect(f"/{A}/vllm/")),
    (f"/{'AB' * 32}", Redirect(f"/{'ab' * 32}/")),
    ("//example.com", Redirect("/example.com/")),
    ("/\\example.com", Redirect("/example.com/")),
    ("/nightly/index.html", Fetch("/nightly/index.html")),
    ("/nightly/vllm/metadata.json", Fetch("/nightly/vllm/metadata.json")),
    (f"/{A}/a-1+cpu+x.whl", Fetch(f"/{A}/a-1%2Bcpu%2Bx.whl")),
    (f"/{A}/a-1%2Bcpu.whl.metadata", Fetch(f"/{A}/a-1%2Bcpu.whl.metadata")),
    (f"/{A.upper()}%2F/a-1.whl", Fetch(f"/{A.upper()}%2F/a-1.whl")),
    (f"/{A}/a-1+g1.tar.gz", Fetch(f"/{A}/a-1%2Bg1.tar.gz")),
    (f"/{A}/cpu/links.txt", Fetch(f"/{A}/cpu/links.txt")),
    ("/old/a-1.tar.gz", Fetch("/old/a-1.tar.gz")),
    ("/old/100%.txt", Fetch("/old/100%.txt")),
    ("/old/caf%C3%A9/", Fetch("/old/caf%C3%A9/index.html")),
    (f"/{A}%c3{A}/a.txt", Fetch(f"/{A}%c3{A}/a.txt")),
    ("/_states/", Fetch("/_states/index.html")),
    ("/_state", None),
    ("/_state/", None),
    ("/_state/decisions.json", None),
    ("//_state/decisions.json", None),
    ("/%5Fstate%2fdecisions.json", None),
    ("/nightly/../_state/decisions.json", None),
    ("/%2e%2E/outside.json", None),
    ("/./index.html", None),
]
SHORT = "a short hash"  # stands for the 400, whose body has a test of its own
BY_SPELLING = [
    ("/v0.11.2/cu130/vllm/", Redirect("/0.11.2/cu130/vllm/")),
    ("/V0.11.2RC1.post1", Redirect("/0.11.2rc1.post1/")),
    ("/v1%212.0/", Redirect("/1%212.0/")),
    ("/27.04.00/", Redirect("/27.4.0/")),
    ("/27.04.00/cpu/cudf/", Redirect("/27.4.0/cpu/cudf/")),
    ("/27.4.0/cudf/", Fetch("/27.4.0/cudf/index.json")),
    ("/10.100.0/", Fetch("/10.100.0/index.json")),
    ("/1.0-Beta.02/", Redirect("/1.0b2/")),
    ("/1.0.rev/", Redirect("/1.0.post0/")),
    ("/27.04.00/a-1.whl", Fetch("/27.04.00/a-1.whl")),
    ("/stable/27.04.00/", Fetch("/stable/27.04.00/index.json")),
    ("/v20260101/CPU/", Redirect("/20260101/cpu/")),
    ("/Stable/CU130/vllm/", Redirect("/stable/cu130/vllm/")),
    (f"/{A}/CU130/", Redirect(f"/{A}/cu130/")),
    ("/stable/a%2Bb/", Fetch("/stable/a%2Bb/index.json")),
    ("/stable/cu130/simple/vllm/", Redirect("/stable/cu130/vllm/")),
    ("/v0.11.2/CU130/Simple/vllm", Redirect("/0.11.2/cu130/vllm/")),
    (f"/{A}/simple/vllm/", Redirect(f"/{A}/vllm/")),
    ("/stable/simple/", Fetch("/stable/simple/index.json")),
    ("/stable/simple/simple/", Redirect("/stable/simple/")),
    ("/stable/simple/metadata.json", Fetch("/stable/simple/metadata.json")),
    # Files, and folders that may be someone else's.
    (f"/{A}/CU130/A-1.whl", Fetch(f"/{A}/CU130/A-1.whl")),
    ("/v0.11.2/a-1.whl", Fetch("/v0.11.2/a-1.whl")),
    ("/Docs/API/", Fetch("/Docs/API/index.html")),
    ("/simple/vllm/", Fetch("/simple/vllm/index.html")),
    ("/old/simple/vllm/", Fetch("/old/simple/vllm/index.html")),
    ("/v1/Docs/", Fetch("/v1/Docs/index.html")),
    ("/v2.0-Docs/", Fetch("/v2.0-Docs/index.html")),
    ("/2024/Reports/", Fetch("/2024/Reports/index.json")),
    # Short hashes, and what only looks like one.
    ("/e9d71f5ee/vllm/", SHORT),
    ("/E9D71F5/cu130/simple/vllm", SHORT),
    ("/1234e67/vllm/", SHORT),
    (f"/{A[:39]}/vllm/", SHORT),
    (f"/{A}0/vllm/", SHORT),
    ("/1234567/vllm/", Fetch("/1234567/vllm/index.json")),
    ("/2026b12/vllm/", Fetch("/2026b12/vllm/index.json")),
    ("/a100/vllm/", Fetch("/a100/vllm/index.html")),
    ("/ed25519/", Fetch("/ed25519/index.html")),
    ("/stable/ed25519/", Fetch("/stable/ed25519/index.json")),
    ("/e9d71f5ee/a-1.whl", Fetch("/e9d71f5ee/a-1.whl")),
    # Branches and the catalogue.
    ("/branch/", Fetch("/branch/index.html")),
    ("/branch/index.html", Fetch("/branch/index.html")),
    ("/branch/pull-123/cpu/vllm/", Fetch("/branch/pull-123/cpu/vllm/index.json")),
    ("/branch/Pull-123/CPU/simple/vllm/", Redirect("/branch/pull-123/cpu/vllm/")),
    ("/branch/fix.js", Redirect("/branch/fix.js/")),
    ("/branch/fix.js/", Fetch("/branch/fix.js/index.json")),
    ("/branch/fix.js/vllm/metadata.json", Fetch("/branch/fix.js/vllm/metadata.json")),
    ("/branch/v1.2/vllm/", Fetch("/branch/v1.2/vllm/index.json")),
    ("/branch/e9d71f5ee/vllm/", Fetch("/branch/e9d71f5ee/vllm/index.json")),
    ("/branch/simple/vllm/", Fetch("/branch/simple/vllm/index.json")),
    ("/builds", Redirect("/builds/")),
    ("/builds/", Fetch("/builds/index.html")),
    ("/builds/index.json", Fetch("/builds/index.json")),
    ("/builds/2026-01/3/", Fetch("/builds/2026-01/3/index.html")),
    ("/builds/2026-01/3/index.json", Fetch("/builds/2026-01/3/index.json")),
]
OUTER = {
    "project": "vllm",
    "shared": ["Vllm_Core"],
    "nightly": {"projects": ["audio"]},
    "aliases": {"xpu": "stable/xpu", "latest": "nightly", "decade1": "stable"},
    "nested": ["rocm", "tpu"],  # the edge is not told tpu's config
}
INNER = {"project": "vllm", "shared": ["torch", "simple"], "aliases": {".": "stable"}}
# The local server's function, for the two forms that `functions` has.
LOCAL = {
    "plain": CloudFrontFunction(edge_code(parse_config({}), {})),
    "filled": CloudFrontFunction(edge_code(parse_config(OUTER), {"rocm": parse_config(INNER)})),
}
# A folder, and the page that pip gets there with INDEXES filled in. The plain file gives HTML.
BY_CONFIG = [
    ("/xpu/", "json"),
    ("/xpu/vllm/", "json"),
    ("/xpu/vllm-core/", "json"),
    ("/latest/cpu/vllm/", "json"),
    ("/xpu/audio/", "json"),
    ("/xpu/triton/", "html"),
    ("/xpu-old/vllm/", "html"),
    ("/vllm/", "html"),
    ("/constructor/", "html"),
    ("/rocm/", "json"),
    ("/rocm/vllm/", "json"),
    ("/rocm/torch/", "json"),
    ("/rocm/amdsmi/", "html"),
    ("/rocm/old/vllm/", "html"),
    ("/rocm/xpu/vllm/", "html"),
    ("/rocm/nightly/rocm101/amdsmi/", "json"),
    ("/rocm/0.11.2/", "json"),
    (f"/rocm/{A}/rocm101/", "json"),
    ("/rocm/rocm/nightly/", "html"),
    ("/rocm7/nightly/", "html"),
    ("/tpu/nightly/", "json"),
    ("/tpu/vllm/", "html"),
]
IN_A_NESTED_INDEX = [
    ("/rocm", Redirect("/rocm/")),
    (f"/rocm//{A.upper()}/vllm", Redirect(f"/rocm/{A}/vllm/")),
    (f"/rocm/{A}/a-1+rocm101.whl", Fetch(f"/rocm/{A}/a-1%2Brocm101.whl")),
    ("/ROCm/v0.11.2/ROCM101/simple/vllm/", Redirect("/rocm/0.11.2/rocm101/vllm/")),
    ("/rocm/simple/amdsmi/", Redirect("/rocm/amdsmi/")),
    ("/rocm/branch/fix.js", Redirect("/rocm/branch/fix.js/")),
    ("/rocm/branch/pull-1/vllm/", Fetch("/rocm/branch/pull-1/vllm/index.json")),
    ("/rocm/e9d71f5ee/vllm/", SHORT),
    ("/rocm/ed25519/", Fetch("/rocm/ed25519/index.html")),
    ("/rocm/Docs/", Fetch("/rocm/Docs/index.html")),
    ("/rocm7/_state/a.json", Fetch("/rocm7/_state/a.json")),
    ("/rocm/_state", None),
    ("/rocm/_state/decisions.json", None),
    ("/tpu/_state/decisions.json", None),
    ("//rocm//_state/decisions.json", None),
    ("/%72ocm%2F%5Fstate/decisions.json", None),
]
IN_AN_ALIAS = [
    ("/Latest/CPU/simple/vllm/", Redirect("/latest/cpu/vllm/")),
    ("/decade1/vllm/", Fetch("/decade1/vllm/index.json")),
    ("/DECADE1/vllm/", Redirect("/decade1/vllm/")),
]
# Outside an installer, a last simple/ is the list of projects, unless the config names one so.
IN_A_BROWSER = [
    ("/stable/cu130/simple/", Redirect("/stable/cu130/")),
    ("/xpu/simple", Redirect("/xpu/")),
    ("/branch/simple/", Fetch("/branch/simple/index.html")),
    ("/rocm/stable/simple/", Fetch("/rocm/stable/simple/index.html")),
    ("/e9d71f5ee/cpu/", SHORT),
]
# A folder, and the page that uv gets there with INDEXES filled in. pip gets JSON at each.
FOR_UV = [
    ("/1.0/vllm/", "html"),
    ("/7/vllm/", "html"),
    ("/stable/vllm/", "html"),
    ("/nightly/vllm/", "html"),
    (f"/{A}/vllm/", "html"),
    ("/branch/pull-1/vllm/", "html"),
    ("/latest/vllm/", "html"),
    ("/rocm/vllm/", "html"),
    ("/rocm/1.0/vllm/", "html"),
    ("/", "json"),
    ("/1.0/", "json"),
    ("/1.0/cpu/vllm/", "json"),
    ("/7/cpu/vllm/", "json"),
    ("/branch/pull-1/cpu/vllm/", "json"),
    ("/rocm/1.0/rocm101/vllm/", "json"),
]
AGENTS = {"uv": 'uv/0.13.15 {"installer":{"name":"uv"}}', "pip": 'pip/26.3.1 {"ci":"uv/1"}'}
CASES = [
    *(("plain", "/nightly/vllm/", accept, expected) for accept, expected in BY_ACCEPT),
    *((form, uri, PIP, expected) for uri, expected in BY_PATH + BY_SPELLING for form in LOCAL),
    *(("plain", uri, PIP, Fetch(f"{uri}index.html")) for uri, _ in BY_CONFIG),
    *(("filled", uri, PIP, Fetch(f"{uri}index.{page}")) for uri, page in BY_CONFIG),
    *(("filled", uri, CHROME, Fetch(f"{uri}index.html")) for uri in ("/xpu/vllm/", "/rocm/")),
    *(("filled", uri, PIP, expected) for uri, expected in IN_A_NESTED_INDEX + IN_AN_ALIAS),
    *(("filled", uri, CHROME, expected) for uri, expected in IN_A_BROWSER),
]


def run_in_njs(requests, function=FUNCTION):
    """Each request is a URI and its Accept header as CloudFront passes it."""
    sent = ((uri, {"accept": accept} if accept else {}) for uri, accept in requests)
    return [_meaning(_typed(result)) for result in run_function(function, sent)]


def _typed(result):
    """A result from njs, as the local server's runner would give it."""
    if "uri" in result:
        return Fetch(result["uri"])
    headers = {name: header["value"] for name, header in result["headers"].items()}
    return Answer(result["statusCode"], headers, result.get("body", ""))


def _meaning(target):
    """As the tables spell it. None is a 404."""
    if isinstance(target, Fetch):
        return target
    if target.status == 301:
        return Redirect(target.headers["location"])
    if target.status == 400:
        return BadRequest(target.headers["content-type"], target.body)
    assert target.status == 404
    return None


@pytest.fixture(scope="module")
def functions(tmp_path_factory):
    """The file as it is, and as Terraform fills it in."""
    filled = tmp_path_factory.mktemp("edge") / FUNCTION.name
    filled.write_text(render_edge({"/": OUTER, "/rocm/": INNER, "/tpu/": None}))
    return {"plain": FUNCTION, "filled": filled}


@pytest.fixture(scope="module")
def from_njs(functions):
    answers = {}
    for form, function in functions.items():
        cases = [case for case in CASES if case[0] == form]
        requests = ((uri, accept and {"value": accept}) for _, uri, accept, _ in cases)
        answers.update(zip(cases, run_in_njs(requests, function), strict=True))
    return answers


@pytest.fixture(scope="module")
def servers(start_stack):
    filled = start_stack(OUTER, nested={"rocm": parse_config(INNER)})
    return {"plain": with_objects(start_stack()), "filled": with_objects(filled)}


def with_objects(live):
    """Each object holds its own key."""
    keys = {unquote_plus(target.uri[1:]) for *_, target in CASES if isinstance(target, Fetch)}
    # With no notifications, the indexer leaves these objects alone.
    live.stack.s3.put_bucket_notification_configuration(
        Bucket=live.stack.bucket, NotificationConfiguration={}
    )
    hidden = (f"{folder}_state/decisions.json" for folder in ("", "rocm/", "tpu/"))
    for key in (*keys, *hidden, "_state/index.html"):
        live.put(key, key.encode())
    return live


@pytest.mark.parametrize(("form", "uri", "accept", "expected"), CASES)
def test_the_cloudfront_function(from_njs, form, uri, accept, expected):
    result = from_njs[form, uri, accept, expected]
    assert (SHORT if isinstance(result, BadRequest) else result) == expected


@pytest.mark.parametrize(("form", "uri", "accept", "expected"), CASES)
def test_the_local_server(servers, form, uri, accept, expected):
    status, headers, body = get(servers[form], uri, Accept=accept)
    if isinstance(expected, Fetch):
        assert (status, body.decode()) == (200, unquote_plus(expected.uri[1:]))
    elif isinstance(expected, Redirect):
        assert (status, headers["Location"]) == (301, expected.location)
    else:
        assert status == (400 if expected == SHORT else 404)


@pytest.mark.parametrize("form", LOCAL)
def test_the_two_agree_on_random_requests(functions, form):
    """They differ in the engine, and in what fills the function in."""
    draw = random.Random(0)
    parts = ["/"] * 6 + [
        "\\",
        ".",
        "%",
        "%2e",
        "%2F",
        "%5c",
        "%c3",
        "+",
        "_state",
        "nightly",
        "0.1",
        ".whl",
        ".JSON",
        "x",
    ]
    parts += [A, A.upper(), "rocm", "rocm/", "tpu/", "xpu/", "vllm/", "torch/"]
    parts += ["v", "ROCM/", "Stable/", "simple/", "simple/", "branch/", "decade1/", "12345", "b1"]
    offers = [f"{V1}+json", f"{V1}+html", "text/html", "*/*", ",", ",", " ", ";q=0", ";q=0.5"]
    requests = [
        (
            "/" + "".join(draw.choices(parts, k=draw.randrange(6))),
            "".join(draw.choices(offers, k=5)),
        )
        for _ in range(5_000)
    ]
    sent = [(uri, {"accept": {"value": accept}}) for uri, accept in requests]
    on_njs = map(_typed, run_function(functions[form], sent))
    for (uri, accept), expected in zip(requests, on_njs, strict=True):
        assert LOCAL[form]("GET", uri, {"Accept": accept}) == expected, (uri, accept)


@pytest.mark.parametrize("client", AGENTS)
def test_only_uv_gets_the_whole_html_page_and_only_at_a_channels_root(functions, client):
    # The same Accept, so that only User-Agent tells them apart. The URI is CloudFront's cache key.
    headers = {"accept": {"value": UV}, "user-agent": {"value": AGENTS[client]}}
    results = run_function(functions["filled"], [(uri, headers) for uri, _ in FOR_UV])
    expected = [Fetch(f"{uri}index.{page if client == 'uv' else 'json'}") for uri, page in FOR_UV]
    assert list(map(_typed, results)) == expected
    sent = {"Accept": UV, "User-Agent": AGENTS[client]}
    assert [LOCAL["filled"]("GET", uri, sent) for uri, _ in FOR_UV] == expected


def test_every_spelling_of_a_version_leads_to_the_folder_that_packaging_names():
    spellings = [
        "".join(parts)
        for parts in itertools.product(
            ["", "v", "1!"],
            ["27.04.00", "00.010", "0020260101"],
            ["", "a", "-alpha.01", "_beta2", ".c0", "pre", "preview10", "RC-3"],
            ["", ".post", "-r01", "_rev_2", "post10"],
        )
    ]
    expected = [Redirect(f"/{Version(each)}/") for each in spellings]
    assert run_in_njs((f"/{each}", None) for each in spellings) == expected
    assert [_meaning(LOCAL["plain"]("GET", f"/{each}", {})) for each in spellings] == expected


def test_the_local_server_tells_caches_what_a_page_depends_on(servers):
    vary = get(servers["plain"], "/nightly/vllm/")[1]["Vary"]
    assert vary == "Accept, Accept-Encoding, Origin, User-Agent"


@pytest.mark.parametrize("accept", [UV, CHROME])
def test_a_short_hash_is_told_where_its_indexs_builds_are(servers, functions, accept):
    uri = "/rocm/e9d71f5ee/vllm/"
    _, headers, body = get(servers["filled"], uri, Accept=accept)
    assert b"/rocm/builds/" in body
    assert run_in_njs([(uri, {"value": accept})], functions["filled"]) == [
        BadRequest(headers["Content-Type"], body.decode())
    ]


@pytest.mark.parametrize("uri", ["/0.0.1/vllm/", f"/{A}/gone-1.whl", "/rocm/0.0.1/"])
def test_what_is_missing_gets_the_whole_404_page(servers, uri):
    servers["filled"].put(MISSING_PAGE, b"Try builds/")
    status, _, body = get(servers["filled"], uri, Range="bytes=0-1")
    assert (status, body) == (404, b"Try builds/")


def test_accept_may_come_as_several_headers():
    lines = [{"value": "text/html;q=0.1"}, {"value": f"{V1}+json"}]
    assert run_in_njs([("/nightly/vllm/", lines[0] | {"multiValue": lines})]) == [JSON]


@pytest.mark.parametrize("form", LOCAL)
def test_the_function_fits_cloudfronts_10_kb(functions, form):
    assert functions[form].stat().st_size < 10_000


def test_a_path_with_no_leading_slash_does_not_reach_the_state(servers):
    assert get(servers["plain"], "x_state/decisions.json")[0] == 404


def test_the_local_server_has_ranges_and_404s(servers):
    live = servers["plain"]
    key = live.put(dev(1))
    status, _, body = get(live, f"/{key}", Range="bytes=-22")
    assert (status, body) == (206, wheel_for(key)[-22:])
    assert get(live, "/0.0.1/vllm/", Accept=UV)[0] == 404
