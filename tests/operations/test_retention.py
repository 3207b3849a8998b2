"""Retention, and pins."""

from itertools import pairwise

import pytest
from msgspec.structs import replace

from lambda_indexer.errors import RequestError
from lambda_indexer.operations.dispatch import run_action
from lambda_indexer.operations.prune import retention
from tests.support.builds import A, commit, dev, wheel_for, whl
from tests.support.world import World


@pytest.fixture
def world():
    world = World(retention={"days": 30, "branch_days": 7}, nightly={"keep": 1})
    world.do("reindex")
    return world


def sweep_after(world, days):
    world.clock.advance(days=days)
    world.do("sweep")
    return world.wheels()


def test_old_commits_go_unless_something_needs_them(world):
    release, _, pinned, newest = map(world.upload, (f"{A}/{whl('1.0')}", *map(dev, (1, 2, 3))))
    world.upload(dev(4), branch="feature")
    world.do("pin", commit=commit(2), reason="a customer has it")
    assert len(sweep_after(world, 7)) == 5
    assert dev(4) not in sweep_after(world, 1)
    assert len(sweep_after(world, 22)) == 4
    assert sweep_after(world, 1) == {release, pinned, newest}
    world.do("unpin", commit=commit(2))
    assert sweep_after(world, 1) == {release, newest}
    assert world.do("verify")["ok"]


def test_a_new_upload_starts_its_commits_days_again(world):
    world.upload(dev(1))
    world.upload(dev(2))
    world.upload(dev(2, "cpu"))
    world.clock.advance(days=20)
    world.upload(dev(1, "cpu"))
    assert dev(1) in sweep_after(world, 20)
    assert dev(1) not in sweep_after(world, 11)


def test_nothing_goes_without_allow_prune(world):
    keys = {world.upload(dev(n)) for n in (1, 2)}
    world.clock.advance(days=99)
    services = replace(world.services, may_prune=False)
    run_action(services, {"action": "sweep"})
    assert keys <= world.store.objects.keys()
    assert "allow_prune" in run_action(services, {"action": "status"})["retention"]["state"]


def test_each_sweep_takes_one_bounded_step(world, monkeypatch):
    monkeypatch.setattr(retention, "COMMITS_PER_STEP", 4)
    for n in range(10):
        world.upload(dev(n))
    left = [10, *(len(sweep_after(world, days)) for days in (31, 0, 0))]
    assert all(0 < before - after <= 4 for before, after in pairwise(left))
    assert left[-1] == 1


def test_status_shows_what_went_and_what_goes_next(world):
    world.upload(dev(1))
    world.clock.advance(days=10)
    world.upload(dev(2))
    world.upload(dev(3))
    world.do("pin", commit=commit(3))
    sweep_after(world, 21)
    shown = world.do("status")["retention"]
    assert [each["commit"] for each in shown["went"]] == [commit(1)]
    assert [each["commit"] for each in shown["next"]] == [commit(2)]


def test_next_has_an_overdue_commit_once_nothing_spares_it_and_never_a_release(world):
    for key in (f"{A}/{whl('1.0')}", f"{commit('rc')}/{whl('1.1rc1')}", dev(1)):
        world.upload(key)
    sweep_after(world, 40)
    assert world.do("status")["retention"]["next"] == []
    world.upload(dev(2))
    shown = world.do("status")["retention"]["next"]
    assert [each["commit"] for each in shown] == [commit(1), commit(2)]


@pytest.mark.parametrize("files", [None, {"other": b"bytes"}])
def test_a_branch_that_is_cut_at_a_commit_does_not_shorten_its_days(world, files):
    world.upload(dev(1), branch="main")
    world.upload(dev(1), wheel_for(dev(1), files), branch="feature")
    world.upload(dev(2), branch="main")
    assert sweep_after(world, 29) == {dev(1), dev(2)}
    assert sweep_after(world, 2) == {dev(2)}


def test_a_commits_page_says_until_when_it_is_kept(world):
    world.upload(dev(1))
    assert b"kept until 2026-01-31" in world.read(f"{commit(1)}/index.html")
    world.do("pin", commit=commit(1), reason="for a paper")
    assert b"kept until it is unpinned: for a paper" in world.read(f"{commit(1)}/index.html")


def test_a_pin_holds_against_an_operators_prune_too(world):
    keys = {world.upload(dev(n)) for n in (1, 2)}
    world.do("pin", commit=commit(1)[:7])
    world.do("prune", older_than_days=0, confirm=True)
    assert keys <= world.store.objects.keys()


def test_a_pin_that_could_not_hold_is_refused(world):
    with pytest.raises(RequestError, match="has no file"):
        world.do("pin", commit=A)
    for n in (1, 2):
        world.upload(dev(n))
    refusals = []

    def pin_meanwhile(operation, key):
        if (operation, key) == ("delete", dev(1)):
            with pytest.raises(RequestError, match="is being pruned") as refusal:
                world.do("pin", commit=commit(1))
            refusals.append(refusal)

    world.before_request = pin_meanwhile
    sweep_after(world, 31)
    assert len(refusals) == 1


def test_it_puts_back_what_an_operators_prune_left_to_it(world):
    world.upload(dev(1)), world.upload(dev(2))
    pruned = []

    def prune_once_it_has_put_back(*_):
        decisions = world.json("_state/decisions.json")["data"]
        if decisions.get("retention_run") and not decisions["pruning"]:
            world.before_request = None
            world.upload(dev(1))
            pruned.append(world.do("prune", older_than_days=0, confirm=True))

    world.before_request = prune_once_it_has_put_back
    sweep_after(world, 31)
    assert len(pruned) == 1
    world.upload(dev(1))
    assert world.listed(commit(1)) == {dev(1)}
