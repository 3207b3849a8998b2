import itertools

import pytest
from msgspec.structs import replace

from lambda_indexer.errors import RequestError, StoreError
from lambda_indexer.operations.dispatch import run_action
from tests.support.builds import ARM, A, commit, dev, whl
from tests.support.world import WRITES, World

CONFIRMED = {"older_than_days": 30, "confirm": True}


def aged_world():
    """Only commits 1 and 2 are old and linked from nowhere."""
    world = World(nightly={"keep": 1})
    for key in (dev(1), dev(1, "cpu"), dev(2), dev(3, "cpu"), f"{A}/{whl('1.0rc1')}"):
        world.upload(key)
    world.put(f"{commit(1)}/build.log", b"mine")
    world.clock.advance(days=31)
    world.upload(dev(4)), world.upload(dev(5))
    world.requests.clear()
    return world


@pytest.fixture
def world():
    return aged_world()


def public_keys(world):
    return {key for key in world.store.objects if not key.startswith("_state/")}


def test_it_is_a_dry_run_until_confirmed(world):
    before = dict(world.store.objects)
    dry = world.do("prune", older_than_days=30)
    assert world.writes() == []
    assert (dry["commits"], dry["spared"]) == (2, {"linked": 2})
    assert world.do("prune", **CONFIRMED) == dry | {"dry_run": False}
    gone = before.keys() - world.store.objects.keys()
    assert dry["bytes"] == sum(before[key].entry.size for key in gone if key.endswith(".whl"))
    assert [key for key in world.store.objects if key[:40] in dry["examples"]] == [
        f"{commit(1)}/build.log"
    ]
    assert world.invalidated == []
    assert [change["action"] for change in world.do("status")["changes"]] == ["prune"]
    world.assert_equals_fresh_reindex()


def test_pages_go_before_wheels(world):
    world.do("prune", **CONFIRMED)
    deleted = [
        key.rpartition(".")[2] for op, key in world.requests if op == "delete" and key[0] != "_"
    ]
    assert [kind for kind, _ in itertools.groupby(deleted)][-2:] == ["whl", "metadata"]
    assert deleted.count("whl") == 3


def test_kept_and_unindexed_commits_are_spared(world):
    world.put(f"{commit(2)}/{whl('2.0')}")
    world.put(dev(0))
    reply = world.do("prune", older_than_days=0, confirm=True, keep=[commit(1)[:8]])
    assert (reply["examples"], reply["spared"]) == (
        [commit(4)],
        {"kept": 1, "linked": 4, "not_indexed": 1},
    )


def test_a_prune_cut_off_at_any_write_can_be_run_again():
    whole = aged_world()
    whole.do("prune", **CONFIRMED)
    assert len(whole.writes()) > 30
    for cut in range(len(whole.writes())):
        world = aged_world()

        def die(operation, _, world=world, cut=cut):
            if operation in WRITES and len(world.writes()) > cut:
                raise StoreError("cut off")

        world.before_request = die
        with pytest.raises(StoreError):
            world.do("prune", **CONFIRMED)
        assert {key for n in range(6) for key in world.listed(commit(n))} <= world.wheels()
        world.before_request = None
        world.clock.advance(hours=2)
        world.do("prune", **CONFIRMED)
        assert public_keys(world) == public_keys(whole)
        assert world.pages() == whole.pages()
        assert not world.index.decisions().unfinished_prunes


@pytest.mark.parametrize(
    "change",
    [lambda world: world.put(dev(1, tag=ARM)), lambda world: world.delete(dev(3, "cpu"))],
    ids=["gets a new wheel", "becomes linked"],
)
def test_a_commit_that_changes_as_it_is_marked_is_spared(world, change):
    def interfere(*request):
        if request == ("put", "_state/decisions.json"):
            world.before_request = None
            change(world)

    world.before_request = interfere
    assert world.do("prune", **CONFIRMED)["examples"] == [commit(2)]
    assert world.offered(commit(1)) >= {dev(1)}
    world.assert_equals_fresh_reindex()


def test_a_long_prune_goes_on_from_its_cursor(world):
    for n in range(10, 70):
        world.upload(dev(n))
    replies = [world.do("prune", older_than_days=0, confirm=True, seconds=0)]
    while cursor := replies[-1]["cursor"]:
        replies.append(world.do("prune", older_than_days=0, confirm=True, seconds=0, cursor=cursor))
    assert len(replies) == 3
    assert world.wheels() == {dev(69), dev(3, "cpu"), f"{A}/{whl('1.0rc1')}"}
    assert len(world.seen.metrics["Refills"]) <= len(replies)


def test_it_is_refused_while_nightly_is_only_partly_known(world):
    del world.store.objects["_state/channels/nightly.json"]
    world.notify(dev(1))
    with pytest.raises(RequestError, match="Reindex the whole bucket"):
        world.do("prune", **CONFIRMED)


def test_it_is_refused_where_the_function_may_not_delete(world):
    with pytest.raises(RequestError, match="allow_prune"):
        run_action(replace(world.services, may_prune=False), {"action": "prune", **CONFIRMED})
    assert world.writes() == []


def test_what_a_page_links_to_is_spared_whatever_the_config_now_says(world):
    world.configure(nightly={"keep": 1}, releases={"require_branch": True})
    assert A not in world.do("prune", **CONFIRMED)["examples"]


def test_what_a_scripts_page_links_to_is_spared_and_other_peoples_pages_stay(world):
    held = world.put(f"{commit(9)}/{whl('0.9+npu')}")
    world.put("0.9/vllm/index.html", f'<a href="../../{held}">x</a>'.encode())
    report = world.put(f"{commit(2)}/coverage/index.html", b"mine")
    world.do("reindex")
    world.do("prune", older_than_days=0, confirm=True)
    assert (bool(world.read(held)), world.read(report), world.read(dev(2))) == (True, b"mine", None)


def test_pruned_commits_leave_the_status(world):
    world.do("prune", **CONFIRMED)
    assert world.do("status")["commits"] == 4


def test_the_sweep_puts_back_what_a_prune_that_nobody_ran_again_has_hidden():
    world = World(nightly={"keep": 1})
    old, _ = world.upload(dev(1)), world.upload(dev(2))
    world.do("reindex")

    def fail(operation, key):
        if (operation, key) == ("delete", old):
            raise StoreError("cut off")

    world.before_request = fail
    with pytest.raises(StoreError):
        world.do("prune", older_than_days=0, confirm=True)
    world.before_request = None
    world.do("sweep")
    assert world.listed(old[:40]) == set()
    world.clock.advance(hours=1)
    world.do("sweep")
    assert world.listed(old[:40]) == {old}
    assert world.do("pin", commit=old[:40])["changed"]


def test_an_upload_that_was_gone_at_the_last_look_gets_no_delete(world):
    def take_it_first(operation, key):
        if (operation, key) == ("head", dev(2)):
            world.store.objects.pop(key, None)

    world.before_request = take_it_first
    assert commit(2) in world.do("prune", **CONFIRMED)["examples"]
    assert ("head", dev(2)) in world.requests
    assert ("delete", dev(2)) not in world.requests
