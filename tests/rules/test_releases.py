"""Who owns a release, when it is listed, and that nothing changes it by chance."""

from itertools import combinations

import pytest

from lambda_indexer.errors import DeniedError
from tests.support.builds import ARM, A, B, C, commit, dev, labelled, wheel_for, whl
from tests.support.sources import renamed_wheel, seal_of
from tests.support.world import World

OWNER, RIVAL = f"{A}/{whl('1.0')}", f"{B}/{whl('1.0')}"
TORCH = whl("2.9", project="torch")
BOTH = {"cu129": ["x86_64", "aarch64"]}


@pytest.fixture(params=[True, False], ids=["md5", "opaque etags"])
def contested(request):
    world = World(request.param)
    world.upload(OWNER), world.upload(RIVAL)
    world.seen.warnings.clear()
    return world


def test_bytes_that_a_pull_request_sent_first_take_no_published_release(world):
    early = world.upload(f"{A}/{whl('1.0')}", branch="pull/7")
    published = world.upload(f"{B}/{whl('1.0')}", branch="main")
    world.upload(early, branch="main")
    assert world.listed("1.0") == world.listed("stable") == {published}
    world.delete(published)
    assert world.listed("1.0") == {early}


def test_a_retry_or_a_copied_bucket_changes_no_page(contested):
    fixed = [contested.upload(f"{sha}/{whl('2.0.dev0')}") for sha in (A, B)]
    before = contested.pages()
    contested.upload(OWNER)
    assert contested.pages() == before
    for key in (RIVAL, OWNER, *reversed(fixed)):
        contested.put(key)
    contested.do("reindex")
    assert contested.pages() == before
    assert contested.seen.metrics["WheelsOverwritten"] == []
    assert contested.invalidated == []


def test_other_bytes_keep_the_claim(contested):
    contested.upload(OWNER, wheel_for(OWNER, {"again": b""}))
    (file,) = contested.json(f"{A}/vllm/index.json")["files"]
    assert contested.offered("stable") == {OWNER}
    assert file["upload-time"] == contested.store.head(OWNER).entry.modified


def test_the_same_bytes_from_a_pull_request_leave_the_release_listed(contested):
    contested.upload(OWNER, branch="pull/7")
    assert contested.offered("stable") == {OWNER}


def test_the_owner_keeps_its_release_until_it_has_no_file_of_it(contested):
    arm = contested.upload(f"{A}/{whl('1.0', ARM)}")
    contested.delete(OWNER)
    assert contested.offered("1.0") == {arm}
    contested.delete(arm)
    assert contested.offered("1.0") == {RIVAL}
    contested.upload(OWNER)
    assert contested.offered("1.0") == {RIVAL}


@pytest.mark.parametrize("first", ["broken", "held", "pull request"])
def test_an_upload_that_could_not_be_released_makes_no_claim(world, first):
    key = f"{A}/{whl('1.0+npu')}" if first == "held" else OWNER
    branch = {"branch": "pull/1"} if first == "pull request" else {}
    world.upload(key, b"junk" if first == "broken" else wheel_for(key, {"x": b""}), **branch)
    world.upload(RIVAL), world.upload(OWNER)
    assert world.offered("stable") == {RIVAL}


@pytest.mark.parametrize(("is_allowed", "owner"), [(False, RIVAL), (True, OWNER)])
def test_a_deleted_renamed_wheel_keeps_only_the_claim_that_it_had(is_allowed, owner):
    world, key = World(renamed_labels=is_allowed), f"{A}/{whl('1.0+cpu')}"
    world.upload(key, renamed_wheel(key))
    world.upload(RIVAL), world.upload(OWNER)
    world.delete(key)
    assert world.offered("stable") == {owner}


@pytest.mark.parametrize("how", ["excluded", "emptied"])
def test_a_named_owner_never_falls_back(contested, how):
    contested.do("release", version="1.0", commit=B)
    contested.do("exclude", commit=B) if how == "excluded" else contested.delete(RIVAL)
    assert contested.listed("stable") == contested.listed("1.0") == set()
    assert contested.do("status")["waiting"][0]["commit"] == B
    contested.assert_equals_fresh_reindex()


def test_release_binds_only_the_projects_that_its_commit_has_or_had():
    world = World(project=None)
    other = world.upload(f"{A}/{whl('1.0', project='other')}")
    world.upload(OWNER), world.upload(RIVAL)
    world.do("release", version="1.0", commit=B)
    world.delete(RIVAL)
    assert world.offered("stable", "other") == {other}
    assert world.listed("stable") == set()


