"""`wheel-index local --empty`, and the lines of its banner, with a project that is not vllm."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from lambda_indexer.tools.local.samples import ORIGIN_FILE
from tests.support.builds import wheel_for, whl
from tests.support.processes import running
from tests.support.programs import need
from tests.support.sources import sdist_for

# An upload returns before its channels are written. A reindex of the commit does not.
SETTLE = 'wheel-index reindex --commit "$(git rev-parse HEAD)"'
INSTALLERS = {"pip": "pip install", "uv": f"uv pip install --python {sys.executable}"}


class Terminal:
    """A shell in a new git checkout, with nothing of the index's in its environment."""

    def __init__(self, folder):
        self.folder = folder
        self.variables = {
            "PATH": f"{Path(need('git')).parent}:/bin",
            "HOME": str(folder),
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "UV_NO_CONFIG": "1",
        }
        self.run(
            "mkdir dist; git init -b main",
            "git -c user.name=A -c user.email=a@example.com commit --allow-empty -m first",
        )

    def run(self, *lines):
        command = ["bash", "-ec", "\n".join(lines)]
        done = subprocess.run(
            command, cwd=self.folder, env=self.variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def build(self, version):
        """Leaves a wheel and a source archive, as `python -m build` does."""
        wheel, source = whl(version, "py3-none-any", "my_tool"), f"my_tool-{version}.tar.gz"
        (self.folder / "dist" / wheel).write_bytes(wheel_for(wheel))
        (self.folder / "dist" / source).write_bytes(sdist_for(source))
        return wheel


@contextmanager
def empty_index(*flags):
    """Yields the banner's blocks of commands."""
    command = [sys.executable, "-m", "lambda_indexer.tools.cli", "local", "--empty", *flags]
    with running(command, stdout=subprocess.PIPE, text=True) as index:
        shown = ""
        while "Ctrl-C" not in shown and (line := index.stdout.readline()):
            shown += line
        yield re.findall(r"(?:^  .*\n)+", shown, re.MULTILINE)


@pytest.mark.parametrize(
    ("flags", "version", "channel"),
    [((), "1.1.dev3", "nightly"), (("--private",), "1.0", "stable")],
)
def test_a_wheel_of_ones_own_installs_from_its_channel(tmp_path, flags, version, channel):
    terminal = Terminal(tmp_path)
    wheel = terminal.build(version)
    with empty_index(*flags) as (*exports, upload, _):
        said = terminal.run(*exports, upload, SETTLE)
        for name, install in INSTALLERS.items():
            index = f'--index-url "$WHEEL_INDEX_URL/{channel}/"'
            terminal.run(*exports, f"{install} my-tool --pre --target {name} {index}")
            assert (tmp_path / name / ORIGIN_FILE).read_text() == wheel
    assert "variant: the default\n" in said  # the samples' config would call it cu129


def test_the_banners_plain_upload_sends_the_branch_and_commit_time(tmp_path):
    terminal = Terminal(tmp_path)
    wheel = terminal.build("1.0")
    with empty_index() as (exports, _, copy):
        stored = terminal.run(
            exports,
            copy,
            f'aws s3api head-object --bucket wheels --key "$(git rev-parse HEAD)/{wheel}"',
        )
    assert '"branch": "main"' in stored
    assert f'"commit-time": "{terminal.run("git log -1 --format=%ct").strip()}"' in stored
