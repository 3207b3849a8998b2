"""A real S3-compatible server on loopback."""

import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress

import boto3

from tests.support.programs import need

CREDENTIALS = {"AWS_ACCESS_KEY_ID": "testing", "AWS_SECRET_ACCESS_KEY": "testingtesting"}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def minio_server(folder, **settings):
    """Yields its URL."""
    address = f"127.0.0.1:{free_port()}"
    variables = {
        "HOME": str(folder),
        "MINIO_ROOT_USER": CREDENTIALS["AWS_ACCESS_KEY_ID"],
        "MINIO_ROOT_PASSWORD": CREDENTIALS["AWS_SECRET_ACCESS_KEY"],
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_SCANNER_SPEED": "slowest",
        "MINIO_API_DELETE_CLEANUP_INTERVAL": "10s",  # or a benchmark's deleted gigabytes pile up
    }
    command = [need("minio"), "server", f"{folder}/data", "--address", address, "--quiet"]
    process = subprocess.Popen(command, env=variables | settings, stdout=subprocess.DEVNULL)
    try:
        _wait_until_ready(process, f"http://{address}")
        yield f"http://{address}"
    finally:
        process.kill()
        process.wait()


def minio_client(url, config=None):
    return boto3.Session(*CREDENTIALS.values(), region_name="us-east-1").client(
        "s3", endpoint_url=url, config=config
    )


def _wait_until_ready(process, url):
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), urllib.request.urlopen(f"{url}/minio/health/cluster", timeout=5):
            return
        time.sleep(0.1)
    raise RuntimeError("MinIO did not start")
