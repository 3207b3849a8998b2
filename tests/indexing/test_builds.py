"""Builds of several packages, and nightly for other version schemes."""

from collections import Counter
from itertools import permutations

import pytest

from tests.support.builds import ARM, X86, A, B, C, commit, dev, whl
from tests.support.sources import HOST, committed, status_of, variants_of
from tests.support.world import World

PURE = "py3-none-any"
BY_TIME = {"order": "commit-time"}


@pytest.fixture
def world(world):
    yield world
    world.assert_equals_fresh_reindex()


def triton(n, version, tag=X86):
    return f"{commit(n)}/rocm7/{whl(version, tag, 'triton')}"


def kernels(n, version="0.1.dev{n}"):
    return f"{commit(n)}/{whl(version.format(n=n), PURE, 'kernels')}"


def glibc(n, level, version="1.0.dev0"):
    return f"{commit(n)}/{whl(version, f'cp312-cp312-manylinux_2_{level}_x86_64')}"


def test_nightly_has_the_companion_of_the_newest_build_in_any_order_of_uploads():
    new = triton(2, "3.7.0+git11111111")
    for keys in permutations(
        (dev(1, "rocm7"), dev(2, "rocm7"), triton(1, "3.7.0+gitffffffff"), new)
    ):
        world = World()
        for key in keys:
            world.upload(key)
        assert world.listed("nightly/rocm7", "triton") == {new}


def test_a_companion_stays_for_its_own_version_or_platform(world):
    world.upload(dev(1, "rocm7")), world.upload(dev(2, "rocm7"))
    keys = {triton(1, "3.6.0"), triton(1, "3.7.0+gitffff", ARM), triton(2, "3.7.0+git1111")}
    for key in (*keys, triton(1, "3.7.0+gitffff")):
        world.upload(key)
    assert world.listed("nightly/rocm7", "triton") == keys


@pytest.mark.parametrize("action", ["yank", "exclude", "delete"])
def test_the_older_companion_returns_when_the_newest_build_goes(world, action):
    old = triton(1, "3.7.0+gitffff")
    for key in (dev(1, "rocm7"), old, dev(2, "rocm7"), triton(2, "3.7.0+git1111")):
        world.upload(key)
    if action == "delete":
        world.delete(dev(2, "rocm7"))
    else:
        world.do(action, commit=commit(2))
    assert world.offered("nightly/rocm7", "triton") == {old}


def test_in_stable_the_first_upload_of_a_companions_name_keeps_it(world):
    for n in (1, 2):
        world.upload(f"{commit(n)}/rocm7/{whl(f'{n}.0')}"), world.upload(triton(n, "3.7.0"))
    assert world.listed("stable/rocm7", "triton") == {triton(1, "3.7.0")}
    assert world.listed("2.0/rocm7", "triton") == {triton(2, "3.7.0")}


@pytest.mark.parametrize("project", ["vllm", None])
def test_a_shared_project_is_under_each_variant_that_its_commit_built(world, project):
    world.configure(project=project, shared=["kernels"])
    for key in (kernels(1), dev(1, "cpu"), dev(1, "xpu"), dev(2, "cpu"), kernels(2)):
        world.upload(key)
    assert world.offered("nightly/cpu", "kernels") == {kernels(1), kernels(2)}
    assert world.offered("nightly/xpu", "kernels") == {kernels(1)}
    assert world.offered("nightly", "kernels") == {kernels(1), kernels(2)}
    assert world.offered(f"{commit(1)}/xpu", "kernels") == {kernels(1)}
    assert variants_of(world, "nightly") == ["cpu", "xpu"]


@pytest.mark.parametrize("project", ["vllm", None])
def test_a_shared_project_leaves_a_variant_with_its_build(world, project):
    world.configure(project=project, shared=["kernels"])
    keys = [kernels(1, "1.0"), *(f"{commit(1)}/{whl(f'1.0+{v}')}" for v in ("cpu", "xpu"))]
    for key in keys:
        world.upload(key)
    assert (
        world.offered("stable/xpu", "kernels") == world.offered("1.0/xpu", "kernels") == {keys[0]}
    )
    world.delete(keys[2])
    assert variants_of(world, "stable") == variants_of(world, "1.0") == ["cpu"]
    assert world.offered("stable/cpu", "kernels") == {keys[0]}


