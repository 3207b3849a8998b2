import argparse
import os
import platform
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

os.environ.update(POWERTOOLS_LOG_LEVEL="ERROR", AWS_EC2_METADATA_DISABLED="true")

from tests.benchmarks import burst, cold_start, matrix, peers, scale, serve, upkeep, wheels, years
from tests.benchmarks.rig import MB, Rig
from tests.support.minio import minio_server

QUICK = {
    "small": wheels.small,
    "cold-start": cold_start.cold_start,
    "uv-lock": peers.uv_lock,
    "projects": matrix.other_projects,
    "broken-commits": upkeep.broken_commits,
    "retire-200": partial(upkeep.retire, most=200),
}
CASES = QUICK | {
    "large": wheels.large,
    "memory": wheels.memory,
    "sealed": wheels.sealed,
    "serve": serve.serve,
    "serve-slow": serve.serve_on_slow_link,
    "burst": burst.burst,
    "matrix": matrix.one_more_wheel,
    "looking": matrix.looking,
    "whole-commit": matrix.whole_commit,
    "labels": matrix.labels,
    "sweep": years.sweep,
    "stable": years.stable,
    "fixed-version": years.fixed_version,
    "size": scale.upload_at_size,
    "dumb-pypi": peers.dumb_pypi,
    "reindex": scale.reindex,
    "refill": scale.refill,
    "retire": upkeep.retire,
    "warm": partial(upkeep.warm_memory, uploads=2000, at_once=1),
    "warm-20000": partial(upkeep.warm_memory, uploads=20_000, at_once=10),
}

parser = argparse.ArgumentParser("make bench")
parser.add_argument(
    "cases", nargs="*", help=f"any of: {', '.join(CASES)} (default: the quick ones)"
)
parser.add_argument("--all", action="store_true", help="run every case, which takes hours")
parser.add_argument("--delay-ms", type=float, default=20, help="per request, on the slow link")
parser.add_argument("--rate-mb", type=float, default=78, help="per second, on the slow link")
parser.add_argument("--wheel", type=Path, help="also index this real wheel")
parser.add_argument(
    "--keep", type=Path, help="a folder that keeps the filled buckets for next time"
)
options = parser.parse_args()
if unknown := set(options.cases) - CASES.keys():
    parser.error(f"unknown cases: {', '.join(unknown)}")

with ExitStack() as exits:
    folder = options.keep or Path(exits.enter_context(tempfile.TemporaryDirectory()))
    folder.mkdir(parents=True, exist_ok=True)
    url = exits.enter_context(minio_server(folder))
    rig = Rig(url, folder, options.delay_ms / 1000, options.rate_mb * MB)
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| what | measured | target |\n|---|---|---|")
    if options.wheel:
        wheels.real(rig, options.wheel)
    for name in options.cases or (CASES if options.all else QUICK):
        rig.tidy()
        CASES[name](rig)
