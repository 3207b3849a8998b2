"""The Worker on workerd, with an R2 bucket that also has an S3 endpoint."""

import json
import subprocess
import sys
import tomllib
from contextlib import contextmanager
from pathlib import Path

from tests.support.minio import CREDENTIALS, free_port
from tests.support.processes import running
from tests.support.programs import ROOT, TOOLS, missing, need


@contextmanager
def miniflare(folder, **variables):
    """Builds and runs it as wrangler.toml says. Yields its URL, and that of the S3 endpoint."""
    if not (TOOLS / "miniflare/node_modules").is_dir():
        missing("miniflare")
    toml, port = tomllib.loads((ROOT / "infra/worker/wrangler.toml").read_text()), free_port()
    environment = {"HOME": str(folder), "PATH": str(Path(sys.executable).parent)}
    subprocess.run(toml["build"]["command"], shell=True, cwd=folder, env=environment, check=True)
    settings = {
        "port": port,
        **dict(zip(("accessKeyId", "secretAccessKey"), CREDENTIALS.values(), strict=True)),
        "scriptPath": toml["main"],
        "compatibilityDate": toml["compatibility_date"],
        "compatibilityFlags": toml["compatibility_flags"],
        "bindings": toml["vars"] | variables,
    }
    script = Path(__file__).with_suffix(".js")
    command = [need("node"), script, TOOLS / "miniflare", json.dumps(settings)]
    with running(command, cwd=folder, env=environment, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        yield f"http://127.0.0.1:{port}", f"http://127.0.0.1:{port}/cdn-cgi/local/r2/s3"
