"""What must not grow with the width of a build, or with the age of a project."""

from collections import Counter

from lambda_indexer.operations.repair import audit
from lambda_indexer.rules.channels.release.rivals import RIVALS_KEPT
from lambda_indexer.rules.limits import MAX_VARIANTS_PER_COMMIT
from tests.support.builds import ARM, X86, A, commit, dev, whl
from tests.support.history import fill_fixed_version
from tests.support.wide import build, fill, release
from tests.support.world import World


def requests_for(world, key):
    world.requests.clear()
    world.upload(key)
    return Counter(operation for operation, _ in world.requests)


def remembered(world, part):
    commits = world.json(f"_state/parts/{part}.json")["data"]["commits"]
    return {file["key"] for facts in commits.values() for file in facts["files"]}


def test_an_upload_touches_nothing_of_another_project():
    world = World(project=None)
    *early, late = sorted(build(1, labels=["", "cpu"], tags=[X86, ARM]), reverse=True)
    fill(world.index, world.store.upload, [build(0, labels=["", "cpu"], tags=[X86, ARM]), early])
    requests_for(world, late)
    assert "/torch-" in late
    assert [key for _, key in world.requests if "torchvision" in key or "torchaudio" in key] == []


def test_a_release_wheel_writes_no_stable_page_of_another_variant_or_project():
    world = World(project=None)
    fill(world.index, world.store.upload, [*map(release, range(3)), [f"{A}/{whl('1', X86, 'x')}"]])
    requests_for(world, release(3, labels=["cpu"], tags=[X86])[0])
    pages = (key for key in world.writes() if key != "stable/feed.xml")
    folders = {key.rpartition("/")[0] for key in pages if key.startswith("stable/")}
    assert folders == {"stable/vllm", "stable/cpu/vllm"}


def test_an_upload_costs_the_same_however_many_commits_have_built_its_version():
    costs = []
    for commits in (40, 400):
        world = World()
        fill_fixed_version(world.index, world.store.upload, commits)
        costs.append(requests_for(world, f"{A}/{whl('1.0')}"))
        assert len(remembered(world, "1/all")) == RIVALS_KEPT
    assert costs[0] == costs[1]


def test_a_rival_that_was_let_go_can_still_inherit_or_be_named(world):
    keys = [world.upload(f"{commit(n)}/{whl('1.0')}") for n in range(RIVALS_KEPT + 3)]
    for key in keys[:-2]:
        world.do("exclude", commit=key[:40])
    assert world.offered("stable") == {keys[-2]}
    for key in keys[:-2]:
        world.do("include", commit=key[:40])
    world.do("release", version="1.0", commit=keys[-1][:40])
    assert world.offered("1.0") == world.offered("stable") == {keys[-1]}


def test_of_a_variant_that_is_no_longer_built_nightly_keeps_only_its_files():
    world = World(nightly={"keep": 2})
    for n in range(6):
        for label in ("", "cpu", "cu118")[: 3 if n < 2 else 2]:
            world.upload(dev(n, label))
    recent = {dev(n, label) for n in (4, 5) for label in ("", "cpu")}
    assert remembered(world, "nightly/vllm") == {dev(0, "cu118"), dev(1, "cu118"), *recent}


def test_variants_past_the_limit_are_held_and_write_no_page_of_theirs(world):
    world.notify(*(world.put(dev(1, f"cu{200 + n}")) for n in range(MAX_VARIANTS_PER_COMMIT)))
    requests_for(world, dev(1, "cu100"))
    assert f"past the limit of {MAX_VARIANTS_PER_COMMIT} variants" in world.seen.warnings[-1]
    assert [key for key in world.writes() if "/cu" in key or key.startswith("nightly/")] == []


def test_the_cursor_of_verify_does_not_grow_with_the_walk(world, monkeypatch):
    monkeypatch.setattr(audit, "SLICE_FOLDERS", 10)
    builds = [release(n, labels=[""], tags=[X86]) for n in range(120)]
    fill(world.index, world.store.upload, builds)
    lengths, cursor = [], {}
    while (reply := world.do("verify", seconds=0, **cursor))["cursor"]:
        assert reply["ok"]
        cursor = {"cursor": reply["cursor"]}
        lengths.append(len(reply["cursor"]))
    assert len(lengths) > 20
    assert max(lengths) < 300
