"""A prune takes only what it knows to be superseded."""

import pytest

from tests.support.builds import X86, A, B, commit, dev, wheel_for, whl
from tests.support.sources import HOST
from tests.support.world import WRITES, World

RELEASE, RIVAL = f"{A}/{whl('1.0')}", f"{B}/{whl('1.0')}"


def prune(world):
    return world.do("prune", older_than_days=0, confirm=True)


@pytest.mark.parametrize("is_named", [False, True])
@pytest.mark.parametrize(
    "edit",
    [
        {"project": "vlm"},
        {"releases": {"require_branch": True}},
        {"releases": {"branches": ["v*"]}},
        {"nightly": {"branches": ["master"]}},
        {"variants": ["xpu"], "defaults": [{"variant": "xpu"}]},
    ],
    ids=str,
)
def test_no_config_edit_makes_a_served_build_prunable(edit, is_named):
    retention = {"retention": {"days": 1}}
    world = World(**retention)
    keys = {
        world.upload(RELEASE),
        world.upload(f"{B}/{whl('1.1+cpu')}", branch="main"),
        world.upload(dev(1), branch="main"),
    }
    if is_named:
        world.do("release", version="1.0", commit=A)
    world.configure(**retention | edit)
    for _ in range(4):
        world.clock.advance(days=2)
        world.do("sweep")
    assert world.wheels() == keys


@pytest.mark.parametrize("state_is_lost", [False, True])
def test_a_former_owner_stays(world, state_is_lost):
    world.upload(RIVAL), world.upload(RELEASE)
    world.do("release", version="1.0", commit=A)
    if state_is_lost:
        del world.store.objects[f"_state/commits/{B}.json"]
        world.do("reindex")
    assert prune(world)["commits"] == 0


def test_a_late_rival_that_was_once_named_stays(world):
    world.upload(RELEASE), world.upload(RIVAL)
    world.do("release", version="1.0", commit=B)
    world.do("release", version="1.0", commit=A)
    assert prune(world)["spared"] == {"linked": 1, "released": 1}


def test_a_late_rival_goes_only_while_the_owner_is_on_offer(world):
    world.upload(RELEASE), world.upload(RIVAL)
    world.do("yank", commit=A)
    assert prune(world)["commits"] == 0
    world.do("unyank", commit=A)
    assert prune(world)["examples"] == [B]


def test_a_held_or_excluded_release_stays(world):
    world.upload(f"{A}/{whl('1.0+npu')}"), world.upload(f"{B}/{whl('1.1')}")
    world.do("exclude", commit=B)
    assert prune(world)["spared"] == {"not_superseded": 2}


@pytest.mark.parametrize(
    ("version", "branch"),
    [("1.0", "pull/7"), ("1.0", "merge-queue"), ("1.dev1", "feature"), ("1.dev1+npu", "main")],
)
def test_unmerged_and_development_builds_go(world, version, branch):
    world.upload(f"{A}/{whl(version)}", branch=branch)
    assert prune(world)["examples"] == [A]


def test_a_commit_with_only_a_companion_stays(world):
    world.upload(f"{A}/{whl('2.dev1', project='torch')}")
    assert prune(world)["spared"] == {"not_superseded": 1}


def test_an_excluded_nightly_goes_only_once_a_newer_one_is_listed(world):
    world.upload(dev(1))
    world.do("exclude", commit=commit(1))
    assert prune(world)["commits"] == 0
    world.upload(dev(2))
    assert prune(world)["examples"] == [commit(1)]


def test_a_retired_slots_last_build_goes(world):
    world.upload(dev(1, "cpu"))
    world.do("retire", variant="cpu")
    assert prune(world)["examples"] == [commit(1)]


def test_a_trunk_that_nightly_does_not_follow_keeps_its_builds(world):
    world.upload(dev(1), branch="master"), world.upload(dev(2), branch="master")
    assert prune(world)["spared"] == {"not_superseded": 2}
    world.upload(dev(3), branch="main")
    assert prune(world)["commits"] == 2


