from dataclasses import replace

import pytest

from tests.support.builds import ARM, A, commit, dev, wheel_for, whl
from tests.support.world import World

OLD = commit(1)


@pytest.fixture(autouse=True)
def _indexed_long_ago(world):
    world.configure(nightly={"keep": 1})
    for key in (*map(dev, range(1, 6)), f"{A}/{whl('1.0')}"):
        world.put(key)
    world.do("reindex")
    world.clock.advance(days=10)
    world.requests.clear()


def remove(world, prefix):
    world.store.objects = {k: v for k, v in world.store.objects.items() if not k.startswith(prefix)}


# Each is a change whose event was lost, and the kind of finding that it must give.
FAULTS = {
    "new commit": (lambda w: w.put(dev(9)), "unlisted"),
    "new project": (lambda w: w.put(f"{A}/other-1.0-py3-none-any.whl"), "unlisted"),
    "new wheel": (lambda w: w.put(dev(1, tag=ARM)), "unlisted"),
    "overwrite": (lambda w: w.put(dev(1), wheel_for(dev(1), {"a": b"b"})), "stale_pages"),
    "deleted wheel": (lambda w: w.store.objects.pop(dev(1)), "dead_links"),
    "deleted commit": (lambda w: remove(w, commit(5)), "dead_links"),
    "missing metadata": (lambda w: remove(w, f"{dev(1)}.metadata"), "stale_pages"),
    "missing page": (lambda w: remove(w, f"{OLD}/vllm/index.html"), "stale_pages"),
    "edited nightly": (lambda w: w.put("nightly/vllm/index.json", b"{}"), "stale_pages"),
    "edited version": (lambda w: w.put("1.0/vllm/index.html", b""), "unlisted"),
    "edited landing": (lambda w: w.put("index.html", b""), "stale_pages"),
    "damaged state": (lambda w: w.put("_state/channels/stable.json", b""), "damaged_state"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_verify_finds_it_and_the_sweep_mends_it(world, name):
    cause, kind = FAULTS[name]
    assert world.do("verify")["ok"]
    cause(world)
    world.clock.advance(days=10)
    reply = world.do("verify")
    assert (reply["ok"], reply[kind]["count"] > 0, world.writes()) == (False, True, [])
    world.do("sweep")
    assert world.do("verify")["ok"]
    world.assert_equals_fresh_reindex()


@pytest.mark.parametrize("queues", [(), ("work",)])
def test_the_sweep_brings_an_indexs_first_release_to_stable(queues):
    world = World()
    world.do("reindex")
    world.use_queues(*queues)
    key = world.put(f"{A}/{whl('1.0')}")
    world.do("sweep")
    if queues:
        world.run_tasks()
    assert world.offered("stable") == {key}


def test_verify_of_one_commit(world):
    world.put(dev(9))
    assert world.do("verify", commit=OLD)["ok"]
    unlisted = world.do("verify", commit=commit(9))["unlisted"]["examples"]
    assert f"{dev(9)} is not on nightly/vllm/" in unlisted


def test_wrong_hashes_are_found_only_when_asked(world):
    stored = world.store.objects[dev(1)]
    body = stored.body[:-2] + b"\0\0"
    world.store.objects[dev(1)] = replace(stored, body=body[:10] + b"\1" + body[11:])
    assert world.do("verify")["ok"]
    assert world.wheel_reads() == []
    assert world.do("verify", hashes=True)["wrong_hashes"]["examples"] == [dev(1)]
    world.do("reindex", commit=OLD, reread=True)
    assert world.do("verify", hashes=True)["ok"]


def test_the_sweep_only_lists_old_commits_that_look_right(world):
    world.delete(dev(2))
    remove(world, commit(2))
    world.do("sweep")
    world.clock.advance(days=10)
    world.requests.clear()
    assert world.do("sweep")["commits_checked"] == 3
    assert not [key for _, key in world.requests if OLD in key or commit(2) in key]
    assert world.writes() == []


def test_the_sweep_checks_recent_commits_in_full(world):
    world.use_queues("work")
    world.upload(dev(0))
    world.put(f"{commit(0)}/vllm/index.html", b"a write that landed late")
    assert world.do("sweep")["listing"] == "queued"
    world.run_tasks()
    assert world.offered(commit(0)) == {dev(0)}


def test_a_changed_config_is_applied_once_old_functions_have_ended(world):
    world.use_queues("work")
    world.configure(nightly={"keep": 3})
    assert "config" in world.do("status")["warnings"][0]
    assert "config" in world.do("sweep")["reason"]
    assert world.queues["work"].delays == [900]
    assert "reason" not in world.do("sweep")
    world.run_tasks()
    assert world.offered("nightly") == {dev(3), dev(4), dev(5)}


def test_a_stalled_reindex_is_started_again(world):
    world.use_queues("work")
    world.do("reindex")
    world.clock.advance(days=1)
    assert "stalled" in world.do("sweep")["reason"]


def test_a_lost_channel_state_leads_to_a_reindex(world):
    remove(world, "_state/channels/nightly")
    world.notify(dev(1))
    assert world.offered("nightly") == {dev(5)}
    assert "lost" in world.do("sweep")["reason"]
    world.assert_equals_fresh_reindex()


def test_checking_hashes_can_stop_after_any_commit(world):
    assert world.do("verify", hashes=True, seconds=0)["cursor"]
    assert len(world.wheel_reads()) <= 1
