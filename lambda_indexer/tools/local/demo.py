"""Uploads sample builds with the real AWS CLI, and installs them with the real uv."""

import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from lambda_indexer.config import parse_config
from lambda_indexer.errors import WheelIndexError
from lambda_indexer.rules.auto.file import UV_FLAG
from lambda_indexer.tools.local.samples import (
    FORCED_DRIVER,
    ORIGIN_FILE,
    sample_variant_wheel,
    sample_wheel,
)
from lambda_indexer.tools.local.stack import BUCKET, Stack

_WHEEL_LABELS = ("cu128", "cu130", "null")
CONFIG = parse_config(
    {"defaults": [{"variant": "cu129"}], "wheel_variants": True, "wheel_labels": [*_WHEEL_LABELS]}
)

RELEASE = "275de34170654274616082721348b7edd9741d32"
OLDER = "ef967c682b9720859f60c55bd317edddc7db928a"
NEWER = "5b1c0ffee4d2a7c8913f6e0b2d4a6c8e0f1a3b57"
# The older commit's build ends last, which is what breaks an index that scripts rewrite.
_BUILDS = {
    RELEASE: "0.11.2",
    NEWER: f"0.11.3.dev21+g{NEWER[:9]}",
    OLDER: f"0.11.3.dev20+g{OLDER[:9]}",
}
_INSTALLS = (
    ("0.11.2", "vllm", "x86_64"),
    ("0.11.2", "vllm==0.11.2+cpu", "x86_64"),
    ("nightly", "vllm", "x86_64"),
    ("nightly", "vllm", "aarch64"),
    ("nightly/cu130", "vllm", "x86_64"),
    (OLDER, f"vllm=={_BUILDS[OLDER]}.cpu", "aarch64"),
)


def run_demo(stack: Stack, *, is_private: bool) -> None:
    if is_private:
        print(
            "Adding the token `demo` to the installer's ~/.netrc.\n  wheel-index token add demo\n"
        )
        token = _run(stack, "lambda_indexer.tools.cli", "token", "add", "demo")
        (stack.folder / ".netrc").write_text(f"machine 127.0.0.1 login demo password {token}")
    print("Uploading three commits, each with default, cpu and cu130 wheels for two architectures.")
    for commit, version in _BUILDS.items():
        _upload(stack, commit, version)
        stack.wait_until_idle()
    print("\nInstalling with uv, with an empty main index.")
    for channel, requirement, architecture in _INSTALLS:
        print(f"  uv pip install {requirement} --extra-index-url {stack.url}/{channel}")
        key = _install(stack, channel, requirement, architecture)
        print(f"    {architecture} gets {stack.url}/{key}")
    _show_wheel_variants(stack)


def _show_wheel_variants(stack: Stack) -> None:
    print("\nUploading wheel variants (PEP 825), among which uv picks by the machine's driver.")
    version = _BUILDS[NEWER]
    names = [f"vllm-{version}-py3-none-any-{x}.whl" for x in _WHEEL_LABELS]
    _copy(stack, NEWER, {name: sample_variant_wheel(name, f"{NEWER}/{name}") for name in names})
    stack.wait_until_idle()
    print(f"  uv pip install vllm {UV_FLAG} --extra-index-url {stack.url}/nightly/auto")
    for driver in ("13.0", "12.8"):
        key = _install(stack, "nightly/auto", "vllm", None, driver)
        print(f"    a pretended CUDA {driver} driver gets {stack.url}/{key}")


def _upload(stack: Stack, commit: str, version: str) -> None:
    joint = "." if "+" in version else "+"
    names = [
        f"vllm-{full}-cp38-abi3-manylinux2014_{architecture}.whl"
        for full in (version, f"{version}{joint}cpu", f"{version}{joint}cu130")
        for architecture in ("x86_64", "aarch64")
    ]
    _copy(stack, commit, {name: sample_wheel(name, f"{commit}/{name}") for name in names})


def _copy(stack: Stack, commit: str, wheels: Mapping[str, bytes]) -> None:
    folder = Path(tempfile.mkdtemp(dir=stack.folder))
    for name, body in wheels.items():
        (folder / name).write_bytes(body)
    destination = f"s3://{BUCKET}/{commit}/"
    print(f"  aws s3 cp --recursive dist/ {destination}    # {_BUILDS[commit]}", flush=True)
    _run(stack, "awscli", "s3", "cp", "--recursive", str(folder), destination)


def _install(
    stack: Stack, channel: str, requirement: str, architecture: str | None, driver: str = ""
) -> str:
    target = Path(tempfile.mkdtemp(dir=stack.folder))
    # uv looks at the hardware only if it is given no platform.
    machine = UV_FLAG.split() if driver else [f"--python-platform={architecture}-manylinux_2_28"]
    _run(
        stack, "uv", "pip", "install", requirement, "--target", str(target), "--no-cache",
        "--python", sys.executable, *machine,
        "--index-url", f"{stack.url}/empty", "--extra-index-url", f"{stack.url}/{channel}",
        **{FORCED_DRIVER: driver} if driver else {},
    )  # fmt: skip
    return (target / ORIGIN_FILE).read_text().replace("+", "%2B")


def _run(stack: Stack, module: str, *arguments: str, **variables: str) -> str:
    done = subprocess.run(
        [sys.executable, "-m", module, *arguments],
        env=stack.environment | variables,
        cwd=stack.folder,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise WheelIndexError(f"{module} {' '.join(arguments)} failed:\n{done.stderr}")
    return done.stdout
