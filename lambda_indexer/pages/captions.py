"""Tags, times and folder names in the words that people use for them."""

import re
from collections import defaultdict
from collections.abc import Iterable

from lambda_indexer.memo import cached
from lambda_indexer.rules.layout import AUTO
from lambda_indexer.rules.model.names import FileName, RunsOn

SYSTEMS = {
    "linux": "Linux",
    "musllinux": "Linux (musl)",
    "macosx": "macOS",
    "win": "Windows",
    "ios": "iOS",
    "android": "Android",
}
_HARDWARE = {"cpu": "CPU only", "xpu": "Intel XPU", "tpu": "Google TPU", AUTO: "Detect my hardware"}
_CUDA = re.compile(r"cu([0-9]{1,2})([0-9])")
_ROCM = re.compile(r"rocm([0-9]+(?:\.[0-9]+)+)?[0-9]*")  # rocm700 does not say where its dots go
_PYTHON = re.compile(r"(?:cp|py)([0-9])([0-9]*)")


def platform_caption(platform: str) -> str:
    """Such as `Linux x86_64`. `wheels.js` gives the same words."""
    system, _, architecture = platform.partition("_")
    return "Any platform" if system == "any" else f"{SYSTEMS.get(system, system)} {architecture}"


@cached(512)
def pythons_caption(tags: tuple[str, ...]) -> str:
    """Such as `Python 3.9, 3.13t`, for some `<python>-<abi>` tags."""
    names = sorted({_python_name(*tag.split("-")) for tag in tags}, key=numerically)
    return ("Python " if names[0][0].isdigit() else "") + ", ".join(names)


def _python_name(python: str, abi: str) -> str:
    match = _PYTHON.fullmatch(python)
    if not match:
        return python
    version = ".".join(filter(None, match.groups()))
    if match[2] and (abi == "abi3" or python.startswith("py")):
        return f"{version}+"
    return f"{version}t" if abi == f"{python}t" else version


def numerically(name: str) -> str:
    return re.sub("[0-9]+", lambda number: number[0].zfill(9), name)


def machines_caption(machines: Iterable[RunsOn]) -> str:
    """Such as `Linux x86_64 with Python 3.11, 3.12; macOS arm64 with Python 3.12`."""
    tags: dict[str, set[str]] = defaultdict(set)
    for each in machines:
        tags[platform_caption(each.platform)].add(f"{each.python}-{each.abi}")
    pythons = {platform: pythons_caption(tuple(sorted(own))) for platform, own in tags.items()}
    return "; ".join(f"{platform} with {pythons[platform]}" for platform in sorted(tags))


def file_captions(name: FileName) -> tuple[str, str]:
    """The platforms and the Pythons that a wheel runs on."""
    return _joined_captions(name.runs_on) if name.runs_on else ("Source", "")


@cached(512)
def _joined_captions(runs_on: tuple[RunsOn, ...]) -> tuple[str, str]:
    platforms = sorted({platform_caption(each.platform) for each in runs_on})
    return ", ".join(platforms), pythons_caption(tuple(f"{x.python}-{x.abi}" for x in runs_on))


@cached(512)
def hardware_caption(variant: str) -> str:
    """What a conventional variant name stands for; empty for any other."""
    if match := _CUDA.fullmatch(variant):
        return f"CUDA {match[1]}.{match[2]}"
    if match := _ROCM.fullmatch(variant):
        return f"ROCm {match[1] or ''}".rstrip()
    return _HARDWARE.get(variant, "")


def time_caption(stamp: str) -> str:
    return f"{stamp[:10]} {stamp[11:16]}"
