"""What the pages say, and that they stay valid, small and steady."""

import gzip
import random
import re
from urllib.parse import unquote, urljoin, urlsplit

import html5lib
import pytest
from pypi_simple import IndexPage, ProjectPage

from lambda_indexer.pages.captions import file_captions, hardware_caption
from lambda_indexer.rules.channels.highlights import RELEASES_SHOWN
from lambda_indexer.rules.layout import MISSING_PAGE
from lambda_indexer.rules.model.facts import parse_name
from lambda_indexer.text import size_caption
from tests.pages.showcase import NEWEST, OLDER, RELEASES, REPOSITORY, nightly_key
from tests.support.builds import ARM, X86, A, commit, dev, wheel_for, whl
from tests.support.world import World

MARKUP = '</script><img src=x onerror="alert(1)">'


def parse(world, folder):
    parser = html5lib.HTMLParser(strict=True, namespaceHTMLElements=False)
    return parser.parse(world.read(f"{folder}index.html").decode())


def text(element):
    return " ".join(" ".join(element.itertext()).split())


def folders(world):
    return [key.removesuffix("index.html") for key in world.pages() if key.endswith("index.html")]


def targets(tree):
    return [url for node in tree.iter() if (url := node.get("formaction") or node.get("href"))]


def test_every_link_stays_under_the_prefix_and_leads_somewhere(world):
    world.configure(repository=REPOSITORY, defaults=[], branches={"match": ["pull/*"]})
    world.upload(dev(2, "cpu"), branch="pull/1")
    for key in (whl("1!2.0"), f"cpu/{whl('1!2.0')}", whl("2.9+cpu", project="torch")):
        world.upload(f"{A}/{key}")
    world.upload(dev(1))
    world.upload(dev(1, "cpu"))
    assert {"1!2.0/cpu/vllm/", "branch/pull-1/cpu/vllm/", "builds/"} <= set(folders(world))
    for folder in folders(world):
        for target in targets(parse(world, folder)):
            if not target.startswith((REPOSITORY, "data:")):
                url = urlsplit(urljoin(f"http://host/prefix/{folder}", target))
                assert url.geturl().startswith("http://host/prefix/"), (folder, target)
                key = unquote(url.path).removeprefix("/prefix/")
                assert world.read(key if key.endswith((".whl", ".xml")) else f"{key}index.html"), (
                    target
                )


def test_an_independent_reader_finds_only_files_projects_and_variants(shown):
    for folder in (f for f in folders(shown) if not re.fullmatch("|builds/.*|branch/", f)):
        html, data = shown.read(f"{folder}index.html"), shown.json(f"{folder}index.json")
        if "files" in data:
            found = [each.filename for each in ProjectPage.from_html("vllm", html).packages]
            assert sorted(found) == sorted(file["filename"] for file in data["files"])
        else:
            names = [each["name"] for each in data["projects"] + data.get("_variants", [])]
            assert IndexPage.from_html(html).projects == names
            scraped = re.findall(r"""href=["']([^"']*/)["']""", html.decode())
            assert scraped == [f"{name}/" for name in names]


def test_a_file_shows_its_platform_size_date_hash_and_source(shown):
    tree = parse(shown, "nightly/cu118/vllm/")
    newest = shown.json("nightly/cu118/vllm/index.json")["files"][0]
    heading, row = tree.find(".//tbody").findall("tr")
    assert [text(cell) for cell in row] == [
        "Linux x86_64 Python 3.8+",
        f"{newest['filename']} {newest['hashes']['sha256']}",
        f"{newest['size'] / 1000:.1f} kB",
        "2026-02-28",
    ]
    assert targets(heading) == [f"{REPOSITORY}/commit/{NEWEST}"]


@pytest.mark.parametrize("folder", ["nightly/", "stable/vllm/", f"{NEWEST}/cpu/vllm/"])
def test_the_default_variant_is_marked(shown, folder):
    tiles = [text(tile) for tile in parse(shown, folder).iter("li")]
    assert [tile for tile in tiles if "default" in tile] == ["cu129 default CUDA 12.9"]
    assert "cu118 CUDA 11.8" in tiles


def test_a_commit_names_its_held_wheels_as_text(shown):
    tree = parse(shown, f"{NEWEST}/")
    (held,) = tree.findall(".//*[@class='held']")
    filename = nightly_key(42, "npu").partition("/")[2]
    assert text(held).startswith(f"{filename} is held: its label 'npu' is not a known variant")
    assert not any("npu" in target for target in targets(tree))


def test_markup_in_a_key_or_a_reason_stays_text(world):
    world.upload(f"{A}/{whl('1.0')}")
    world.upload(f"{A}/{MARKUP}/{whl('1.0')}")
    world.do("yank", commit=A, reason=MARKUP)
    for folder in (f"{A}/", "stable/vllm/", "builds/"):
        tree = parse(world, folder)
        assert MARKUP in text(tree.find(".//main"))
        assert tree.find(".//img") is None