def test_a_shared_project_waits_for_nothing_at_the_root(world):
    gate = {"projects": ["vllm", "kernels"], "architectures": {"*": ["x86_64", "aarch64"]}}
    world.configure(project=None, shared=["kernels"], nightly=gate)
    world.upload(kernels(1)), world.upload(dev(1, "cpu"))
    assert (world.offered("nightly", "kernels"), variants_of(world, "nightly")) == (
        {kernels(1)},
        [],
    )
    world.upload(dev(1, "cpu", ARM))
    assert world.offered("nightly/cpu", "kernels") == {kernels(1)}


def test_a_build_waits_for_the_projects_of_its_own_variant(world):
    world.configure(nightly={"projects": ["triton"]})
    world.upload(dev(1, "rocm7")), world.upload(dev(1, "cpu")), world.upload(triton(1, "3.7.0"))
    assert variants_of(world, "nightly") == ["rocm7"]
    row = status_of(world, commit(1))[dev(1, "cpu")[41:]]
    assert row["why"] == "not in nightly: its build waits for triton"


def test_a_build_is_complete_only_if_its_wheels_agree_on_the_full_version(world):
    world.configure(nightly={"architectures": {"cu129": ["x86_64", "aarch64"]}})
    x86 = world.upload(f"{A}/{whl('1.0.dev1+gabcdef1')}")
    world.upload(f"{A}/{whl('1.0.dev1+gabcdef1.d20250901', ARM)}")
    assert world.listed("nightly") == set()
    assert status_of(world, A)[x86[41:]]["why"] == (
        "not in nightly: its build waits for aarch64 "
        "(its wheels of 1.0.dev1+gabcdef1.d20250901 are another build)"
    )
    arm = world.upload(f"{A}/{whl('1.0.dev1+gabcdef1', ARM)}")
    assert world.listed("nightly") == {x86, arm}


def test_the_newest_wheel_of_each_older_os_level_stays(world):
    levels = {1: 12, 2: 17, 3: 17, 4: 34, 5: 28}
    for n, level in levels.items():
        world.upload(glibc(n, level), **committed(n))
    assert world.listed("nightly") == {glibc(1, 12), glibc(3, 17), glibc(5, 28)}


@pytest.mark.parametrize(("old_hash", "stays"), [("g1111111", True), ("gfffffff", False)])
def test_an_older_os_level_goes_if_every_machine_would_take_it(world, old_hash, stays):
    old = world.upload(glibc(1, 17, f"1.0.dev0+{old_hash}"), **committed(1))
    new = world.upload(glibc(2, 28, "1.0.dev0+g8888888"), **committed(2))
    assert world.listed("nightly") == ({old, new} if stays else {new})


def test_an_older_os_level_returns_when_it_is_among_the_last_commits_again(world):
    world.configure(nightly={"keep": 2})
    for n, level in ((1, 17), (2, 28), (3, 28)):
        world.upload(glibc(n, level), **committed(n))
    assert world.listed("nightly") == {glibc(3, 28)}
    world.do("exclude", commit=commit(2))
    assert world.listed("nightly") == {glibc(1, 17), glibc(3, 28)}


@pytest.mark.parametrize(
    ("snapshots", "local", "channel"),
    [
        (True, f"+{A[:8]}", "nightly"),
        (True, f"+git{A[:8]}", "nightly"),
        (True, f"+g{A[:7]}.cpu", "nightly"),
        (True, f"+{B[:8]}", "stable"),
        (True, "+cpu", "stable"),
        (False, f"+{A[:8]}", "stable"),
    ],
)
def test_a_snapshot_carries_its_own_commits_hash(world, snapshots, local, channel):
    world.configure(nightly={"snapshots": snapshots})
    key = world.upload(f"{A}/{whl(f'0.18.3{local}')}")
    assert [name for name in ("nightly", "stable") if world.listed(name) == {key}] == [channel]


