"""Stale slots, and a nightly that has stopped."""

import random
from datetime import datetime, timedelta

import pytest
from msgspec.structs import replace

from lambda_indexer.operations.dispatch import run_action
from tests.support.builds import ARM, commit, dev, whl
from tests.support.world import World


@pytest.fixture
def world():
    world = World(nightly={"keep": 2})
    world.events = []
    world.do("reindex")
    return world


def build(world, n, *labels, days=0, **options):
    world.clock.advance(days=days, minutes=5)
    for label in labels:
        world.upload(dev(n, label, **options))


def stale(world):
    rows = world.do("status")["nightly"]
    return [(row["variant"], row["platform"]) for row in rows if row["stale"]]


def sweep(world):
    """The events other than of uploads, and the two gauges."""
    world.events.clear()
    world.do("sweep")
    gauges = (world.seen.metrics[name][-1] for name in ("StaleSlots", "NightlyAgeSeconds"))
    return [each.type for each in world.events], *gauges


def lose_cpu(world):
    build(world, 1, "", "cpu")
    for n in range(2, 7):
        build(world, n, "", days=1)


def test_a_variant_that_misses_three_days_is_told_of_everywhere_once(world):
    lose_cpu(world)
    assert stale(world) == [("cpu", "linux_x86_64")]
    (warning,) = world.do("status")["warnings"]
    assert warning.startswith("The cpu nightly of vllm is stale for cp38-abi3-linux_x86_64.")
    for folder in ("", "nightly/", "nightly/cpu/", "nightly/cpu/vllm/"):
        assert warning.encode() in world.read(f"{folder}index.html")
    assert b"is stale" not in world.read("nightly/cu129/vllm/index.html")
    assert sweep(world)[:2] == (["slot.stale"], 1)
    assert (world.events[0].variant, world.events[0].commit) == ("cpu", commit(1))
    assert sweep(world)[:2] == ([], 1)
    world.assert_equals_fresh_reindex()


@pytest.mark.parametrize("mend", ["build", "retire"])
def test_a_new_build_or_a_retirement_ends_it(world, mend):
    lose_cpu(world)
    build(world, 7, "cpu") if mend == "build" else world.do("retire", variant="cpu")
    assert b"is stale" not in world.read("index.html")
    assert sweep(world)[:2] == ([], 0)


def test_the_days_count_from_the_first_missed_build_however_many_follow(world):
    build(world, 1, "", "cpu")
    build(world, 2, "", days=5)
    for n in range(3, 9):
        build(world, n, "")
    build(world, 9, "", days=2)
    assert stale(world) == []
    build(world, 10, "", days=1)
    assert stale(world) == [("cpu", "linux_x86_64")]
    assert commit(2) not in world.json("_state/parts/nightly/vllm.json")["data"]["commits"]


def test_time_alone_changes_no_page_but_a_silent_week_is_told_of(world):
    build(world, 1, "", "cpu")
    build(world, 2, "")
    pages = world.pages()
    world.clock.advance(days=6)
    assert sweep(world)[:2] == ([], 0)
    world.clock.advance(days=2)
    assert sweep(world) == (["nightly.stopped"], 0, pytest.approx(8 * 86400, abs=60))
    assert "no new build of vllm since 0.1.dev2" in world.do("status")["warnings"][0]
    assert sweep(world)[0] == []
    assert world.pages() == pages
    assert (
        run_action(replace(world.services, silent_days=0), {"action": "status"})["warnings"] == []
    )


@pytest.mark.parametrize("project", [["vllm", "kern"], None])
def test_a_project_that_builds_hides_no_other_that_has_stopped(world, project):
    world.configure(project=project)
    world.do("reindex")
    build(world, 1, "")
    world.clock.advance(days=8)
    world.upload(f"{commit(2)}/{whl('0.1.dev2', project='kern')}")
    assert sweep(world) == (["nightly.stopped"], 0, pytest.approx(8 * 86400, abs=60))
    assert world.events[0].project == "vllm"
    world.do("exclude", project="vllm", versions=">=0.dev0", channel="nightly")
    assert sweep(world) == ([], 0, pytest.approx(0, abs=60))


@pytest.mark.parametrize("action", ["exclude", "yank"])
def test_no_slot_misses_a_build_that_an_operator_took_out(world, action):
    build(world, 1, "", "cpu"), build(world, 2, "", "cpu")
    world.do(action, commit=commit(2))
    build(world, 3, "", days=4)
    assert stale(world) == []
    world.assert_equals_fresh_reindex()


def test_an_index_with_no_nightly_has_not_stopped(world):
    world.clock.advance(days=30)
    assert sweep(world) == ([], 0, 0)


@pytest.mark.parametrize("seed", range(12))
def test_it_follows_the_rule_in_any_order_of_uploads_and_deletes(seed):
    rng, days = random.Random(seed), 1 + seed % 3
    world = World(nightly={"keep": 1, "stale_days": days})
    times = sorted(datetime(2025, 1, 1) + timedelta(hours=h) for h in rng.sample(range(160), 7))
    slots = {("cu129", "linux_x86_64"): {}, ("cpu", "linux_x86_64"): {"label": "cpu"}}
    slots["cu129", "linux_aarch64"] = {"tag": ARM}
    built = [(n, slot) for n in range(7) for slot in slots if rng.random() < 0.4]
    for n, slot in rng.sample(built, len(built)):
        world.upload(dev(n, **slots[slot]), **{"commit-time": times[n].isoformat()})
    n, slot = built.pop(rng.randrange(len(built)))
    world.delete(dev(n, **slots[slot]))

    def is_stale(last):
        missed = [times[n] for n, _ in built if n > last]
        return bool(missed) and max(missed) - min(missed) >= timedelta(days)

    newest = {slot: n for n, slot in built}
    assert set(stale(world)) == {slot for slot, n in newest.items() if is_stale(n)}
