"""The landing page of a PyTorch-sized index, whose commits have 504 wheels each."""

from itertools import product

import pytest
from msgspec import json

from lambda_indexer.config import parse_config
from lambda_indexer.pages.landing import render_landing
from lambda_indexer.rules.channels.routing import ON_LANDING_PAGE, channel_named
from lambda_indexer.rules.channels.summaries import Summary
from lambda_indexer.rules.model.decisions import NO_DECISIONS
from lambda_indexer.rules.model.facts import CommitFacts, FileFacts
from tests.support.builds import commit, whl

PROJECTS = ("torch", "torchaudio", "torchvision")
VARIANTS = ("cpu", "cu126", "cu128", "cu130", "rocm7.2", "xpu")
PYTHONS = (*(f"cp3{n}-cp3{n}" for n in range(10, 15)), "cp313-cp313t", "cp314-cp314t")
PLATFORMS = ("manylinux_2_28_x86_64", "manylinux_2_28_aarch64", "win_amd64", "macosx_14_0_arm64")


def build(name, version, platforms=PLATFORMS):
    keys = (
        f"{commit(name)}/{whl(f'{version}{variant}', f'{python}-{platform}', project)}"
        for project, variant, python, platform in product(PROJECTS, VARIANTS, PYTHONS, platforms)
    )
    time = "2026-01-01T00:00:00.000Z"
    return commit(name), CommitFacts(tuple(FileFacts(key, 1, "", time) for key in sorted(keys)))


def highlights_of(config):
    """Ten releases and ten nightlies. The newest three nightlies are still arriving."""
    builds = [build(f"r{n}", f"2.{n}.0+") for n in range(10)] + [
        build(n, f"2.10.0.dev2026010{n}+g{commit(n)[:9]}.", PLATFORMS[: 10 - n]) for n in range(10)
    ]
    found = {}
    for channel in (channel_named(name, config) for name in ON_LANDING_PAGE):
        found[channel.name] = []
        for part in sorted({channel.part_of(project) for project in PROJECTS}):
            commits = {sha: channel.admit(facts, part) for sha, facts in builds}
            found[channel.name] += channel.extras(commits, NO_DECISIONS).highlights
    return found


@pytest.mark.parametrize(("settings", "mains"), [({}, 3), ({"project": "torch"}, 1)])
def test_the_landing_page_and_what_heads_keep_for_it_are_small(settings, mains):
    repository = "https://git.example.com/pytorch/pytorch"
    config = parse_config({"defaults": [{"variant": "cu128"}], "repository": repository} | settings)
    highlights = highlights_of(config)
    summaries = {name: [Summary((), tuple(own))] for name, own in highlights.items()}
    page = render_landing(summaries, config)["index.html"].body
    sizes = {name: len(json.encode(own)) for name, own in highlights.items()}
    print(len(page), "bytes, from", sizes)
    assert len(highlights["stable"]) >= 10
    assert len(highlights["nightly"]) == 4 * mains
    assert len(page) < 150_000
    assert max(sizes.values()) < 30_000
