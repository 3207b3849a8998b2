"""What the stored pages say."""

import hashlib
import html
import re

import pytest

from tests.support.builds import A, commit, dev, whl, with_metadata
from tests.support.sources import seal_of

METADATA = b"Name: vllm\r\nVersion: 1.0+cpu\r\nRequires-Python: >=3.9, <3.14\r\n\r\nZo\xc3\xab\r\n"
KEY = f"{A}/{whl('1.0+cpu')}"


def url_of(world):
    return "../../../" + seal_of(world, KEY).replace("+", "%2B")


@pytest.fixture
def facts(world):
    world.upload(KEY, with_metadata(KEY, METADATA))
    digests = [hashlib.sha256(body).hexdigest() for body in (world.read(KEY), METADATA)]
    return *digests, world.store.head(KEY).entry


def test_the_html_link(world, facts):
    sha256, metadata, entry = facts
    page = world.read("1.0/cpu/vllm/index.html").decode()
    anchor, text = re.search(r"<a ([^>]*\.whl#[^>]*)>(.*?)</a>", page, re.DOTALL).groups()
    attributes = {name: html.unescape(v) for name, v in re.findall(r'([\w-]+)="(.*?)"', anchor)}
    assert text == whl("1.0+cpu")
    assert attributes == {
        "href": f"{url_of(world)}#sha256={sha256}",
        "data-requires-python": ">=3.9, <3.14",
        "data-core-metadata": f"sha256={metadata}",
        "data-dist-info-metadata": f"sha256={metadata}",
        "data-upload-time": entry.modified,
        "data-size": str(entry.size),
    }
    assert world.read(f"{KEY}.metadata") == METADATA


def test_the_json_page(world, facts):
    sha256, metadata, entry = facts
    assert world.json("1.0/cpu/vllm/index.json") == {
        "meta": {"api-version": "1.1"},
        "name": "vllm",
        "versions": ["1.0+cpu"],
        "files": [
            {
                "filename": whl("1.0+cpu"),
                "url": url_of(world),
                "hashes": {"sha256": sha256},
                "core-metadata": {"sha256": metadata},
                "requires-python": ">=3.9, <3.14",
                "size": entry.size,
                "upload-time": entry.modified,
                "yanked": False,
            }
        ],
    }


def test_metadata_json_has_the_newest_first_and_nothing_yanked(world):
    for key in (dev(9, "cpu"), dev(10, "cpu"), dev(9)):
        world.upload(key)
    assert world.json("nightly/cpu/vllm/metadata.json")[0] == {
        "package_name": "vllm",
        "version": f"0.1.dev10+g{commit(10)[:9]}",
        "build_tag": None,
        "python_tag": "cp38",
        "abi_tag": "abi3",
        "platform_tag": "manylinux1_x86_64",
        "variant": "cpu",
        "filename": dev(10, "cpu").split("/")[1],
        "path": "../../../" + dev(10, "cpu").replace("+", "%2B"),
    }
    for folder in ("nightly", "nightly/cu129"):
        assert [file["variant"] for file in world.json(f"{folder}/vllm/metadata.json")] == [None]


@pytest.mark.usefixtures("facts")
def test_each_page_is_stored_with_its_type_and_a_short_life(world):
    found = {
        (key.rpartition("/")[2], each.headers.content_type, each.headers.cache_control)
        for key, each in world.store.objects.items()
        if key in world.pages() and key != "builds/index.json"
    }
    assert found == {
        ("index.html", "text/html; charset=utf-8", "public, max-age=60"),
        ("index.json", "application/vnd.pypi.simple.v1+json", "public, max-age=60"),
        ("metadata.json", "application/json", "public, max-age=60"),
        ("feed.xml", "application/atom+xml", "public, max-age=60"),
    }


def test_nothing_is_linked_before_it_exists(world):
    world.upload(dev(1, "cpu"))
    order = world.writes().index
    assert order(f"{dev(1, 'cpu')}.metadata") == 0
    assert order("nightly/cpu/vllm/index.html") < order("nightly/cpu/index.html")
    assert order("nightly/cpu/index.html") < order("nightly/index.html")
