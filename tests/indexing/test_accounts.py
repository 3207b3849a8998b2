"""What the pages tell of a build, and that they all tell the same."""

import html
import re

import pytest

from lambda_indexer.pages.links import file_links
from lambda_indexer.text import size_caption
from tests.support.builds import ARM, A, B, commit, dev, wheel_for, whl

X86_FILE, ARM_FILE = whl("1.0"), whl("1.0", ARM)


def text(world, folder):
    page = world.read(f"{folder}index.html").decode()
    return " ".join(
        html.unescape(re.sub(r"(?s)<(script|style).*?</\1>|<[^>]*>", " ", page)).split()
    )


def entry(world):
    return world.json("builds/index.json")["builds"][0]


@pytest.fixture
def released(world):
    world.configure(branches={"match": ["*"]})
    for name in (X86_FILE, ARM_FILE, whl("1.0+cpu")):
        world.upload(f"{A}/{name}", branch="v1")
    return world


@pytest.mark.parametrize("what", [{"commit": A}, {"version": "1.0"}], ids=["commit", "version"])
def test_every_page_of_a_yanked_build_has_the_same_sentence_and_no_command(released, what):
    released.do("yank", reason="it leaks", **what)
    channels = (A, "1.0", "stable", "branch/v1")
    folders = [f"{c}/{below}" for c in channels for below in ("", "vllm/", "cpu/", "cpu/vllm/")]
    for folder in ("", "builds/", *folders):
        assert "Every file of vllm 1.0 is yanked: it leaks" in text(released, folder), folder
    assert [folder for folder in folders if "pip install" in text(released, folder)] == []


def test_a_partial_yank_names_its_files_and_reasons_and_where_the_command_fails(released):
    released.do("yank", commit=A, file=X86_FILE, reason="it leaks")
    released.do("yank", commit=A, file=whl("1.0+cpu"), reason="it hangs")
    for folder in ("", "builds/", f"{A}/", "1.0/", "stable/vllm/"):
        assert f"{X86_FILE} is yanked: it leaks" in text(released, folder), folder
        assert f"{whl('1.0+cpu')} is yanked: it hangs" in text(released, folder), folder
    for folder in ("1.0/", "1.0/vllm/", "1.0/cu129/", f"{A}/cu129/vllm/"):
        assert "Install, but not on Linux x86_64 with Python 3.8+" in text(released, folder)
    assert "it hangs" not in text(released, "1.0/cu129/")
    released.upload(f"{B}/{whl('0.9')}")
    assert "but not on" not in text(released, "stable/")


def test_a_yank_is_told_no_more_once_its_file_is_deleted(released):
    released.do("yank", commit=A, file=ARM_FILE, reason="it leaks")
    released.delete(f"{A}/{ARM_FILE}")
    assert [key for key, body in released.pages().items() if b"it leaks" in body] == []


def test_an_exclusion_is_on_each_page_of_the_commit(world):
    world.configure(project=["vllm", "kern"])
    world.upload(dev(1))
    world.do("exclude", commit=commit(1), project="vllm", reason="slow")
    for below in ("", "vllm/", "cu129/"):
        page = text(world, f"{commit(1)}/{below}")
        assert "It is excluded from nightly and releases: vllm: slow" in page
    assert entry(world)["excluded"] == {"nightly": "vllm: slow", "releases": "vllm: slow"}


def test_a_commits_page_lists_every_file_and_is_no_trap(released):
    page = text(released, f"{A}/")
    for folder in ("cu129", "cpu"):
        for file in released.json(f"{A}/{folder}/vllm/index.json")["files"]:
            assert (
                f"{file['filename']} {file['hashes']['sha256']} {size_caption(file['size'])}"
                in page
            )
    assert page.index("cu129 CUDA 12.9 Linux") < page.index("cpu CPU only Linux")
    assert "From v1." in page
    assert "It built a release. No prune takes it" in page
    body = released.read(f"{A}/index.html")
    assert file_links(f"{A}/index.html", body) == []
    assert re.findall(rb'href="([^"]*)"', body) == [b"data:,", b"vllm/", b"cpu/", b"cu129/"]


@pytest.mark.parametrize(
    ("config", "words"),
    [({}, "until an operator prunes it"), ({"retention": {"days": 2}}, "kept until 2026-01-03")],
)
def test_a_commits_page_says_how_long_it_is_kept(world, config, words):
    world.configure(**config)
    world.upload(dev(1))
    assert words in text(world, f"{commit(1)}/")


