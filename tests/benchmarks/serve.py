"""`wheel-index serve` beside the store that it reads."""

import hashlib
import os
import re
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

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


@contextmanager
def _slowed(url, rate):
    """Yields the URL of a relay to this server, at `rate` bytes a second for each connection."""

    def pump(source, sink):
        due = 0
        with suppress(OSError):
            while chunk := source.recv(1 << 20):
                due = max(due, time.monotonic() - 0.01) + len(chunk) / rate
                time.sleep(max(due - time.monotonic(), 0))
                sink.sendall(chunk)
            sink.shutdown(socket.SHUT_WR)

    class Relay(BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as store:
                threading.Thread(target=pump, args=(self.request, store), daemon=True).start()
                pump(store, self.request)

    with ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{relay.server_address[1]}"
        relay.shutdown()


def serve_on_slow_link(rig):
    """The store is behind the slow link, for the server and for the client that it is beside."""
    bucket = rig.history(30)
    rig.s3.put_object(Bucket=bucket, Key="large.zip", Body=os.urandom(MB) * 1000)
    with _slowed(rig.url, rig.rate) as store:
        index = Hosting(store, rig.folder, None, bucket)
        with index.serving("--scan-every", "3600"):
            direct = index.s3.generate_presigned_url(
                "get_object", {"Bucket": bucket, "Key": "large.zip"}
            )
            ours, plain = (
                timed(lambda url=url: _download(url, hashlib.sha256().update))
                for url in (f"{index.url}/large.zip", direct)
            )
    what = "`serve`: a 1 GB download beside the store's, on the slow link"
    report(what, f"{ours / plain:.2f}x ({ours:.1f} s, {plain:.1f} s)", "at most 1.2x")
    rig.s3.delete_object(Bucket=bucket, Key="large.zip")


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
