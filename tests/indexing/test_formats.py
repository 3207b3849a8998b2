"""State that a release stored opens, whole, in every later one."""

import pytest
from msgspec.structs import replace

from lambda_indexer.rules.layout import STATE
from lambda_indexer.storage.inspection import bare_facts
from lambda_indexer.storage.state.files import commit_file
from tests.support.builds import A, B, C, commit, dev, labelled, wheel_for, whl
from tests.support.stored import opened
from tests.support.world import World


@pytest.fixture(params=["format_1", "format_2", "format_3"])
def world(request):
    return opened(request.param)


def test_nothing_is_rebuilt_or_read_again(world):
    status = world.do("status")
    assert status["reindex"]["state"] == "finished"
    assert {each["action"] for each in status["changes"]} >= {
        "exclude",
        "retire",
        "release",
        "yank",
    }
    world.do("reindex")
    assert (world.seen.warnings, world.wheel_reads()) == ([], [])
    world.requests.clear()
    world.do("reindex")
    assert set(world.writes()) == {f"{STATE}reindex.json"}


def test_every_decision_still_holds(world):
    world.do("reindex")
    assert world.listed("nightly") == {dev(3)}
    assert world.offered("1.0") == {f"{B}/{whl('1.0')}"}
    assert world.json("1.1/vllm/index.json")["files"][0]["yanked"] == "crashes"
    assert world.offered(A.lower()) == {f"{A.upper()}/{whl('1.0')}"}
    assert "not a zip" in world.do("status", commit=C)["files"][0]["why"]


def test_nightly_still_knows_what_it_let_go(world):
    world.do("exclude", commit=commit(3))
    assert world.offered("nightly") == {f"{commit(30)}/{whl('0.1.dev3+g0000000')}"}


@pytest.mark.parametrize("name", ["format_2", "format_3"])
def test_what_format_2_added_still_holds(name):
    world, release = opened(name), f"{B}/{whl('1.0')}"
    first_upload = world.json(f"{STATE}commits/{B}.json")["data"]["files"][-1]["uploaded"]
    world.do("reindex")
    assert (
        world.offered("1.0/auto")
        == world.offered("stable/auto")
        == {
            release,
            *(labelled(release, x) for x in ("cu130", "null")),
        }
    )
    assert world.json("lts/vllm/index.json")["files"][0]["upload-time"] == first_upload
    assert first_upload < world.store.head(release).entry.modified
    assert world.json("1.0/triton/index.json")["files"][0]["hashes"] == {"sha256": "a" * 64}
    assert world.offered("branch/pull-7") == {dev(5)}
    status = world.do("status")
    assert status["pinned"] == {commit(2): "for a paper"}
    assert list(status["excluded_from"]["nightly"]["commits"]) == [commit(4)]
    assert [each["commit"] for each in status["retention"]["went"]] == [commit(7)]


def test_what_format_3_added_still_holds():
    world, key = opened("format_3"), f"{commit('r')}/{whl('2.0')}"
    world.events = []
    world.do("reindex")
    file = next(f for f in world.json("2.0/vllm/index.json")["files"] if "cpu" not in f["filename"])
    assert world.read(file["url"].removeprefix("../../")) == wheel_for(key) != world.read(key)
    assert file["yanked"] == "leaks"
    assert "is held" in world.json("branch/pull-7/index.json")["_notices"][0]
    assert world.events == []
    world.do("sweep")
    assert [each.commit for each in world.events if each.type == "build.listed"] == [commit(50)]


@pytest.mark.parametrize(("version", "owner"), [("1.0", A), ("1.1", B)])
def test_a_release_that_was_named_from_unmerged_code_opens_whole(version, owner):
    world, key = opened("format_1_unmerged"), f"{owner}/{whl(version)}"
    world.do("reindex")
    world.do("prune", older_than_days=0, confirm=True)
    assert world.offered(version) == {key}
    assert key in world.offered("stable")
    assert key in world.store.objects


def test_a_wheel_that_was_past_the_old_limit_is_listed_by_the_next_reindex():
    world, file = World(), commit_file(commit(1))
    world.upload(dev(1))
    before = file.read(world.store)
    problem = "its size, 6,000,000,000 bytes, is past the limit of 5 GiB."
    held = bare_facts(world.store.head(dev(1)).entry, problem)
    file.save(world.store, before, replace(before.value, files=(held,)))
    world.do("reindex")
    assert world.offered("nightly") == {dev(1)}
