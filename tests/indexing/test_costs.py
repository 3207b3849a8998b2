"""Exact request counts."""

import heapq
import os
from collections import Counter

import pytest

from tests.support.builds import ARM, X86, A, commit, dev, wheel_for, whl
from tests.support.history import fill_history
from tests.support.memory import Inline
from tests.support.world import World


def requests_for(world, key):
    world.requests.clear()
    world.upload(key)
    return Counter(operation for operation, _ in world.requests)


@pytest.mark.slow
def test_an_upload_costs_the_same_at_10_and_1_000_and_10_000_commits():
    costs = []
    for commits in (10, 1_000, 10_000):
        world = World()
        fill_history(world.index, world.store.upload, commits)
        assert sum(key.startswith("_state/commits/") for key in world.store.objects) == commits
        costs.append([requests_for(world, key) for key in (dev(commits), f"{A}/{whl('9.0')}")])
        assert dev(commits) in world.offered("nightly")
    assert costs[0] == costs[1] == costs[2]
    assert costs[0][0] == {"get": 13, "entries": 8, "read": 1, "put": 27}


def test_a_cold_function_asks_whose_each_page_is_before_it_replaces_it(world):
    for n in range(12):
        world.upload(dev(n))
    world.own_etags.clear()
    assert requests_for(world, dev(12)) == {
        "get": 13,
        "entries": 8,
        "read": 1,
        "head": 10,
        "put": 27,
    }


@pytest.mark.parametrize("copies", [False, True])
@pytest.mark.parametrize("etags_are_md5", [True, False])
def test_a_duplicate_event_writes_nothing_and_reads_no_wheel(etags_are_md5, copies):
    world = World(etags_are_md5, copies=copies)
    keys = [world.upload(key) for key in (dev(1), dev(1, "cpu"), f"{A}/{whl('1.0')}")]
    world.requests.clear()
    world.notify(*keys)
    assert (world.writes(), world.wheel_reads()) == ([], [])


def test_a_batch_writes_each_page_once(world):
    world.upload(f"{A}/{whl('1.0')}")
    world.requests.clear()
    labels = ("", "cpu", "cu130", "rocm7", "xpu")
    world.notify(*(world.put(dev(1, label, tag)) for label in labels for tag in (X86, ARM)))
    assert len(world.listed("nightly")) == 10
    assert set(Counter(world.writes()).values()) == {1}


def test_only_pages_that_change_are_written(world):
    for key in (dev(1), dev(1, "cpu"), dev(1, "cu130")):
        world.upload(key)
    world.requests.clear()
    world.upload(dev(2, "cpu"))
    assert {key for key in world.writes() if key.startswith("nightly/")} == {
        *(f"nightly/cpu/vllm/{name}" for name in ("index.html", "index.json", "metadata.json")),
        "nightly/vllm/index.html",
        "nightly/feed.xml",
    }


def test_a_build_too_old_for_nightly_writes_nothing_shared_but_the_catalogue(world):
    fill_history(world.index, world.store.upload, 40)
    world.requests.clear()
    world.upload(dev(3, "cpu"))
    assert [
        key for key in world.writes() if commit(3)[:9] not in key and "builds/" not in key
    ] == []


def test_a_nightly_upload_or_a_pre_release_reads_only_the_summary_of_stable(world):
    world.upload(f"{A}/{whl('1.0')}")
    world.requests.clear()
    world.upload(dev(1))
    world.upload(f"{commit(2)}/{whl('1.1rc1')}")
    assert {key for _, key in world.requests if "stable" in key} == {"_state/channels/stable.json"}


class Overlapping(Inline):
    """Counts round trips: what is started together takes as long as its longest part."""

    depth = 0

    def each(self, work, items, width=16):
        lanes, results = [self.depth] * width, []
        for item in list(items):
            self.depth = heapq.heappop(lanes)
            results.append(work(item))
            heapq.heappush(lanes, self.depth)
        self.depth = max(lanes)
        return results


def test_a_small_wheel_is_in_nightly_after_seven_round_trips(world):
    fill_history(world.index, world.store.upload, 30)
    world.scheduler, depths = Overlapping(world.clock), {}

    def take_a_round_trip(*request):
        world.scheduler.depth += 1
        depths[request] = world.scheduler.depth

    world.requests.clear()
    world.before_request = take_a_round_trip
    world.upload(dev(30))
    assert {depths["put", key] for key in world.writes() if key.startswith("nightly/")} == {7}


def test_a_worker_that_loses_the_race_for_a_commit_wastes_one_put(world):
    keys = [world.put(dev(1, label, tag)) for label in ("", "cpu", "cu130") for tag in (X86, ARM)]

    def overtake(operation, key):
        if operation == "put" and key.endswith(".metadata"):
            world.before_request = None
            world.notify(keys[1])
            world.requests.clear()

    world.before_request = overtake
    world.notify(keys[0])
    assert world.listed("nightly") == set(keys)
    assert world.writes() == []


def test_a_batch_records_each_commits_other_large_wheels_before_it_reads_the_next(world):
    own, left = [dev(1), dev(2)], [dev(1, "cpu"), dev(2, "cpu")]
    for key in own + left:
        world.put(key, wheel_for(key, {"_C.so": os.urandom(3 << 20)}))
    world.notify(*own)
    first, second = sorted(world.requests.index(("stream", key)) for key in left)
    state = f"_state/commits/{world.requests[first][1][:40]}.json"
    assert ("put", state) in world.requests[first:second]
    assert world.listed("nightly") == {*own, *left}
