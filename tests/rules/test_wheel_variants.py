"""Wheel variants (PEP 825), under `auto/`."""

import hashlib
import json
from itertools import permutations
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lambda_indexer.config import parse_config
from lambda_indexer.errors import ConfigError
from lambda_indexer.pages.links import file_links
from lambda_indexer.rules.auto.file import SCHEMA
from lambda_indexer.rules.limits import MAX_VARIANT_JSON_BYTES
from lambda_indexer.rules.model.facts import parse_name
from lambda_indexer.tools.local.samples import sample_description
from tests.support.builds import ARM, X86, A, B, commit, dev, labelled, whl, with_members
from tests.support.stored import opened
from tests.support.world import World

LABELS = ["cu130", "null"]
GATED = {"wheel_variants": True, "wheel_labels": LABELS}
NVIDIA = sample_description("cu130")["providers"]["nvidia"]


@pytest.fixture
def world():
    return World(**GATED)


def pair(key):
    return [labelled(key, label) for label in LABELS]


def send(world, *keys, **metadata):
    return {world.upload(key, **metadata) for key in keys}


def described(key, **changes):
    """The wheel, with these keys of its variant.json changed."""
    label = key.removesuffix(".whl").rpartition("-")[2]
    text = json.dumps(sample_description(label) | changes)
    return with_members(key, {"variant.json": text.encode()})


def variants_files(world, channel, project="vllm"):
    """{file name: content}, once each link is seen to be right."""
    found = {}
    for file in world.json(f"{channel}/auto/{project}/index.json")["files"]:
        if file["filename"].endswith("-variants.json"):
            body = world.read(unquote(file["url"]).lstrip("./"))
            assert hashlib.sha256(body).hexdigest() == file["hashes"]["sha256"]
            assert len(body) == file["size"]
            html = world.read(f"{channel}/auto/{project}/index.html").decode()
            assert f'{file["url"]}#sha256={file["hashes"]["sha256"]}"' in html
            found[file["filename"]] = json.loads(body)
    return found


def labels_on(world, channel):
    return [sorted(each["variants"]) for each in variants_files(world, channel).values()]


def row(world, key):
    return next(f for f in world.do("status", commit=key[:40])["files"] if f["file"] == key[41:])


@pytest.mark.parametrize(
    ("ending", "label"),
    [
        ("py3-none-any", ""),
        ("7-py3-none-any", ""),
        ("py3-none-any-null", "null"),
        ("py3-none-any-13", "13"),
        ("7b-py3-none-any-cu13_0.x", "cu13_0.x"),
    ],
)
def test_a_label_is_told_from_a_build_tag(ending, label):
    name = parse_name(f"vllm-1.0-{ending}.whl")
    assert name.wheel_label == label
    assert [each.python for each in name.runs_on] == ["py3"]


def test_every_channel_has_auto_and_no_other_page_has_a_wheel_variant():
    world = World(
        **GATED, branches={"match": ["main"]}, copies=True, aliases={"gpu": "stable/auto"}
    )
    release = f"{A}/{whl('1.0')}"
    builds = [send(world, key, *pair(key), branch="main") for key in (dev(1), release)]
    for channel in ("nightly", commit(1)):
        assert world.offered(f"{channel}/auto") == builds[0]
    for folder in ("1.0/auto", "stable/auto", f"{A}/auto", "gpu"):
        assert world.offered(folder) == builds[1]
    assert world.offered("branch/main/auto") == builds[0] | builds[1]
    assert variants_files(world, "stable").keys() == {"vllm-1.0-variants.json"}
    others = [
        link.key
        for key, body in world.pages().items()
        if "auto/" not in key and key[:4] != "gpu/"
        for link in file_links(key, body)
    ]
    assert others
    assert not any("-null.whl" in key for key in others)
    assert {key for key in world.wheels() if key.endswith("-null.whl")} == {
        labelled(key, "null") for key in (dev(1), release)
    }
    assert world.do("verify")["ok"]


