"""SeaweedFS with its S3 server, on loopback."""

import json
import subprocess
from contextlib import contextmanager

from tests.support.minio import CREDENTIALS, free_port, minio_client
from tests.support.programs import need
from tests.support.served import eventually

_PORTS = ("master.port", "volume.port", "filer.port", "s3.port")


@contextmanager
def seaweedfs_server(folder):
    """Yields its URL. It takes the keys that MinIO takes."""
    ports = {f"{name}{kind}": free_port() for name in _PORTS for kind in ("", ".grpc")}
    keys = dict(zip(("accessKey", "secretKey"), CREDENTIALS.values(), strict=True))
    identity = {"name": "tests", "credentials": [keys], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    command = [
        need("weed"), "server", "-s3", f"-dir={folder}", f"-s3.config={folder}/s3.json",
        "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.port.iceberg=0", "-master.telemetry=false",
        "-master.volumeSizeLimitMB=64", "-volume.max=100",
        *(f"-{name}={port}" for name, port in ports.items()),
    ]  # fmt: skip
    url = f"http://127.0.0.1:{ports['s3.port']}"
    with (folder / "weed.log").open("wb") as log:
        process = subprocess.Popen(
            command, env={"HOME": str(folder)}, cwd=folder, stdout=log, stderr=log
        )
    try:
        eventually(minio_client(url).list_buckets)
        yield url
    finally:
        process.kill()
        process.wait()