@pytest.mark.parametrize(
    ("url", "home"), [(None, "/"), ("https://h.test/pip", "https://h.test/pip/")]
)
def test_the_page_for_a_missing_address_has_absolute_links_and_never_changes(world, url, home):
    world.configure(url=url, nested=["rocm"])
    world.upload(dev(1))
    page = world.read(MISSING_PAGE)
    links = targets(html5lib.HTMLParser(strict=True).parse(page.decode()))
    assert set(links) == {"data:,", home, f"{home}builds/", f"{home}rocm/"}
    world.upload(f"{A}/{whl('1.0')}")
    assert world.read(MISSING_PAGE) == page


def test_the_landing_page_tables_what_nightly_gives_each_platform(shown):
    table = parse(shown, "").find(".//table[@id='nightly']")
    rows = [text(row) for row in table.findall("tbody/tr")]
    assert len(rows) == 4
    assert rows[0].startswith("cu129 default CUDA 12.9 Linux aarch64, Linux x86_64 Python 3.8+ 0.1")
    assert rows[-1] == (
        f"rocm7.2 ROCm 7.2 Linux x86_64 Python 3.8+ 0.11.3.dev41+g{OLDER[:9]}.rocm7.2 "
        f"{OLDER[:9]} · source 2026-02-27 16:14"
    )
    assert {f"./{OLDER}/", f"{REPOSITORY}/commit/{OLDER}"} <= set(targets(table))
    assert {f"./{version}/" for version in RELEASES} <= set(targets(parse(shown, "")))


def test_the_landing_page_does_not_grow_with_history(world):
    sizes = []
    for n in range(10, 40):
        world.upload(f"{commit(f'r{n}')}/{whl(f'1.{n}')}")
        world.upload(dev(n))
        sizes.append(len(world.read("index.html")))
    assert max(sizes[RELEASES_SHOWN:]) - sizes[RELEASES_SHOWN] < 50
    assert len(parse(world, "").findall(".//table[@id='releases']/tbody/tr")) == RELEASES_SHOWN


def test_a_new_build_rewrites_no_folder_page(world):
    world.upload(dev(1))
    world.requests.clear()
    world.upload(dev(2))
    written = {key for key in world.writes() if key.startswith("nightly/") and ".html" in key}
    assert written == {"nightly/vllm/index.html", "nightly/cu129/vllm/index.html"}


def test_where_there_is_no_default_only_a_variants_own_command_is_shown(world):
    world.upload(f"{A}/{whl('1.0+cpu')}")
    world.upload(f"{A}/{whl('2.9', project='torch')}")
    assert b"pip install" in world.read(f"{A}/cpu/index.html")
    tree = parse(world, f"{A}/")
    assert "Install the cpu build" in text(tree)
    commands = [text(each) for each in tree.findall(".//*[@class='run']/code")]
    assert [line.endswith(f"/{A}/cpu/'") for line in commands] == [True, True]
    for folder in (f"{A}/vllm", f"{A}/cu129"):
        assert b"pip install" not in world.read(f"{folder}/index.html")


def test_a_nightly_page_of_100_files_is_under_16_kb_gzipped():
    world, chance = World(url="https://wheels.example.com", repository=REPOSITORY), random.Random(0)
    for n in range(10):
        world.clock.advance(hours=3)
        for label in ("", "cpu", "cu118", "cu130", "rocm7.2"):
            for tag in (X86, ARM):
                key = dev(n, label, tag)
                project, version = key.partition("/")[2].split("-")[:2]
                # No two files share a hash, a metadata hash, a time or (mostly) a size.
                metadata = f"Metadata-Version: 2.1\nName: {project}\nVersion: {version}\n"
                files = {
                    f"{project}-{version}.dist-info/METADATA": (
                        f"{metadata}Requires-Python: >=3.9\nSummary: {tag}\n".encode()
                    ),
                    "padding": chance.randbytes(chance.randrange(90_000)),
                }
                world.clock.advance(seconds=chance.randrange(600))
                world.put(key, wheel_for(key, files))
    world.do("reindex")
    assert len(world.links("nightly")) == 100
    size = len(gzip.compress(world.read("nightly/vllm/index.html")))
    print(size, "bytes")
    assert size < 16_000


@pytest.mark.parametrize(
    ("tag", "labels"),
    [
        ("cp312-cp312-macosx_14_0_arm64", ("macOS arm64", "Python 3.12")),
        ("cp313-cp313t-win_amd64", ("Windows amd64", "Python 3.13t")),
        ("py2.py3-none-any", ("Any platform", "Python 2, 3")),
        ("cp38-abi3-manylinux1_x86_64.manylinux_2_5_x86_64", ("Linux x86_64", "Python 3.8+")),
        ("pp310-pypy310_pp73-freebsd_14_amd64", ("freebsd 14_amd64", "pp310")),
    ],
)
def test_platform_captions(tag, labels):
    assert file_captions(parse_name(whl("1", tag))) == labels


def test_hardware_and_size_captions():
    assert [*map(hardware_caption, ["cu92", "rocm700", "npu"])] == ["CUDA 9.2", "ROCm", ""]
    sizes = [*map(size_caption, [999, 999_999, 215_040_000, 2_500_000_000])]
    assert sizes == ["999 B", "1.0 MB", "215 MB", "2.5 GB"]