def test_the_order_of_arrival_does_not_matter():
    keys = [dev(1), *pair(dev(1)), labelled(dev(1), "cu128")]
    for order in permutations(keys):
        world = World(**GATED)
        send(world, *order)
        assert world.offered("nightly/auto") == set(keys)
        assert labels_on(world, "nightly") == [["cu128", "cu130", "null"]]
        world.assert_equals_fresh_reindex()


def test_a_variants_file_comes_before_its_link_and_never_changes(world):
    send(world, *pair(dev(1)))
    first = {key: each.body for key, each in world.store.objects.items() if "_variants/" in key}
    world.requests.clear()
    world.upload(labelled(dev(1), "cu128"))
    writes = [key for key in world.writes() if "_variants/" in key or "/auto/vllm/" in key]
    assert ["_variants/" in key for key in writes] == [True] + [False] * 6
    assert {key: world.read(key) for key in first} == first


def test_an_upload_asks_about_no_other_versions_file(world):
    for n in range(5):
        send(world, *pair(f"{commit(n)}/{whl(f'1.{n}')}"))
    world.requests.clear()
    send(world, *pair(f"{A}/{whl('2.0')}"))
    assert {key[:40] for _, key in world.requests if "_variants/" in key} == {A}


@pytest.mark.parametrize("keep", [1, 10])
def test_a_version_waits_for_its_labels_and_so_does_its_plain_wheel(keep):
    world = World(**GATED, nightly={"keep": keep})
    older = send(world, dev(1), *pair(dev(1)))
    newer = send(world, dev(2), labelled(dev(2), "null"))
    assert world.offered("nightly/auto") == older
    assert dev(2) in world.offered("nightly")
    assert world.listed(f"{commit(2)}/auto") == set()
    waiting = row(world, labelled(dev(2), "null"))
    assert waiting["state"] == "waiting"
    assert "waits for the label cu130" in waiting["why"]
    assert b"waits for the label cu130" in world.read(f"{commit(2)}/index.html")
    assert "WheelsHeld" not in world.seen.metrics
    newer |= send(world, labelled(dev(2), "cu130"))
    assert world.offered("nightly/auto") == newer | (older if keep > 1 else set())


def test_a_release_waits_for_its_labels(world):
    world.upload(labelled(f"{B}/{whl('2.0')}", "null"))
    assert world.listed("stable/auto") == set()
    assert [each["version"] for each in world.do("status")["waiting"]] == ["2.0"]


def test_a_python_waits_for_a_label_that_its_platform_has(world):
    ready, early, mac = (
        dev(1, tag=tag)
        for tag in (
            "cp311-cp311-win_amd64",
            "cp312-cp312-win_amd64",
            "cp312-cp312-macosx_11_0_arm64",
        )
    )
    keys = send(world, ready, *pair(ready), mac, labelled(mac, "null"))
    later = send(world, early, labelled(early, "null"))
    assert world.offered("nightly/auto") == world.offered(f"{commit(1)}/auto") == keys
    assert "the label cu130 for its Python" in row(world, labelled(early, "null"))["why"]
    later |= send(world, labelled(early, "cu130"))
    assert world.offered("nightly/auto") == keys | later


def test_labels_of_two_local_versions_are_told_why_they_wait(world):
    key = world.upload(labelled(f"{A}/{whl('1.0+cpu')}", "null"))
    world.upload(labelled(f"{A}/{whl('1.0+cu130')}", "cu130"))
    assert "another local version" in row(world, key)["why"]


def test_a_label_that_is_no_longer_built_does_not_hide_a_newer_build():
    world = World(**GATED, nightly={"order": "commit-time"})
    send(world, dev(9), *pair(dev(9)), labelled(dev(9), "cu120"))
    newer = send(world, dev(1), *pair(dev(1)))
    assert world.offered("nightly/auto") == newer


def test_a_companion_waits_for_its_labels_and_a_build_may_wait_for_it():
    world = World(**GATED, releases={"projects": ["torch"]})
    torches = [f"{commit(n)}/{whl(f'2.{n}', project='torch')}" for n in (1, 2)]
    complete = send(world, torches[0], *pair(torches[0]))
    send(world, torches[1], labelled(torches[1], "null"), *pair(dev(1)), *pair(dev(2)))
    release = send(world, *pair(f"{commit(2)}/{whl('1.0')}"))
    assert world.offered("nightly/auto", "torch") == complete
    assert world.listed("stable/auto") == set()
    world.upload(labelled(torches[1], "cu130"))
    assert world.offered("stable/auto") == release