def test_by_commit_time_the_newest_commit_wins_in_any_order_of_uploads():
    days = {dev(1): 1, dev(40): 2, dev(2): 3}
    for keys in permutations(days):
        world = World(nightly=BY_TIME)
        for key in keys:
            world.upload(key, **committed(days[key]))
        assert world.listed("nightly") == {dev(1), dev(2)}


@pytest.mark.parametrize("keep", [1, 10])
@pytest.mark.parametrize("action", ["yank", "exclude"])
def test_by_commit_time_a_higher_version_returns_when_the_newest_goes(world, action, keep):
    world.configure(nightly=BY_TIME | {"keep": keep})
    world.upload(dev(40), **committed(1)), world.upload(dev(2), **committed(2))
    world.do(action, commit=commit(2))
    assert world.offered("nightly") == {dev(40)}


def test_a_commit_time_in_the_future_cannot_hold_nightly(world):
    world.configure(nightly=BY_TIME)
    world.upload(dev(40), **{"commit-time": "2099-01-01T00:00:00Z"})
    world.upload(dev(2))
    assert world.listed("nightly") == {dev(2)}
    assert ["commit-time" in each for each in world.seen.warnings] == [True]


def test_changing_the_order_takes_effect_with_a_reindex(world):
    world.configure(nightly={"keep": 1})
    world.upload(dev(40), **committed(1)), world.upload(dev(2), **committed(2))
    assert world.listed("nightly") == {dev(40)}
    world.configure(nightly=BY_TIME | {"keep": 1})
    world.do("reindex")
    assert world.listed("nightly") == {dev(2)}


def test_retire_by_python(world):
    keys = {
        (label, python): world.upload(dev(1, label, f"{python}-{python}-linux_x86_64"))
        for label in ("", "cpu")
        for python in ("cp39", "cp310", "cp312")
    }
    assert not world.do("retire", python="cp3?").get("warning")
    world.do("retire", python="cp310", variant="cpu")
    left = [("", "cp310"), ("", "cp312"), ("cpu", "cp312")]
    assert world.listed("nightly") == {keys[each] for each in left}
    assert world.listed(commit(1)) == set(keys.values())
    world.do("unretire", python="cp3?")
    assert world.listed("nightly") == set(keys.values()) - {keys["cpu", "cp310"]}


@pytest.mark.parametrize("fields", [{"python": "cp27"}, {"variant": "tpu"}, {"platform": "s390x"}])
def test_a_retire_that_matches_nothing_says_so(world, fields):
    world.upload(dev(1))
    assert world.do("retire", **fields)["warning"] == (
        "It matches no slot that nightly has. It is stored, and will drop any that does."
    )
    assert world.listed("nightly") == {dev(1)}


def test_an_unretire_that_matches_nothing_says_so(world):
    world.upload(dev(1)), world.upload(dev(1, "cpu"))
    world.do("retire", variant="cpu", python="cp38")
    assert world.do("unretire", variant="cpu")["warning"].startswith("No retirement has exactly")
    assert world.listed("nightly") == {dev(1)}


def cost_of_an_upload(**config):
    world = World(**config)
    for n in range(12):
        world.upload(dev(n))
    world.upload(f"{C}/{whl('1.0')}")
    world.requests.clear()
    world.upload(dev(12))
    return Counter(operation for operation, _ in world.requests)


@pytest.mark.parametrize(
    "unused",
    [
        {},
        {"sdists": True, "link_hosts": [HOST], "shared": ["kernels"], "renamed_labels": True},
        {"aliases": {"xpu": "stable/xpu", ".": "stable"}, "nested": ["rocm"]},
    ],
)
def test_a_plain_upload_pays_for_no_feature_that_it_does_not_use(unused):
    assert cost_of_an_upload(**unused) == {"get": 13, "entries": 8, "read": 1, "put": 27}


def test_a_named_snapshot_that_is_deleted_keeps_no_other_project_from_its_version(world):
    world.configure(project=None)
    release = world.upload(f"{A}/{whl('1.0')}")
    snapshot = world.upload(f"{B}/{whl(f'1.0+g{B[:9]}', project='torch')}")
    world.do("release", version="1.0", commit=B)
    world.delete(snapshot)
    assert world.offered("stable") == {release}