@pytest.mark.parametrize("how", ["archived", "broken", "denied"])
def test_an_unreadable_upload_leaves_only_its_commits_page_and_comes_back_as_it_was(world, how):
    cpu, arm = f"{A}/{whl('1.0+cpu')}", f"{A}/{whl('1.0', ARM)}"
    for key in (OWNER, cpu, arm, f"{A}/{TORCH}", RIVAL):
        world.upload(key)
    before = world.pages()

    def deny(_, key):
        if key == OWNER:
            raise DeniedError("403")

    if how == "archived":
        world.store.archive(OWNER)
    else:
        world.put(OWNER, b"junk" if how == "broken" else None)
        world.before_request = deny if how == "denied" else None
    world.notify(OWNER)
    assert world.offered(A) == {arm}
    assert world.offered("1.0") == {OWNER, arm}
    assert world.offered("1.0/cpu") == {cpu}
    assert world.offered("1.0", "torch") == {f"{A}/{TORCH}"}
    assert world.do("prune", older_than_days=0)["examples"] == [B]
    world.before_request = None
    world.upload(OWNER)
    assert world.pages() == before
    assert len(world.seen.metrics["WheelsOverwritten"]) == (how == "broken")


def test_the_sweep_finds_an_archived_wheel_once(world):
    world.upload(dev(1)), world.upload(dev(2))
    world.configure(nightly={"keep": 1})
    world.do("reindex")
    world.clock.advance(days=90)
    world.store.archive(dev(1))
    world.do("sweep")
    assert world.listed(commit(1)) == set()
    assert "archive" in world.do("status", commit=commit(1))["files"][0]["why"]
    world.clock.advance(days=10)
    assert world.do("sweep")["commits_checked"] == 1


def test_equal_versions_are_one_release_under_each_spelling(world):
    world.configure(copies=True)
    world.upload(OWNER)
    other = world.upload(f"{B}/{whl('1.0.0')}")
    assert world.offered("1.0") == world.offered("1.0.0") == world.offered("stable") == {OWNER}
    assert world.seen.metrics["ReleaseClashes"] == [1]
    world.do("yank", commit=A)
    assert world.offered("1.0.0") == set()
    world.do("release", version="1", commit=B)
    assert world.offered("1.0") == world.offered("1.0.0") == world.offered("stable") == {other}
    assert world.listed("1") == set()
    assert world.do("verify")["ok"]
    world.assert_equals_fresh_reindex()


def test_a_backport_does_not_change_a_companions_hash(world):
    for sha, version, time in ((A, "1.1", "2025-03-01"), (B, "1.0.1", "2025-02-01")):
        for name in (TORCH, whl(version)):
            world.upload(f"{sha}/{name}", **{"commit-time": time})
    assert world.offered("stable", "torch") == {f"{A}/{TORCH}"}
    world.store.archive(seal_of(world, f"{A}/{TORCH}"))
    world.notify(f"{A}/{TORCH}")
    assert world.listed("stable", "torch") == set()


def _overlapping(*builds):
    """Every order in which two releases' files can arrive, each release's in the order given."""
    first, second = builds
    for places in combinations(range(len(first) + len(second)), len(first)):
        a, b = iter(first), iter(second)
        yield [next(a if n in places else b) for n in range(len(first) + len(second))]


@pytest.mark.parametrize(
    ("settings", "folder"),
    [
        ({}, ""),
        ({}, "rocm7/"),
        ({"shared": ["torch"]}, ""),
        ({"releases": {"architectures": BOTH}}, ""),
        ({"releases": {"projects": ["triton"]}}, ""),
    ],
)
def test_a_companion_keeps_its_hash_in_stable_however_two_releases_overlap(settings, folder):
    def build(sha, version):
        last = whl("3", project="triton") if "projects" in str(settings) else whl(version, ARM)
        return [f"{sha}/{folder}{name}" for name in (TORCH, whl(version), last)]

    for order in _overlapping(build(A, "1.0"), build(B, "1.1")):
        world, seen = World(**settings), set()
        if folder:
            world.upload(OWNER)  # another variant's wheel brings this companion no closer
        for key in order:
            world.upload(key)
            seen |= world.listed(f"stable/{folder}".rstrip("/"), "torch")
        assert len(seen) == 1, order
        assert "ReleaseClashes" not in world.seen.metrics


@pytest.mark.parametrize("last", ["a shared project", "a main label", "its own label"])
def test_a_companion_keeps_its_hash_in_stable_whatever_its_release_gets_last(last):
    def build(sha, version):
        main, torch = f"{sha}/{whl(version)}", f"{sha}/{TORCH}"
        if last == "a shared project":
            return [torch, main, f"{sha}/{whl('3', project='triton')}"]
        order = (torch, main) if last == "a main label" else (main, torch)
        return [labelled(key, label) for key in order for label in ("null", "cu130")]

    settings, folder = {"wheel_variants": True, "wheel_labels": ["cu130", "null"]}, "stable/auto"
    if last == "a shared project":
        settings, folder = {"shared": ["triton"], "releases": {"projects": ["triton"]}}, "stable"
    for order in _overlapping(build(A, "1.0"), build(B, "1.1")):
        world, seen = World(**settings), set()
        for key in order:
            world.upload(key)
            seen |= {listed[:40] for listed in world.listed(folder, "torch")}
        assert len(seen) == 1, order