def test_a_companion_whose_gpu_build_is_archived_leaves_nightly_whole(world):
    gpu, null = pair(f"{commit(1)}/{whl('2.1', project='torch')}")
    send(world, gpu, null, *pair(dev(1)))
    assert world.offered("nightly/auto", "torch") == {gpu, null}
    world.store.archive(gpu)
    world.notify(gpu)
    assert world.listed("nightly/auto", "torch") == set()
    assert world.offered("nightly/auto") == set(pair(dev(1)))


def test_a_yanked_label_withdraws_a_pure_fallback_too(world):
    gpu = world.upload(labelled(f"{A}/{whl('1.0')}", "cu130"))
    pure = world.upload(labelled(f"{A}/{whl('1.0', 'py3-none-any')}", "null"))
    world.do("yank", commit=A, file=gpu[41:])
    assert world.offered("stable/auto") == set()
    assert row(world, pure)["yanked"] == "its version's cu130 build is withdrawn"


def test_wheel_variants_with_no_labels_to_wait_for_are_refused():
    with pytest.raises(ConfigError, match="wheel_labels: name the labels"):
        parse_config({"wheel_variants": True})


def test_a_label_can_wait_for_an_architecture():
    world = World(**GATED, nightly={"architectures": {"auto.cu*": ["x86_64", "aarch64"]}})
    keys = send(world, *pair(dev(1)), labelled(dev(1, tag=ARM), "null"))
    assert world.listed("nightly/auto") == set()
    keys |= send(world, labelled(dev(1, tag=ARM), "cu130"))
    assert world.offered("nightly/auto") == keys


@pytest.mark.parametrize("how", ["delete", "yank", "exclude"])
def test_a_gpu_machine_goes_back_a_version_when_its_wheel_is_withdrawn(how):
    world = World(**GATED, nightly={"keep": 1})
    older, gpu = send(world, dev(1), *pair(dev(1))), labelled(dev(2), "cu130")
    send(world, dev(2), *pair(dev(2)))
    if how == "delete":
        world.delete(gpu)
    else:
        world.do(how, commit=commit(2), **({"file": gpu[41:]} if how == "yank" else {}))
    assert world.offered("nightly/auto") == older
    assert world.offered("nightly") == {dev(1 if how == "exclude" else 2)}
    assert labels_on(world, "nightly")[-1] == LABELS
    world.assert_equals_fresh_reindex()


def test_a_yanked_label_marks_its_release_on_that_platform_only(world):
    x86, arm = (f"{A}/{whl('1.0', tag)}" for tag in (X86, ARM))
    everything = send(world, x86, *pair(x86), *pair(arm))
    world.do("yank", commit=A, file=labelled(x86, "cu130")[41:])
    assert world.listed("stable/auto") == everything
    assert world.offered("stable/auto") == set(pair(arm))
    assert world.offered("stable") == {x86}


def test_one_label_can_be_retired(world):
    send(world, *pair(dev(1)), labelled(dev(1), "cu118"))
    assert "auto.cu118" in [slot["variant"] for slot in world.do("status")["nightly"]]
    assert not world.do("retire", variant="auto.cu118").get("warning")
    assert labels_on(world, "nightly") == [LABELS]
    assert "out of `wheel_labels`" in world.do("retire", variant="auto.cu130")["warning"]


def test_a_plain_wheel_that_would_outrank_the_variants_is_left_out(world):
    keys = send(world, *pair(f"{A}/{whl('1.0')}"))
    world.upload(f"{A}/{whl('1.0+cu129')}")
    assert world.offered("stable/auto") == keys


def test_the_defaults_companions_come_along(world):
    torch = world.upload(f"{commit(1)}/{whl('2.9', project='torch')}")
    send(world, *pair(dev(1)))
    assert world.offered("nightly/auto", "torch") == {torch}
    assert world.listed("nightly", "torch") == set()