@pytest.mark.parametrize("files", [None, {"other": b"bytes"}], ids=["same", "other"])
def test_an_upload_during_a_prune_is_kept_and_listed(files):
    """It comes before each request in turn, but for the delete that follows the last look."""

    def aged():
        world = World(nightly={"keep": 1})
        world.notify(*map(world.put, (dev(1), dev(2), dev(3))))
        world.do("pin", commit=commit(2))
        world.clock.advance(days=9)
        world.requests.clear()
        return world

    probe, body = aged(), wheel_for(dev(1), files)
    probe.do("prune", older_than_days=5, confirm=True)
    last = probe.requests.index(("delete", dev(1)))
    turns = [
        n
        for n, (operation, key) in enumerate(probe.requests[: last + bool(files)])
        if operation in WRITES or commit(1) in key
    ]
    for turn in turns:
        world = aged()

        def arrive(*_, world=world, turn=turn):
            if len(world.requests) > turn:
                world.before_request = None
                world.upload(dev(1), body)

        world.before_request = arrive
        world.do("prune", older_than_days=5, confirm=True)
        assert world.read(dev(1)) == body
        assert world.offered(commit(1)) == {dev(1)}


@pytest.mark.parametrize("url", [None, f"https://{HOST}"])
@pytest.mark.parametrize("folder", [A, f"%38{A[1:]}", A.upper()])
def test_a_link_into_a_commit_here_is_not_listed_and_spares_its_target(url, folder):
    world = World(link_hosts=[HOST], **{"url": url} if url else {})
    name = whl("2.0", project="torch")
    target = world.upload(f"{A}/{name}")
    world.upload(f"{A}/{whl('1.dev1')}", branch="feature")
    world.upload(dev(1))
    world.upload(f"{commit(1)}/links.txt", f"https://{HOST}/{folder}/{name}".encode())
    prune(world)
    assert world.links("nightly", "torch") == []
    assert target in world.wheels()


def test_a_rival_stays_while_no_page_lists_the_owner(world):
    world.upload(f"{A}/{whl('1.0')}")
    rival = world.upload(f"{B}/{whl('1.0')}")
    for key in [key for key in world.store.objects if key.startswith("1.0/")]:
        del world.store.objects[key]
    world.do("prune", older_than_days=0, confirm=True)
    assert rival in world.store.objects


@pytest.mark.parametrize("levels", [(17, 28), (28, 17)])
def test_a_build_is_as_new_as_its_newest_wheel(levels):
    world = World()

    def upload(n, level, month):
        key = dev(n, tag=f"cp38-abi3-manylinux_2_{level}_x86_64")
        return world.upload(
            key,
            branch="feature" if n == 2 else "main",
            **{"commit-time": f"2025-0{month}-01T00:00Z"},
        )

    world.configure(nightly={"branches": ["main", "feature"]})
    keys = {upload(1, 17, 2), upload(2, levels[0], 3), upload(2, levels[1], 1)}
    world.configure()
    world.do("reindex")
    prune(world)
    assert world.wheels() == keys


@pytest.mark.parametrize(("n", "is_kept"), [(4, True), (1, False)])
def test_a_build_in_a_covered_slot_goes_only_if_what_covers_it_is_newer(n, is_kept):
    world, narrow = World(nightly={"keep": 2}), "cp39-cp39-manylinux1_x86_64"

    def upload(n, month, tag=X86, **metadata):
        key = f"{commit(n)}/{whl(f'1.1.dev{n}', tag)}"
        return world.upload(key, **metadata, **{"commit-time": f"2025-0{month}-01T00:00Z"})

    key = upload(n, n, narrow)
    upload(9, 1, narrow, branch="main")
    wide = {upload(later, later, branch="main") for later in (2, 3)}  # a step back from dev9
    assert world.listed("nightly") == wide
    prune(world)
    assert (key in world.wheels()) == is_kept


def test_a_former_nightly_stays_while_no_page_lists_its_successor():
    world = World(nightly={"keep": 1})
    older = world.upload(dev(1))
    world.clock.advance(days=2)
    newer = world.upload(dev(2))
    for key in [key for key in world.store.objects if key.startswith("nightly/")]:
        del world.store.objects[key]
    del world.store.objects[newer]  # and its event has not come yet
    assert world.do("prune", older_than_days=1, confirm=True)["spared"] == {"not_superseded": 1}
    assert older in world.wheels()