@pytest.mark.parametrize("change", ["replace", "delete"])
def test_a_companion_keeps_its_hash_in_stable_when_the_main_wheel_that_let_it_in_goes(
    world, change
):
    for key in (
        f"{A}/{TORCH}",
        OWNER,
        f"{B}/{TORCH}",
        f"{B}/{whl('1.1')}",
        f"{A}/{whl('1.0', ARM)}",
    ):
        world.upload(key)
    if change == "replace":
        world.upload(OWNER, wheel_for(OWNER, {"rebuilt": b""}))
        world.do("release", version="1.0", commit=A, replace=True)
    else:
        world.delete(OWNER)
    assert world.offered("stable", "torch") == {f"{A}/{TORCH}"}


def test_two_projects_halves_do_not_let_a_companion_in():
    world = World(project=["vllm", "kern"], releases={"architectures": BOTH})
    halves = (f"{A}/{TORCH}", OWNER, f"{A}/{whl('5.0', ARM, 'kern')}")
    whole = (f"{B}/{TORCH}", f"{B}/{whl('1.1')}", f"{B}/{whl('1.1', ARM)}")
    for key in (*halves, *whole, f"{A}/{whl('1.0', ARM)}", f"{A}/{whl('5.0', project='kern')}"):
        world.upload(key)
    assert world.offered("stable", "torch") == {f"{B}/{TORCH}"}


def test_a_companions_late_event_is_reported_as_a_clash(world):
    world.upload(OWNER)
    world.put(f"{A}/{TORCH}")
    for key in (f"{B}/{TORCH}", f"{B}/{whl('1.1')}"):
        world.upload(key)
    world.notify(f"{A}/{TORCH}")
    assert world.offered("stable", "torch") == {f"{A}/{TORCH}"}
    assert world.seen.metrics["ReleaseClashes"] == [1]
    assert f"{TORCH} in stable has changed its hash" in world.seen.warnings[0]


@pytest.mark.parametrize(
    ("branches", "branch", "enters"),
    [
        (["*"], "pull/7", False),
        (["*"], "merge-queue", False),
        (["*"], "pulley", True),
        (["*", "pull/*"], "pull/7", True),
        (["merge-queue"], "merge-queue", True),
    ],
)
def test_unmerged_code_releases_only_where_it_is_named(world, branches, branch, enters):
    world.configure(releases={"branches": branches})
    world.upload(OWNER, branch=branch)
    assert bool(world.offered("stable")) == enters


@pytest.mark.parametrize(
    ("gate", "last", "why"),
    [
        ({"architectures": BOTH}, whl("1.0", ARM), "its cu129 build waits for aarch64"),
        ({"projects": ["torch"]}, TORCH, "its cu129 build waits for torch"),
    ],
)
def test_a_release_waits_and_its_root_offers_no_variant_meanwhile(world, gate, last, why):
    world.configure(releases=gate)
    cpu = f"{A}/{whl('1.0+cpu')}"
    for key in (OWNER, cpu, f"{A}/cpu/{TORCH}", RIVAL):
        world.upload(key)
    assert world.listed("1.0") == world.listed("stable") == set()
    assert world.offered("1.0/cpu") == {cpu}
    assert world.do("status")["waiting"] == [
        {"project": "vllm", "version": "1.0", "commit": A, "why": why}
    ]
    assert f"not in 1.0: {why}" in [f["why"] for f in world.do("status", commit=A)["files"]]
    world.upload(f"{A}/{last}")
    assert world.listed("1.0") >= {OWNER, cpu}


def test_a_release_waits_to_be_promoted_and_no_candidate_is_pruned(contested):
    contested.configure(releases={"promote": "manual"})
    contested.do("reindex")
    assert contested.listed("stable") == set()
    assert contested.do("prune", older_than_days=0)["spared"] == {"linked": 2}
    assert "waits for the release action" in contested.do("status", commit=B)["files"][0]["why"]
    contested.do("release", version="1.0", commit=B)
    assert contested.offered("stable") == {RIVAL}


def test_a_dry_run_names_the_releases_that_a_new_gate_would_unlist(world):
    world.upload(OWNER), world.upload(f"{C}/{whl('1.4')}")
    world.configure(releases={"architectures": BOTH})
    assert world.do("reindex", dry_run=True)["unlisted_releases"]["examples"] == [
        f"{version} would lose 1 of its files: its cu129 build waits for aarch64"
        for version in ("1.0", "1.4")
    ]
    world.configure(releases={"architectures": BOTH, "since": "1.4"})
    world.do("reindex")
    assert world.offered("stable") == {OWNER}


def test_a_commit_time_far_ahead_is_left_out(world):
    world.upload(f"{A}/{whl('1.0.dev0')}", **{"commit-time": "2162-01-01"})
    newer = world.upload(f"{B}/{whl('1.0.dev0')}")
    assert world.offered("nightly") == {newer}
    assert "over a day ahead" in world.seen.warnings[0]
