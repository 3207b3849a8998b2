"""Runs Terraform or OpenTofu on a copy of the module, with no network and no user settings."""

import io
import json
import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from tests.support.programs import ROOT, TOOLS, missing, need

INFRA = ROOT / "infra"
ACCOUNT = "123456789012"  # moto's
RELEASED = "52c8a3f4b52d05e5e1d2637c2f1708b5dcc3b9bc"  # 0.2, which users upgrade from


def copy_of_module(folder):
    local_files = shutil.ignore_patterns(".terraform*", "*.tfstate*", "*.tfvars")
    return shutil.copytree(INFRA, folder / "infra", ignore=local_files)


def copy_of_released_module(target):
    """The module of the last release, from git history."""
    done = subprocess.run(["git", "archive", f"{RELEASED}:infra"], cwd=ROOT, capture_output=True)
    if done.returncode:
        missing(f"the commit {RELEASED[:7]}", "run `git fetch --unshallow`")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(target, filter="data")


class Terraform:
    def __init__(self, folder, program=None, **environment):
        self.folder = Path(folder)
        self.program = program or need("terraform", "tofu")
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "TF_CLI_CONFIG_FILE": os.devnull,
            "TF_CLI_ARGS": "-no-color",
            "TF_INPUT": "0",
            "CHECKPOINT_DISABLE": "1",
            "AWS_EC2_METADATA_DISABLED": "true",
            **environment,
        }

    def attempt(self, *arguments):
        return subprocess.run(
            [self.program, *arguments],
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=600,
        )

    def run(self, *arguments):
        done = self.attempt(*arguments)
        assert done.returncode == 0, done.stdout[-6000:] + done.stderr
        return done.stdout

    def init(self):
        providers = TOOLS / "plugins/registry.terraform.io"
        if not providers.is_dir():
            missing("Terraform's AWS provider")
        plugins = self.folder / ".plugins"
        # The two programs look for the same provider under their own registry's name.
        for registry in ("registry.terraform.io", "registry.opentofu.org"):
            shutil.copytree(providers, plugins / registry, copy_function=os.symlink)
        self.run("init", f"-plugin-dir={plugins}")
        return self

    def set_variables(self, variables):
        (self.folder / "terraform.tfvars.json").write_text(json.dumps(variables))

    def apply(self, variables):
        """Returns the outputs, and keeps what was printed as `log`."""
        self.set_variables(variables)
        self.log = self.run("apply", "-auto-approve", "-parallelism=50")
        outputs = json.loads((self.folder / "terraform.tfstate").read_text())["outputs"]
        return {name: output["value"] for name, output in outputs.items()}


def render_edge(configs):
    """The edge function's code for these configs, by their paths."""
    with tempfile.TemporaryDirectory() as folder:
        module = copy_of_module(Path(folder)) / "modules/edge"
        return Terraform(module).apply({"indexes": configs})["code"]


def example_locals(file, names, **variables):
    """The values of locals in an example's file that needs no provider."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(INFRA / "examples" / file, folder)
        outputs = {name: {"value": f"${{local.{name}}}"} for name in names}
        (Path(folder) / "outputs.tf.json").write_text(json.dumps({"output": outputs}))
        values = Terraform(folder).apply(variables)
    return [values[name] for name in names]


def render_policies(bucket, **changes):
    """The statements of the function's, the uploader's and the distribution's policies."""
    variables = {
        "bucket_arn": f"arn:aws:s3:::{bucket}",
        "prefix": "",
        "kms_key_arn": None,
        "queue_arns": [f"arn:aws:sqs:us-east-1:{ACCOUNT}:uploads"],
        "event_bus_arn": f"arn:aws:events:us-east-1:{ACCOUNT}:event-bus/default",
        "event_source": "wheel-index",
        "log_group_arn": f"arn:aws:logs:us-east-1:{ACCOUNT}:log-group:/aws/lambda/wheel-index",
        "distribution_arn": None,
        "copies": False,
        "allow_prune": False,
        "forbid_overwrite": False,
    }
    with tempfile.TemporaryDirectory() as folder:
        module = copy_of_module(Path(folder)) / "modules/policies"
        outputs = Terraform(module).apply(variables | changes)
    return {
        "function": json.loads(outputs["function"])["Statement"],
        "uploader": json.loads(outputs["uploader"])["Statement"],
        "cloudfront": outputs["cloudfront_statements"],
    }
