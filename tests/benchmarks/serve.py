"""`wheel-index serve` beside the store that it reads."""

import hashlib
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import urllib3

from tests.benchmarks.rig import MB, medians, report, timed
from tests.support.served import Hosting

_PIPS = {"Accept": "application/vnd.pypi.simple.v1+json"}
_HTTP = urllib3.PoolManager(maxsize=50, retries=False)


def _download(url, take=lambda chunk: None):
    with _HTTP.request("GET", url, preload_content=False) as reply:
        assert reply.status == 200
        for chunk in reply.stream(1 << 20):
            take(chunk)


def _pages_a_second(url, count=1000, at_once=8):
    def get(_):
        assert _HTTP.request("GET", url, headers=_PIPS).status == 200

    with ThreadPoolExecutor(at_once) as pool:
        return count / timed(lambda: list(pool.map(get, range(count))))


def serve(rig):
    index = Hosting(rig.url, rig.folder, None, rig.history(30))
    index.put("large.zip", os.urandom(MB) * 1000)

    def in_store(key):
        return rig.s3.generate_presigned_url("get_object", {"Bucket": index.bucket, "Key": key})

    with index.serving("--scan-every", "3600") as process:
        urls = (f"{index.url}/nightly/vllm/", in_store("nightly/vllm/index.json"))
        ours, plain = medians(3, *(lambda url=url: _pages_a_second(url) for url in urls))
        what = "`serve`: nightly's page, 8 at once, beside the store's"
        report(what, f"{ours / plain:.2f}x ({ours:.0f} and {plain:.0f} a second)")

        urls = (f"{index.url}/large.zip", in_store("large.zip"))
        for client, take, target in (
            ("hashes it, as pip does", hashlib.sha256().update, "at most 1.2x"),
            ("drops it", len, ""),
        ):
            times = (lambda u=url, t=take: timed(lambda: _download(u, t)) for url in urls)
            ours, plain = medians(5, *times)
            what = f"a 1 GB download beside the store's, by a client that {client}"
            report(what, f"{ours / plain:.2f}x ({ours:.2f} s, {plain:.2f} s)", target)

        with ThreadPoolExecutor(50) as pool:
            seconds = timed(lambda: list(pool.map(_download, [urls[0]] * 50)))
        status = Path(f"/proc/{process.pid}/status").read_text()
        peak = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024
        report("its peak memory with 50 at once", f"{peak / MB:.0f} MB ({seconds:.0f} s)", "256 MB")
    rig.s3.delete_object(Bucket=index.bucket, Key="large.zip")
