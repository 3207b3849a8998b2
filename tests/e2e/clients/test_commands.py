"""The lines that the pages show, pasted into a shell while a main index competes."""

import html
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from lambda_indexer.tools.local.samples import ORIGIN_FILE, sample_wheel
from tests.pages.chromium import chromium
from tests.pages.picker import pick
from tests.pages.static import static_site
from tests.support.builds import A, B, C, commit, dev, whl
from tests.support.world import World

ANY = "py3-none-any"
MAIN = commit("main")
EPOCH = f"{C}/{whl('1!0.5', ANY)}"
DEFAULT = f"{A}/{whl('1.0', ANY)}"
UNLABELLED = f"{A}/cu118/{whl('1.0', ANY)}"
LABELLED = f"{A}/{whl('1.0+cpu', ANY)}"
NIGHTLY = dev(2, tag=ANY)
FIXED = f"{B}/cu121/{whl('2.0.dev', ANY)}"
# The second fits only this Python, and an installer prefers it.
TWINS = [f"{commit(5)}/{whl('0.5', tag)}" for tag in (ANY, f"py3{sys.version_info.minor}-none-any")]
CANDIDATE = f"{commit(5)}/{whl('0.6.dev0', ANY)}"
COMPANION = f"{A}/{whl('3.0+cpu', ANY, 'torch')}"
INSTALLERS = pytest.mark.parametrize("installer", ["pip", "uv"])


def upload(world, key, *requirements, **metadata):
    filename = key.rpartition("/")[2]
    project, version = filename.split("-")[:2]
    lines = ["Metadata-Version: 2.1", f"Name: {project}", f"Version: {version}"]
    lines += [f"Requires-Dist: {each}" for each in requirements]
    files = {
        ORIGIN_FILE: None,
        f"{project}.origin": key.encode(),
        f"{project}-{version}.dist-info/METADATA": "\n".join([*lines, ""]).encode(),
    }
    world.upload(key, sample_wheel(filename, files=files), **metadata)


@pytest.fixture(scope="module")
def main_index():
    """It has a higher release, and each of our versions with a tag that installers prefer."""
    world = World(project=None, variants=["none"], defaults=[{"variant": "cpu"}])
    better = f"py3{sys.version_info.minor}-none-any"
    for version in ("9!9", "1!0.5", "1.0", "1.0+cpu", "2.0.dev", NIGHTLY.split("-")[1]):
        upload(world, f"{MAIN}/{whl(version, better)}")
    upload(world, f"{MAIN}/{whl('2.0', ANY, 'torch')}")
    with static_site(world) as url:
        yield f"{url}/{MAIN}/"


@pytest.fixture(scope="module")
def bucket():
    world = World()
    for key in (EPOCH, DEFAULT, UNLABELLED, NIGHTLY, dev(1, tag=ANY), FIXED):
        upload(world, key, "torch")
    upload(world, f"{A}/cu118/{whl('1.0+cu118', 'py2-none-any')}")
    upload(world, LABELLED, "torch==3.0+cpu")
    upload(world, COMPANION)
    for key in (*TWINS, CANDIDATE):
        upload(world, key, "torch", branch="try")
    return world


@pytest.fixture(scope="module")
def site(bucket):
    with static_site(bucket) as url:
        yield url


@pytest.fixture(scope="module")
def page():
    with chromium() as browser:
        yield browser.new_page()


@pytest.fixture
def paste(tmp_path, main_index):
    """Runs a line in a new environment, and says where each project there came from."""
    variables = {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.defpath]),
        "HOME": str(tmp_path),
        "VIRTUAL_ENV": str(tmp_path / "venv"),
        "PIP_PYTHON": str(tmp_path / "venv"),
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PIP_INDEX_URL": main_index,
        "UV_NO_CONFIG": "1",
        "UV_DEFAULT_INDEX": main_index,
    }

    def paste(line):
        print(line)
        subprocess.run(["sh", "-c", line], env=variables, cwd=tmp_path, check=True, timeout=120)
        return {f.stem: f.read_text() for f in tmp_path.glob("venv/lib/*/site-packages/*.origin")}

    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    return paste


def picked(page, site, **choices):
    page.goto(f"{site}/")
    return pick(page, **choices)


def test_the_main_index_wins_against_the_obvious_line(site, paste):
    origins = paste(f"pip install vllm==1.0 --extra-index-url {site}/1.0/")
    assert origins["vllm"].startswith(MAIN)


@INSTALLERS
@pytest.mark.parametrize(
    ("choices", "expected"),
    [
        ({"version": "1.0"}, DEFAULT),
        ({"version": "1!0.5"}, EPOCH),
        ({"version": "1.0", "variant": "cpu"}, LABELLED),
        ({"channel": "nightly"}, NIGHTLY),
        ({"channel": "commit", "commit": commit(1), "variant": "cu129"}, dev(1, tag=ANY)),
        ({"commit": commit(5), "version": "0.5", "python": "3"}, TWINS[0]),
        ({"commit": commit(5)}, CANDIDATE),
    ],
    ids=["default", "epoch", "labelled", "nightly", "commit", "twin", "two versions"],
)
def test_the_picker_installs_that_build(page, site, paste, installer, choices, expected):
    origins = paste(picked(page, site, **choices, installer=installer))
    assert page.inner_text("#status a") == expected.rpartition("/")[2]
    torch = COMPANION if expected == LABELLED else f"{MAIN}/{whl('2.0', ANY, 'torch')}"
    assert origins == {"vllm": expected, "torch": torch}


@INSTALLERS
@pytest.mark.parametrize(
    ("choices", "version", "expected"),
    [
        (
            {"version": "1.0", "variant": "cu118", "python": "3"},
            "1.0",
            UNLABELLED,
        ),
        ({"channel": "nightly", "variant": "cu121"}, "2.0.dev0", FIXED),
    ],
    ids=["unlabelled", "fixed"],
)
def test_a_build_replaces_another_of_its_version(
    page, site, paste, installer, choices, version, expected
):
    assert paste(f"uv pip install vllm==={version}")["vllm"].startswith(MAIN)
    assert paste(picked(page, site, **choices, installer=installer))["vllm"] == expected


@INSTALLERS
def test_the_lines_of_a_channel_page_need_no_javascript(page, site, paste, installer):
    source = page.request.get(f"{site}/nightly/").text()
    line = html.unescape(re.search(f"<b>{installer}</b><code>(.*?)</code>", source)[1])
    assert paste("uv pip install vllm")["vllm"].startswith(MAIN)
    origins = paste(line.replace("<index-url>", site))
    assert (origins["vllm"], origins["torch"][:40]) == (NIGHTLY, MAIN)


@INSTALLERS
@pytest.mark.parametrize(
    ("choices", "expected"),
    [({"channel": "nightly"}, NIGHTLY), ({"version": "0.5", "python": "3"}, TWINS[0])],
    ids=["by pin", "by address"],
)
def test_without_its_token_a_line_fails_and_with_netrc_it_works(
    page, bucket, site, paste, tmp_path, installer, choices, expected
):
    line = picked(page, site, **choices, installer=installer)
    with static_site(bucket, token="s3cret") as private:
        line = f"export PIP_NO_INPUT=1; {line.replace(site, private)}"
        with pytest.raises(subprocess.CalledProcessError):
            paste(line)
        assert paste("true") == {}
        (tmp_path / ".netrc").write_text("machine 127.0.0.1 login NAME password s3cret\n")
        assert paste(line)["vllm"] == expected
