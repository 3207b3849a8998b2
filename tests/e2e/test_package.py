"""The package installs in a clean environment, and runs away from the checkout."""

import re
import shutil
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest

from lambda_indexer.tools.local.demo import NEWER
from tests.support.builds import wheel_for, whl
from tests.support.processes import running
from tests.support.programs import ROOT

RENDER = """
import lambda_indexer.handler
from lambda_indexer.pages.document import template_sources
print(len(template_sources()))
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the sources as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("lambda_indexer", "uploader", "infra/edge"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git = [
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.com",
        "-c",
        "commit.gpgsign=false",
    ]
    for words in (["init"], ["add", "."], ["commit", "-m", "Sources"]):
        run(*git, *words, cwd=folder)
    return folder


def pip_install(folder, requirement):
    run(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    python = folder / "venv/bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", requirement)
    return python.parent


def test_from_a_git_url_with_no_extra(repository, tmp_path):
    scripts = pip_install(tmp_path, f"git+{repository.as_uri()}")
    templates = len(list((ROOT / "lambda_indexer/pages/templates").iterdir()))
    assert run(scripts / "python", "-c", RENDER, cwd=tmp_path) == f"{templates}\n"
    assert "--check" in run(scripts / "wheel-upload", "--help", cwd=tmp_path)
    refusal = subprocess.run([scripts / "wheel-index", "local"], capture_output=True, text=True)
    assert (refusal.returncode, "[local]" in refusal.stderr) == (1, True)


def test_from_a_wheel_the_local_stack_runs_and_its_printed_lines_work(repository, tmp_path):
    run(sys.executable, "-m", "uv", "build", "--out-dir", tmp_path, repository)
    scripts, uv = tmp_path / "venv/bin", (sys.executable, "-m", "uv")
    run(*uv, "venv", "--python", sys.executable, scripts.parent)
    run(
        *uv,
        "pip",
        "install",
        "--python",
        scripts / "python",
        f"{next(tmp_path.glob('*.whl'))}[local]",
    )
    bare = {"PATH": f"{Path(shutil.which('git')).parent}:/bin", "HOME": str(tmp_path)}
    command = [scripts / "wheel-index", "local"]
    with running(command, cwd=tmp_path, env=bare, stdout=subprocess.PIPE, text=True) as stack:
        shown = ""
        while "Ctrl-C" not in shown and (line := stack.stdout.readline()):
            shown += line
        assert re.search(rf"aarch64 gets http://\S+/{NEWER}/vllm-0.11.3.dev21\S+aarch64.whl", shown)
        (repository / "dist").mkdir()
        (repository / "dist" / whl("5.0")).write_bytes(wheel_for(whl("5.0")))
        pasted = "".join(re.findall(r"^  .*\n", shown.partition("Paste")[2], re.MULTILINE))
        assert "Listed at" in run("bash", "-ec", pasted, cwd=repository, env=bare)
        url = re.search(r"The index is at (\S+)", shown)[1]
        assert any(is_listed(f"{url}stable/vllm/", whl("5.0")) for _ in range(300))
    assert stack.returncode == 0


def is_listed(url, filename):
    time.sleep(0.1)
    with urllib.request.urlopen(url) as page:
        return filename in page.read().decode()
