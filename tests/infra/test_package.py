"""The zip that `make package` builds."""

import json
import os
import platform
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest
from packaging.requirements import Requirement

from lambda_indexer.tools.local.aws import local_client
from lambda_indexer.tools.local.server import serve
from tests.infra.stand_ins import create_distribution
from tests.support.aws.endpoint import Endpoint
from tests.support.builds import dev, wheel_for
from tests.support.programs import ROOT, TOOLS, missing

PYTHON = TOOLS / "awslambdaric/bin/python"
THIS_MACHINE = "x86_64" if platform.machine() == "x86_64" else "arm64"


def build(root, output, *arguments, **options):
    if not PYTHON.exists():
        missing("awslambdaric")
    command = [PYTHON, root / "scripts/package.py", "--output", output, *arguments]
    subprocess.run(command, check=True, **options)
    return output


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A copy, so that an edit during the run changes nothing."""
    root = tmp_path_factory.mktemp("checkout")
    for folder in ("lambda_indexer", "scripts", "uploader"):
        shutil.copytree(ROOT / folder, root / folder)
    (root / ".venv").symlink_to(sys.prefix)
    return root


@pytest.fixture(scope="module")
def package(checkout):
    return build(checkout, checkout / "default.zip")


@pytest.fixture(scope="module")
def unpacked(checkout, package):
    if THIS_MACHINE != "arm64":
        package = build(checkout, checkout / "native.zip", "--architecture", THIS_MACHINE)
    shutil.unpack_archive(package, checkout / "task")
    return checkout / "task"


def test_another_checkout_at_another_time_gives_the_same_bytes(checkout, package, tmp_path):
    root = shutil.copytree(checkout, tmp_path / "other", symlinks=True, copy_function=shutil.copy)
    environment = os.environ | {"TZ": "Asia/Tokyo", "PYTHONHASHSEED": "7", "PYTHONOPTIMIZE": "1"}
    again = build(root, tmp_path / "again.zip", env=environment, umask=0o077, cwd=tmp_path)
    assert again.read_bytes() == package.read_bytes()


def test_it_holds_the_function_and_nothing_of_the_tools(package):
    names = zipfile.ZipFile(package).namelist()
    unwanted = ("lambda_indexer/tools", "moto", "quickjs", "uploader", "werkzeug")
    assert "lambda_indexer/handler.py" in names
    assert [name for name in names if name.startswith(unwanted)] == []
    assert sum(name.endswith(".py") for name in names) == sum(n.endswith(".pyc") for n in names)


def test_it_is_for_the_runtime_that_the_module_names(package):
    module = (ROOT / "infra/function.tf").read_text()
    assert '"python3.13"' in module
    assert '["arm64"]' in module
    native = [name for name in zipfile.ZipFile(package).namelist() if name.endswith(".so")]
    assert {name.partition(".")[2] for name in native} == {"cpython-313-aarch64-linux-gnu.so"}


def test_the_pins_meet_the_projects_requirements():
    lines = (ROOT / "scripts/lambda-requirements.txt").read_text().splitlines()
    pins = dict(line.split()[0].split("==") for line in lines if "==" in line)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for requirement in map(Requirement, project["dependencies"]):
        assert pins[requirement.name] in requirement.specifier, "run `make pins`"


def run_python(folder, code):
    environment = os.environ | {"WHEEL_INDEX_BUCKET": "unused"}
    return subprocess.check_output([PYTHON, "-B", "-c", code], cwd=folder, env=environment)


@pytest.mark.parametrize(
    ("operation", "conditions"),
    [
        ("PutObject", {"IfMatch", "IfNoneMatch"}),
        ("CopyObject", {"IfMatch", "IfNoneMatch", "CopySourceIfMatch"}),
        ("DeleteObject", {"IfMatch"}),
    ],
)
def test_its_boto3_knows_the_conditions(unpacked, operation, conditions):
    model = f"boto3.client('s3').meta.service_model.operation_model('{operation}')"
    output = run_python(unpacked, f"import boto3; print(*{model}.input_shape.members)")
    assert conditions <= set(output.decode().split())


def test_it_runs_alone_under_awslambdaric(unpacked, start_stack):
    with serve(Endpoint()) as endpoint:
        distribution = create_distribution(endpoint)
    live = start_stack(
        runtime=[str(PYTHON), "-B", "-m", "awslambdaric", "lambda_indexer.handler.handler"],
        environment={"PYTHONPATH": str(unpacked), "WHEEL_INDEX_DISTRIBUTION_ID": distribution},
    )
    stack, key, reply = live.stack, dev(1), live.scratch() / "reply.json"

    def invoke(payload):
        command = ["aws", "lambda", "invoke", "--function-name", "wheel-index"]
        done = live.run(*command, "--payload", json.dumps(payload), reply)
        assert json.loads(done.stdout) == {"StatusCode": 200}, stack.log.read_text()
        return json.loads(reply.read_text())

    # With no notifications, only the invocation can be what lists the wheel.
    stack.s3.put_bucket_notification_configuration(
        Bucket=stack.bucket, NotificationConfiguration={}
    )
    detail = {"bucket": {"name": stack.bucket}, "object": {"key": live.put(key)}}
    event = {"source": "aws.s3", "detail-type": "Object Created", "detail": detail}
    assert invoke(event) == {"commits": [key[:40]]}
    assert live.install("pip", "--pre vllm --extra-index-url BASE/nightly", "x86_64") == key

    # These need the models of CloudFront and SQS, which the trimming must have spared.
    live.put(key, wheel_for(key, {"rebuilt": b"other bytes"}))
    invoke(event)
    invalidations = local_client("cloudfront", stack.endpoint).list_invalidations(
        DistributionId=distribution
    )
    assert invalidations["InvalidationList"]["Quantity"] == 1
    invoke({"action": "reindex"})
    stack.wait_until_idle()
    assert invoke({"action": "status"})["reindex"]["state"] == "finished"