def test_two_commits_of_one_version_that_disagree_are_not_mixed():
    world, name = World(wheel_variants=True, wheel_labels=["cu130"]), whl("1.0.dev0")
    older = labelled(f"{A}/{name}", "cu128")
    world.upload(
        labelled(f"{A}/{name}", "cu130"),
        described(labelled(f"{A}/{name}", "cu130"), providers={"nvidia": {"builtin": "other"}}),
    )
    world.upload(older, described(older, providers={"nvidia": {"builtin": "other"}}))
    newer = world.upload(labelled(f"{B}/{name}", "cu130"))
    assert world.listed("nightly/auto") == {newer}
    assert labels_on(world, "nightly") == [["cu130"]]


def namespaces(*names):
    providers = dict.fromkeys(names, NVIDIA)
    return {"default-priorities": {"namespace": list(names)}, "providers": providers}


def needing(*values):
    return {"variants": {"cu130": {"nvidia": {"cuda_version_lower_bound": list(values)}}}}


def test_the_union_takes_the_longer_list_of_namespaces(world):
    world.upload(labelled(dev(1), "null"))
    key = labelled(dev(1), "cu130")
    world.upload(key, described(key, **namespaces("nvidia", "x86_64")))
    (union,) = variants_files(world, "nightly").values()
    assert union["default-priorities"] == {"namespace": ["nvidia", "x86_64"]}
    assert union["providers"] == {"nvidia": NVIDIA, "x86_64": NVIDIA}


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (None, "no top-level .dist-info/variant.json"),
        (b"{", "variant.json is invalid"),
        (b"\xff", "variant.json is invalid"),
        (b"[" * 9000, "variant.json is invalid"),
        (b" " * (MAX_VARIANT_JSON_BYTES + 1), "past the limit of 16 KiB"),
        ({"variants": {"cu128": {}}}, "has the label 'cu130', but it describes 'cu128'"),
        ({"extra": 1}, "unknown field `extra`"),
        ({"$schema": "v9"}, "$schema is neither"),
        ({"$schema": SCHEMA}, "$schema has no providers"),
        ({"providers": {}}, "providers must be the namespaces"),
        ({"providers": {"nvidia": {}}}, "a provider needs one of"),
        (namespaces("amd"), "'nvidia' is not in default-priorities"),
        (needing("13.0", "13.0"), "a value twice"),
        ({"variants": {"cu130": {}}}, "and any other some"),
        (needing(), "length >= 1"),
        (needing("12.0"), "disagree on the properties of 'cu130'"),
        (namespaces("amd", "nvidia"), "disagree on the order of the namespaces"),
        ({"providers": {"nvidia": {"builtin": "x"}}}, "disagree on the provider 'nvidia'"),
        ({"$schema": SCHEMA, "providers": None}, "disagree on the $schema"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_description_holds_only_its_own_wheel(world, content, reason):
    good, key = send(world, *pair(dev(1))), labelled(dev(1, tag=ARM), "cu130")
    is_table = isinstance(content, dict)
    body = described(key, **content) if is_table else with_members(key, {"variant.json": content})
    world.upload(key, body)
    assert reason in row(world, key)["why"]
    assert world.seen.metrics["WheelsHeld"] == [1]
    assert world.listed("nightly/auto") == good


def test_a_held_sibling_is_listed_once_the_other_is_deleted(world):
    send(world, *pair(dev(1)))
    key = labelled(dev(1, tag=ARM), "cu130")
    world.upload(key, described(key, **needing("12.0")))
    world.delete(labelled(dev(1), "cu130"))
    assert key in world.offered("nightly/auto")


_JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["nvidia", "cu130", "13.0", "<"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["nvidia", "cu130", "namespace", "requires"]), inner)
    ),
    max_leaves=5,
)


@given(st.sampled_from(list(sample_description("cu130"))), _JSON)
def test_any_description_is_listed_or_held(name, value):
    world, key = World(wheel_variants=True, wheel_labels=["cu130"]), labelled(dev(1), "cu130")
    world.upload(key, described(key, **{name: value}))
    assert bool(world.listed("nightly/auto")) != ("WheelsHeld" in world.seen.metrics)


