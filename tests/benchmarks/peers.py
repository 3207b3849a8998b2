"""Beside dumb-pypi, and as uv sees the index."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from lambda_indexer.rules.settings import Config
from lambda_indexer.tools.local.server import serve
from lambda_indexer.tools.serve.web import Origin, Web
from tests.benchmarks.rig import MB, SIX_KINDS, medians, report, timed
from tests.benchmarks.wheels import uploaded
from tests.support.aws.distribution import Distribution
from tests.support.builds import commit, dev

_UV = [sys.executable, "-m", "uv"]
_PROJECT = """
[project]
name = "app"
version = "1"
requires-python = ">=3.9"
dependencies = ["vllm"]
"""


def dumb_pypi(rig):
    with tempfile.TemporaryDirectory(dir=rig.folder) as name:
        folder = Path(name)
        subprocess.run(
            [
                *_UV,
                "pip",
                "install",
                "-q",
                "--python",
                sys.executable,
                "--target",
                folder / "lib",
                "dumb-pypi",
            ],
            check=True,
        )
        for files in (10_000, 100_000):
            bucket = rig.history(files)
            (ours,) = medians(
                5, lambda b=bucket: rig.notify(b, rig.put(b, dev(rig.number()))).total
            )
            whole, partial = _rebuild_times(folder, files)
            report(
                f"one more wheel among {files:,} files: "
                "dumb-pypi's rebuild and its partial mode beside ours",
                f"{whole / ours:.0f}x and {partial / ours:.0f}x as long "
                f"({whole:.1f} s, {partial:.1f} s, {ours:.2f} s)",
                "at least 10x" if files == 100_000 else "",
            )


def _rebuild_times(folder, files):
    names = (dev(n // 6, *SIX_KINDS[n % 6])[41:] for n in range(files + 1))
    lines = [json.dumps({"filename": name, "hash": f"sha256={commit(name)}"}) for name in names]
    (folder / "before").write_text("\n".join(lines[:-1]))
    (folder / "after").write_text("\n".join(lines))
    command = [sys.executable, "-W", "ignore", "-m", "dumb_pypi.main"]
    command += ["--package-list-json", "after"]
    command += ["--output-dir", f"out-{files}", "--packages-url", "../../wheels/"]
    return [
        timed(
            lambda extra=extra: subprocess.run(
                [*command, *extra], cwd=folder, env={"PYTHONPATH": "lib"}, check=True
            )
        )
        for extra in ([], ["--previous-package-list-json", "before"])
    ]


def uv_lock(rig):
    bucket, sent = rig.history(30), []
    web = Distribution(Web(Origin(rig.s3, bucket), Config()))

    def counting(environ, start):
        for chunk in web(environ, start):
            sent.append(len(chunk))
            yield chunk

    with uploaded(rig, bucket, 500 * MB) as key, serve(counting) as url:
        rig.notify(bucket, key)
        page = rig.use(bucket).store.get(f"{key[:40]}/vllm/index.html").body
        without = re.sub(rb' data-(core|dist-info)-metadata="[^"]*"', b"", page)
        for label, channel, body in (("with", "with", page), ("without", "without", without)):
            for name in ("index.html", "index.json"):
                rig.s3.put_object(
                    Bucket=bucket, Key=f"{channel}/vllm/{name}", Body=body, ContentType="text/html"
                )
            sent.clear(), web.requests.clear()
            _lock(rig, f"{url}/{channel}")
            report(
                f"`uv lock` of a 500 MB wheel, {label} PEP 658",
                f"{sum(sent):,} bytes in {len(web.requests)} requests",
            )


def _lock(rig, index):
    with tempfile.TemporaryDirectory(dir=rig.folder) as folder:
        Path(folder, "pyproject.toml").write_text(_PROJECT)
        options = [
            "--no-config",
            "--no-cache",
            "--python",
            sys.executable,
            "--default-index",
            index,
        ]
        subprocess.run([*_UV, "lock", "-q", *options], cwd=folder, env={"HOME": folder}, check=True)