@pytest.mark.parametrize("body", [b"", wheel_for(dev(1))[:100], bytes(3 << 20)], ids=len)
def test_a_broken_wheel_keeps_its_branch_and_commit_time(world, body):
    world.upload(dev(1), body, **{"branch": "pull/5", "commit-time": "2025-03-08T00:00:00Z"})
    world.notify(dev(1))
    assert (entry(world)["branch"], entry(world)["time"][:10]) == ("pull/5", "2025-03-08")


@pytest.fixture
def pulled(world):
    world.configure(branches={"match": ["pull/*"], "keep": 1})
    world.upload(dev(1, "cpu"), branch="pull/7")
    return world


def test_a_pull_requests_page_names_its_commit_and_installs_its_only_variant(pulled):
    page = text(pulled, "branch/pull-7/")
    assert f"vllm 0.1.dev1 cpu {commit(1)[:9]}" in page
    assert "Install the cpu build" in page
    assert "/branch/pull-7/cpu/" in page


def test_it_tells_of_a_held_push_for_as_long_as_that_is_the_newest(pulled):
    def held():
        return re.findall(r"newest push, (\w+), is held", text(pulled, "branch/pull-7/"))

    pulled.upload(dev(2), b"truncated", branch="pull/7")
    pulled.upload(dev(3, "npu"), branch="pull/7")
    assert held() == [commit(3)[:9]]
    assert pulled.listed("branch/pull-7") == {dev(1, "cpu")}
    pulled.delete(dev(3, "npu"))
    assert held() == [commit(2)[:9]]
    pulled.assert_equals_fresh_reindex()
    pulled.upload(dev(4, "cpu"), branch="pull/7")
    assert held() == []


def test_a_push_with_no_wheel_of_a_valid_name_is_told_of_in_any_order(world):
    world.configure(branches={"match": ["pull/*"]})
    key, later = f"{commit(2)}/built.whl", {"commit-time": "2025-03-09T00:00:00Z"}
    world.upload(key, b"no wheel", branch="pull/7", **later)
    world.upload(dev(1), **{"branch": "pull/7", "commit-time": "2025-03-08T00:00:00Z"})
    world.assert_equals_fresh_reindex()
    assert "built.whl of the newest push" in text(world, "branch/pull-7/")


def test_the_page_of_branches_follows_them_and_is_not_rewritten_for_a_push(pulled):
    def names():
        return re.findall(r"pull-\d+", text(pulled, "branch/"))

    pulled.upload(dev(2), b"its only push is held", branch="pull/10")
    assert names() == ["pull-7", "pull-10"]
    assert "is held" in text(pulled, "branch/pull-10/")
    pulled.requests.clear()
    pulled.upload(dev(3), branch="pull/7")
    assert [each for each in pulled.requests if each[1] in ("branch/", "branch/index.html")] == [
        ("get", "branch/index.html")
    ]
    pulled.delete(dev(2))
    assert names() == ["pull-7"]
    pulled.do("reindex")
    del pulled.store.objects["branch/index.html"]
    assert pulled.do("verify")["stale_pages"]["examples"] == ["branch/index.html"]
    pulled.do("sweep")
    assert names() == ["pull-7"]


def test_the_catalogue_links_only_to_channels_that_list_the_build(world):
    world.upload(f"{A}/{whl('1.0rc1')}")
    assert entry(world)["channels"] == ["1.0rc1"]
    world.do("exclude", commit=A)
    assert entry(world)["channels"] == []
    world.upload(f"{B}/{whl('2.0')}", branch="pull/1")
    assert (entry(world)["commit"], entry(world)["channels"]) == (B, [])


def test_a_wheel_with_several_platforms_is_counted_once(world):
    tag = "py3-none-manylinux1_x86_64.musllinux_1_2_x86_64"
    sizes = [len(world.read(world.upload(dev(1, tag=tag))))]
    sizes.append(
        len(world.read(world.upload(dev(2, tag=tag), wheel_for(dev(2, tag=tag), {"a": b"b"}))))
    )
    assert (entry(world)["size"], entry(world)["size_change"]) == (sizes[1], sizes[1] - sizes[0])
    assert entry(world)["variants"] == {"cu129": ["linux_x86_64", "musllinux_x86_64"]}