def test_with_the_key_off_it_is_held_and_no_shared_page_changes():
    world = World()
    world.upload(dev(1))
    shared = {key: body for key, body in world.pages().items() if key.startswith("nightly/")}
    key = world.upload(labelled(dev(1), "cu130"))
    assert "set `wheel_variants = true`" in row(world, key)["why"]
    assert len(world.do("status", commit=commit(1))["files"]) == 2
    world.configure(wheel_variants=True, wheel_labels=["cu130"])
    world.do("reindex")
    assert world.offered("nightly/auto") == {dev(1), key}
    world.configure()
    world.do("reindex")
    assert {k: body for k, body in world.pages().items() if k.startswith("nightly/")} == shared


def test_one_that_the_first_release_held_is_read_once_the_key_is_on():
    world, key = opened("format_1_unmerged"), labelled(dev(1), "cu130")
    world.do("reindex")
    assert world.wheel_reads() == []
    assert "wheel_variants" in row(world, key)["why"]
    world.configure(wheel_variants=True, wheel_labels=["cu130"])
    world.do("reindex")
    assert world.offered("nightly/auto") == {key}


@pytest.mark.parametrize(("action", "is_edited"), [("sweep", False), ("reindex", True)])
def test_a_lost_or_edited_variants_file_is_found_and_put_back(world, action, is_edited):
    send(world, *pair(dev(1)))
    world.do("reindex")
    (key,) = [key for key in world.store.objects if "_variants/" in key]
    body = world.store.objects.pop(key).body
    if is_edited:
        world.put(key, body.replace(b"13.0", b"12.0"))
    assert key in world.do("verify")["stale_pages"]["examples"]
    world.do(action)
    assert labels_on(world, "nightly") == [LABELS]


def test_a_prune_takes_the_variants_files_and_spares_what_auto_lists():
    world = World(**GATED, nightly={"keep": 1})
    for n in (1, 2):
        send(world, *pair(dev(n)), labelled(dev(n), "cu128"))
    world.upload(dev(3))
    world.do("prune", older_than_days=0, confirm=True)
    assert [key for key in world.store.objects if key.startswith(commit(1))] == []
    assert labels_on(world, "nightly") == [["cu128", "cu130", "null"]]


def test_the_catalogue_names_auto(world):
    send(world, *pair(dev(1)))
    (build,) = world.json("builds/index.json")["builds"]
    assert build["variants"] == {"auto": ["linux_x86_64"]}


def test_each_project_may_have_auto_in_a_part_of_its_own():
    world = World(**GATED, project=None)
    for project in ("torch", "vllm"):
        keys = send(world, *pair(f"{A}/{whl('1.0.dev1', project=project)}"))
        assert world.offered("nightly/auto", project) == keys
    world.assert_equals_fresh_reindex()


def test_no_variant_may_be_named_auto():
    with pytest.raises(ConfigError, match="'auto' is its folder"):
        parse_config({"wheel_variants": True, "variants": ["a*"]})


def test_a_plain_wheel_in_the_folder_auto_is_held(world):
    key = world.upload(f"{A}/auto/{whl('1.0')}")
    assert "only wheel variants go into auto/" in row(world, key)["why"]


def test_a_branch_with_no_whole_build_takes_no_folder_from_one_that_has(world):
    world.configure(**GATED, branches={"match": ["pull*"]})
    send(world, pair(dev(1))[0], branch="pull-1")
    sent = send(world, *pair(dev(1)), branch="pull/1")
    assert world.offered("branch/pull-1/auto") == sent
    world.assert_equals_fresh_reindex()


@pytest.mark.parametrize("keep", [1, 2])
def test_two_commits_of_one_version_never_lead_in_a_label_each(keep):
    builds = [pair(f"{sha}/{whl(f'1.0.dev0+g{sha[:9]}')}") for sha in (A, B)]
    for order in permutations([*builds[0], *builds[1]]):
        world = World(**GATED, nightly={"keep": keep})
        send(world, *order)
        assert world.listed("nightly/auto") == set(builds[order[-1] in builds[1]]), order
