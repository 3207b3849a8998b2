"""Terraform's own checks, on the real provider's schema, and two linters."""

import json
import re
import subprocess
from itertools import permutations

import pytest

from lambda_indexer.indexing.index import Metric
from lambda_indexer.rules.files.kinds import SUFFIXES
from tests.infra.terraform import INFRA, Terraform, copy_of_module
from tests.support.programs import ROOT, need

SOURCES = {path: path.read_text() for path in INFRA.rglob("*.tf") if ".terraform" not in path.parts}
REQUIRED = re.compile(r'variable "(\w+)" {[^}]*= string\n}')
SKIP = re.compile(r"#checkov:skip=(\w+):?(.*)")


@pytest.fixture
def module(tmp_path):
    return copy_of_module(tmp_path)


def lint(module, program, *arguments):
    environment = Terraform(module, program).environment | {
        "TFLINT_DISABLE_VERSION_CHECK": "1",
        "CKV_SKIP_PACKAGE_UPDATE_CHECK": "true",
    }
    return subprocess.run(
        [program, *arguments], cwd=module, env=environment, capture_output=True, text=True
    )


def required_variables(example):
    return [name for path in example.glob("*.tf") for name in REQUIRED.findall(path.read_text())]


def test_it_is_formatted(module):
    Terraform(module).run("fmt", "-check", "-diff", "-recursive")


def test_it_validates_and_passes_its_own_tests(module):
    """On OpenTofu, since the plans and applies of other tests take Terraform where there is one."""
    terraform = Terraform(module, need("tofu", "terraform")).init()
    assert json.loads(terraform.run("validate", "-json"))["diagnostics"] == []
    assert re.search(r"[1-9]\d* passed, 0 failed", terraform.run("test"))


def test_the_examples_validate(module):
    # Called from one root, since each start of the provider takes seconds.
    calls = {
        path.name: {"source": f"./infra/examples/{path.name}"}
        | dict.fromkeys(required_variables(path), "example")
        for path in (module / "examples").iterdir()
    }
    (module.parent / "main.tf.json").write_text(json.dumps({"module": calls}))
    terraform = Terraform(module.parent).init()
    assert json.loads(terraform.run("validate", "-json"))["diagnostics"] == []


def test_tflint_finds_nothing(module):
    done = lint(
        module, need("tflint"), "--recursive", "--enable-rule=terraform_documented_variables"
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_checkov_finds_only_what_is_excused_with_a_reason(module):
    excuses = [each for text in SOURCES.values() for each in SKIP.findall(text)]
    assert [check for check, reason in excuses if len(reason.split()) < 5] == []
    arguments = ("--directory=.", "--framework=terraform", "--skip-download", "--output=json")
    report = json.loads(lint(module, need("checkov"), *arguments).stdout)
    failed = [(each["check_id"], each["resource"]) for each in report["results"]["failed_checks"]]
    assert failed == []
    assert report["summary"]["parsing_errors"] == 0
    assert report["summary"]["passed"] > 0


def test_the_dashboard_shows_every_metric_that_the_function_sends():
    assert [m for m in Metric if f'"{m}"' not in SOURCES[INFRA / "dashboard.tf"]] == []


def test_the_docs_name_every_variable_and_output():
    page = (ROOT / "docs/deploy.md").read_text()
    public = "".join(text for path, text in SOURCES.items() if path.parent == INFRA)
    names = re.findall(r'^(?:variable|output) "(\w+)"', public, re.MULTILINE)
    assert [name for name in names if not re.search(rf"`{name}[`.]", page)] == []


def test_only_the_checked_config_is_read():
    """`var.config` is as it was written, and lacks each attribute that was left out."""
    outer = {path.name: text for path, text in SOURCES.items() if path.parent == INFRA}
    assert [name for name in outer if "var.config" in outer[name]] == ["variables-config.tf"]


def test_the_module_knows_every_kind_of_file():
    """Both event filters are made from this list, as infra/tests checks."""
    [line] = re.findall(r"^  suffixes *= compact.*", SOURCES[INFRA / "main.tf"], re.MULTILINE)
    assert tuple(re.findall(r'"([./][\w.]+)"', line)) == SUFFIXES


def test_no_two_event_filters_overlap():
    assert [(a, b) for a, b in permutations(SUFFIXES, 2) if a.endswith(b)] == []
