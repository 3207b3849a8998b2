"""Aliases: stored pages that follow their target."""

import pytest

from lambda_indexer.errors import ConfigError
from tests.support.builds import A, B, dev, whl
from tests.support.sources import seal_of, urls_on, variants_of
from tests.support.world import World

ALIASES = {"xpu": "stable/xpu", "latest": "nightly", "lts": "1.0", ".": "stable"}
OLD, NEW = f"{A}/{whl('1.0+xpu')}", f"{B}/{whl('2.0+xpu')}"
DEFAULT = f"{A}/{whl('1.0')}"


@pytest.fixture
def world():
    world = World(aliases=ALIASES)
    for key in (OLD, DEFAULT, dev(1), dev(1, "cpu")):
        world.upload(key)
    yield world
    world.assert_equals_fresh_reindex()
    assert world.do("verify")["ok"]


def keys_under(world, folder):
    """But for a feed, which an alias links to and does not repeat."""
    keys = (key[len(folder) :] for key in world.store.objects if key.startswith(folder))
    return sorted(key for key in keys if key != "feed.xml")


def realias(world, aliases):
    world.configure(aliases=aliases)
    world.do("reindex")


def test_an_alias_has_each_page_of_its_target_with_links_that_work_from_there(world):
    for name in ("xpu", "latest", "lts"):
        assert keys_under(world, f"{name}/") == keys_under(world, f"{ALIASES[name]}/") != []
    assert urls_on(world, "xpu") == [f"../../{seal_of(world, OLD).replace('+', '%2B')}"]
    assert world.json("xpu/vllm/metadata.json")[0]["path"] == urls_on(world, "xpu")[0]
    assert (world.offered("latest"), world.offered("latest/cpu")) == ({dev(1)}, {dev(1, "cpu")})
    assert variants_of(world, "latest") == ["cpu", "cu129"]
    assert world.offered("lts") == {DEFAULT}


def test_the_own_address_gives_only_project_pages(world):
    assert urls_on(world, "")[0] == f"../{seal_of(world, DEFAULT)}"
    assert keys_under(world, "vllm/") == ["index.html", "index.json", "metadata.json"]
    assert keys_under(world, "cu129/") == []
    assert world.json("index.json")["_settings"]["aliases"] == ALIASES


@pytest.mark.parametrize("project", ["nightly", "stable", "latest", "v1", "builds"])
def test_a_project_at_the_own_address_shadows_no_channel_or_alias(world, project):
    before = {key: body for key, body in world.pages().items() if key == f"{project}/index.json"}
    key = world.upload(f"{A}/{whl('3.0', project=project)}")
    assert world.offered("stable", project) == {key}
    assert key.encode() not in (world.read(f"{project}/index.json") or b"")
    assert (world.read(f"{project}/index.json") is None) == (not before)


def test_it_follows_uploads_yanks_exclusions_and_deletes(world):
    def offered():
        assert world.links("xpu") == world.links("stable/xpu")
        return world.offered("xpu")

    world.upload(NEW)
    assert offered() == {OLD, NEW}
    world.do("yank", commit=B)
    assert (offered(), world.listed("xpu")) == ({OLD}, {OLD, NEW})
    world.do("unyank", commit=B)
    world.do("exclude", commit=A)
    assert (offered(), keys_under(world, "lts/")) == ({NEW}, [])
    world.do("include", commit=A)
    world.delete(NEW)
    assert (offered(), world.offered("lts/xpu")) == ({OLD}, {OLD})
    world.delete(OLD)
    assert keys_under(world, "xpu/") == []
    world.delete(DEFAULT)
    assert keys_under(world, "vllm/") == []


def test_it_follows_nightly_and_its_retirements(world):
    world.upload(dev(2))
    world.do("retire", variant="cpu")
    assert (world.listed("latest"), keys_under(world, "latest/cpu/")) == ({dev(1), dev(2)}, [])


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("xpu", "nightly/cpu"),
        ("xpu", "stable"),
        ("latest", "stable/xpu"),
        ("latest", "1.0"),
        ("lts", "nightly"),
        ("lts", "9.0"),
    ],
)
def test_a_new_target_leaves_nothing_of_the_old(world, name, target):
    realias(world, ALIASES | {name: target})
    assert keys_under(world, f"{name}/") == keys_under(world, f"{target}/")
    assert world.links(name) == world.links(target)


def test_the_own_address_takes_a_new_target(world):
    realias(world, {".": "nightly/cpu"})
    assert urls_on(world, "") == [f"../{dev(1, 'cpu').replace('+', '%2B')}"]


def test_removed_aliases_leave_no_page_and_spare_other_files(world):
    world.put("xpu/notes.txt", b"mine")
    realias(world, {})
    left = [keys_under(world, f"{name}/") for name in ("xpu", "latest", "lts", "vllm")]
    assert left == [["notes.txt"], [], [], []]


@pytest.mark.parametrize("page", ["xpu/vllm/index.html", "latest/index.json", "vllm/index.json"])
def test_a_lost_page_is_found_and_mended(world, page):
    body = world.store.objects.pop(page).body
    assert world.do("verify")["stale_pages"]["examples"] == [page]
    world.do("reindex")
    assert world.read(page) == body


@pytest.mark.parametrize(
    "name",
    ["nightly", "Stable/", "1.0", "v1.0", A, "builds", "branch", "_state", "index.html", "a/b", ""],
)
def test_one_that_would_shadow_a_channel_is_a_config_error(name):
    with pytest.raises(ConfigError, match=r"aliases.* would shadow a channel"):
        World(aliases={name: "stable"})


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"aliases": {"rocm": "stable"}, "nested": ["rocm"]}, "would shadow the nested index"),
        ({"aliases": {"a": "stable/npu"}}, "'npu' is not a known variant"),
        ({"aliases": {"a": "b", "b": "stable"}}, "expected nightly, stable or a release"),
        ({"aliases": {"a": "1.0.dev1"}}, "expected nightly, stable or a release"),
        ({"aliases": {"a": "stable", "A": "nightly"}}, "'a' is there twice"),
    ],
)
def test_other_config_errors(config, words):
    with pytest.raises(ConfigError, match=words):
        World(**config)


@pytest.mark.parametrize(("name", "folder"), [("latest", "latest/"), (".", "vllm/")])
@pytest.mark.parametrize("hours", [0, 24])
def test_the_sweep_removes_what_a_dead_worker_wrote_for_a_removed_alias(name, folder, hours):
    world = World(aliases={name: "nightly"})

    def remove_it_during_a_stall(operation, key):
        if operation == "put" and key.startswith(folder):
            world.before_request = None
            realias(world, {})
            world.before_request = die_once_the_pages_are_written

    def die_once_the_pages_are_written(operation, key):
        if operation != "put":
            raise SystemExit

    world.before_request = remove_it_during_a_stall
    with pytest.raises(SystemExit):
        world.upload(dev(1))
    world.before_request = None
    assert keys_under(world, folder) != []
    world.clock.advance(hours=hours)
    world.do("sweep")
    assert keys_under(world, folder) == []


def test_a_removed_alias_costs_an_upload_nothing_after_an_hour(world):
    def lists_it(n):
        world.requests.clear()
        world.upload(dev(n))
        return ("entries", "latest/") in world.requests

    realias(world, {})
    world.clock.advance(minutes=50)
    assert lists_it(2)
    world.clock.advance(minutes=11)
    world.do("sweep")
    assert not lists_it(3)
