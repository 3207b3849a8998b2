"""A wrong variable fails the plan, and a config that passes it is one that the function takes."""

import hashlib
import json
import re
import shutil
from typing import get_args, get_origin

import pytest

from lambda_indexer.config import config_as_data, parse_config
from lambda_indexer.errors import ConfigError
from lambda_indexer.rules.limits import MAX_KEEP
from lambda_indexer.rules.settings import Config
from lambda_indexer.schema import fields_of, unwrap
from tests.infra.terraform import INFRA, Terraform
from tests.support.programs import find, need

CERTIFICATE = "arn:aws:acm:us-east-1:123456789012:certificate/1"
WHEEL_VARIANTS = {"wheel_variants": True, "wheel_labels": ["cu13"]}
EVERY_KEY = {
    "project": "My_Project",
    "variants": ["cpu", "cu[0-9]*", "rocm?.[!a-z]"],
    "defaults": [{"variant": "cu128"}, {"variant": "npu", "since": "1!0.10.2rc1.dev11"}],
    "labels": [{"match": "gfx11*", "variant": "gfx11"}, {"match": "pr.*"}],
    "renamed_labels": True,
    "shared": ["My_Project.core"],
    "sdists": True,
    "link_hosts": ["Files.example.com", "127.0.0.1"],
    "aliases": {".": "stable", "amd": "nightly/gfx11", "lts-1.x": "1.4.post1/auto", "v": "2.0rc1"},
    "nested": ["rocm", "stable2"],
    "root_lists_variants": False,
    "copies": True,
    "private": True,
    "wheel_variants": True,
    "wheel_labels": ["cu13_0.x", "null"],
    "url": "https://example.com:8443/wheels/",
    "repository": "https://example.com/acme/app.git",
    "nightly": {
        "keep": MAX_KEEP,
        "order": "commit-time",
        "snapshots": False,
        "stale_days": 5,
        "prereleases": ["a", " RC "],
        "branches": ["main", 'a "${quoted}" näme/*'],
        "require_branch": True,
        "architectures": {"cu129": ["x86_64"], "rocm7.2": ["x86_64"], "npu": [], "*": ["aarch64"]},
    },
    "releases": {
        "branches": ["releases/*"],
        "require_branch": True,
        "architectures": {"cpu": ["x86_64"], "gfx11": [], "auto.null": []},
        "projects": ["Torch"],
        "promote": "manual",
        "since": "1.4",
    },
    "branches": {"match": ["pull/*"], "keep": MAX_KEEP},
    "retention": {"days": 36500, "branch_days": 1},
}
NOT_KNOWN_YET = """
resource "terraform_data" "outer" { input = "E1" }

module "index" {
  source      = "./index"
  bucket_name = "wheels"
  cloudfront  = { enabled = false, distribution_id = terraform_data.outer.output, pth = "/rocm" }
  config = {
    url      = "https://${terraform_data.outer.output}/rocm"
    defaults = toset([{ variant = "cpu", sinse = "1.0" }])
    releases = { since = 0.10 }
  }
}
"""


def defaults(*since):
    return {"defaults": [{"variant": "cpu", "since": each} for each in since]}


def assert_has_every_key(data, kind):
    """Terraform passes each attribute of its type, so this compares that type with the schema."""
    assert data.keys() == set(kind.__struct_encode_fields__)
    for field in fields_of(kind):
        inner = unwrap(field.type)[0]
        tables = [data[field.encode_name]]
        if get_origin(inner) is tuple:
            inner, tables = get_args(inner)[0], data[field.encode_name] or []
        for table in tables if hasattr(inner, "__struct_fields__") else ():
            assert_has_every_key(table, inner)


def variables_alone(folder, program=None):
    """They need no provider."""
    for source in INFRA.glob("variables*.tf"):
        shutil.copy(source, folder)
    shutil.copytree(INFRA / "modules", folder / "modules")
    (folder / "outputs.tf").write_text('output "config" { value = local.config }')
    terraform = Terraform(folder, program)
    terraform.run("get")
    return terraform


@pytest.fixture(scope="module")
def terraform(tmp_path_factory):
    return variables_alone(tmp_path_factory.mktemp("variables"))


def refusal(terraform, variables):
    terraform.set_variables({"bucket_name": "wheels"} | variables)
    done = terraform.attempt("plan", "-json")
    errors = (json.loads(line).get("diagnostic") for line in done.stdout.splitlines())
    return " ".join(error["detail"] for error in errors if error)


@pytest.mark.parametrize(
    "config",
    [
        {},
        EVERY_KEY,
        config_as_data(Config()),
        defaults(None, "1.0", "1.0.1", "1.0rc1", "10"),
        {"variants": []},
        {"nightly": {"architectures": {"cpu": [], "cu1": [], "rocm": [], "xpu": [], "tpu": []}}},
    ],
)
def test_the_function_reads_a_config_as_it_was_written(terraform, config):
    passed = terraform.apply({"bucket_name": "wheels", "config": config})["config"]
    assert parse_config(passed) == parse_config(config)
    assert_has_every_key(passed, Config)


@pytest.mark.parametrize("program", ["terraform", "tofu"])
def test_a_misspelt_attribute_is_named_at_any_depth(tmp_path, program):
    if program == "terraform" and not find(program):
        pytest.skip("Terraform is not installed, and `make tools` fetches only OpenTofu")
    config = {
        "copys": True,
        "Project": None,
        "aliases": {"any-name": "stable"},
        "defaults": [{"variant": "cpu"}, {"variant": "cu129", "sinse": "1.0"}],
        "labels": [{"mach": "pr.*"}],
        "nightly": {"keep": 3, "kep": 3, "architectures": {"cpu": ["x86_64"]}},
        "releases": {"copies": True},
        "branches": {"matches": ["pull/*"]},
        "retention": {"day": 30},
    }
    assert (
        "Unknown in config: Project, copys, branches.matches, defaults[1].sinse, labels[0].mach, "
        "nightly.kep, releases.copies, retention.day. "
    ) in refusal(variables_alone(tmp_path, need(program)), {"config": config})


MISSPELT = {
    "existing_bucket": ({"kms_key": "x"}, "existing_bucket: kms_key."),
    "cloudfront": ({"domain": "a.example", "certificate": "x"}, "cloudfront: certificate."),
    "oidc": ({"github": {"subject": ["repo:acme/app:*"]}}, "oidc: github.subject."),
    "function": ({"memory": 1024, "batch": None}, "function: batch, memory."),
    "alarms": ({"email": ["a@example.com"]}, "alarms: email."),
    "config": ({"nested": ["rocm"], "privat": True}, "config: privat."),
    "nested_configs": (
        {"rocm": {"privat": True, "nightly": {"project": []}}},
        "nested_configs.rocm: privat, nightly.project.",
    ),
}


@pytest.mark.parametrize("variable", MISSPELT)
@pytest.mark.parametrize("program", ["terraform", "tofu"])
def test_a_misspelt_attribute_of_any_variable_is_named(tmp_path, program, variable):
    if program == "terraform" and not find(program):
        pytest.skip("Terraform is not installed, and `make tools` fetches only OpenTofu")
    value, named = MISSPELT[variable]
    variables = {"key_prefix": "pip", "paused": True, "config": {"nested": ["rocm"]}}
    said = refusal(variables_alone(tmp_path, need(program)), variables | {variable: value})
    assert f"Unknown in {named}" in said


def test_every_variable_that_takes_an_object_is_tried_misspelt():
    source = "".join(path.read_text() for path in INFRA.glob("*.tf"))
    pattern = r'variable "(\w+)" {\n.*\n  type += (?:any|.*object\()'
    assert set(re.findall(pattern, source)) == set(MISSPELT)


def test_a_value_that_is_not_known_yet_puts_off_no_check_of_another(tmp_path):
    (tmp_path / "index").mkdir()
    variables_alone(tmp_path / "index")
    (tmp_path / "main.tf").write_text(NOT_KNOWN_YET)
    terraform = Terraform(tmp_path)
    terraform.run("get")
    said = " ".join(terraform.attempt("plan").stderr.split())
    assert "Unknown in cloudfront: pth." in said
    assert "Unknown in config: defaults[0].sinse." in said
    assert "Of the wrong type in config: releases.since." in said


@pytest.mark.parametrize(
    "variables",
    [
        {"existing_bucket": {}, "paused": True, "key_prefix": "pip"},
        {"existing_bucket": {}, "paused": True, "publish_whole_bucket": True},
        {"cloudfront": {"certificate_arn": CERTIFICATE}},
        {"function": {"memory_mb": "1024"}, "alarms": None},
    ],
)
def test_a_right_variable_plans(terraform, variables):
    assert refusal(terraform, variables) == ""


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ({"project": "two words"}, "config.project"),
        ({"project": "CPU"}, "config.project"),
        ({"variants": ["cu 129"]}, "config.variants"),
        ({"variants": [None]}, "config.variants"),
        ({"defaults": [{"variant": "cu*"}]}, "config.defaults"),
        (defaults("soon"), "config.defaults"),
        (defaults(None, None), "config.defaults"),
        (defaults("1.2rc1", "1.2.0rc1"), "config.defaults"),
        ({"labels": [{"match": "rocm 7"}]}, "config.labels"),
        ({"labels": [{"match": "rocm*", "variant": "rocm*"}]}, "config.labels"),
        ({"labels": [{"match": "rocm*", "variant": ""}]}, "config.labels"),
        ({"project": "npu", "labels": [{"match": "a*", "variant": "npu"}]}, "config.project"),
        ({"shared": ["two words"]}, "config.shared"),
        ({"project": "my-app", "shared": ["My_App"]}, "config.shared"),
        ({"link_hosts": ["https://example.com"]}, "config.link_hosts"),
        ({"link_hosts": ["*.example.com"]}, "config.link_hosts"),
        *(
            ({"aliases": {name: "stable"}}, "config.aliases")
            for name in ("nightly", "branch", "index.html", "1.0", "v2", "a" * 40, "a/b", "_state")
        ),
        *(
            ({"aliases": {"latest": target}}, "config.aliases")
            for target in ("", "latest", "1.0.dev1", "1.0+cpu", "stable/cuda", "stable/cpu/vllm")
        ),
        ({"aliases": {"rocm": "stable"}, "nested": ["rocm"]}, "config.nested"),
        ({"nested": ["stable"]}, "config.nested"),
        ({"nested": ["."]}, "config.nested"),
        ({"nested": ["rocm*"]}, "config.nested"),
        ({"nightly": {"order": "newest"}}, "config.nightly.order"),
        ({"nightly": {"order": ""}}, "config.nightly.order"),
        ({"url": "wheels.example.com"}, "config.url"),
        ({"repository": "https://example.com/<b>"}, "config.repository"),
        ({"nightly": {"keep": 0}}, "config.nightly.keep"),
        ({"nightly": {"keep": 1.5}}, "config.nightly.keep"),
        ({"nightly": {"keep": MAX_KEEP + 1}}, "config.nightly.keep"),
        ({"defaults": [{"since": "1.0"}]}, "config.defaults"),
        ({"labels": [{"variant": "cpu"}]}, "config.labels"),
        ({"nigthly": {"keep": 3}}, "nigthly"),
        ({"private": "yes"}, "private"),
        ({"branches": ["main"]}, "branches"),
        ({"branches": {"match": [" "]}}, "config.branches.match"),
        ({"branches": {"keep": 0}}, "config.branches.keep"),
        ({"branches": {"keep": MAX_KEEP + 1}}, "config.branches.keep"),
        ({"retention": {"days": 0}}, "config.retention.days"),
        ({"retention": {"days": 1.5}}, "config.retention.days"),
        ({"retention": {"branch_days": 36501}}, "config.retention.branch_days"),
        ({"wheel_labels": ["cu-13"]}, "config.wheel_labels"),
        ({"wheel_variants": "yes"}, "wheel_variants"),
        ({"wheel_variants": True}, "needs config.wheel_labels"),
        (WHEEL_VARIANTS | {"variants": ["a*"]}, "named auto"),
        (WHEEL_VARIANTS | {"aliases": {"gpu": "stable/auto.cu13"}}, "config.aliases"),
        ({"nightly": {"prereleases": ["dev"]}}, "config.nightly.prereleases"),
        ({"releases": {"since": 0.10}}, "releases.since"),
        ({"releases": {"promote": "later"}}, "config.releases.promote"),
        ({"releases": {"since": "soon"}}, "config.releases.since"),
        ({"releases": {"projects": ["two words"]}}, "config.releases.projects"),
        ({"releases": {"architectures": {"cuda": ["x86_64"]}}}, "config.releases.architectures"),
        ({"releases": {"branches": [" "]}}, "config.releases.branches"),
        ({"nightly": {"architectures": {"cpu": ["x86-64"]}}}, "config.nightly.architectures"),
        ({"nightly": {"architectures": {"cuda": ["x86_64"]}}}, "config.nightly.architectures"),
    ],
)
def test_both_refuse_a_wrong_config(terraform, config, named):
    assert named in refusal(terraform, {"config": config})
    with pytest.raises(ConfigError):
        parse_config(config)


@pytest.mark.parametrize(
    ("variables", "named"),
    [
        ({"name": "Wheel Index"}, "name takes"),
        ({"bucket_name": "s3://wheels"}, "bucket_name"),
        ({"key_prefix": "/pip"}, "key_prefix"),
        ({"key_prefix": "pip/*"}, "key_prefix"),
        ({"key_prefix": "pip/../x"}, "key_prefix"),
        ({"key_prefix": "${aws:username}"}, "key_prefix"),
        ({"key_prefix": "$(date)"}, "key_prefix"),
        ({"existing_bucket": {}}, "set paused"),
        ({"existing_bucket": {"kms_key_arn": "alias/x"}, "paused": True}, "kms_key_arn"),
        ({"existing_bucket": {}, "paused": True}, "publish_whole_bucket = true"),
        (
            {"existing_bucket": {}, "paused": True, "cloudfront": {"enabled": False}},
            "publish_whole_bucket = true",
        ),
        ({"noncurrent_version_days": 0}, "noncurrent_version_days"),
        ({"cloudfront": {"domain": "a.example"}}, "needs cloudfront.certificate_arn"),
        ({"cloudfront": {"domain": "https://a.b", "certificate_arn": CERTIFICATE}}, "host name"),
        ({"cloudfront": {"certificate_arn": CERTIFICATE.replace("us", "eu")}}, "us-east-1"),
        ({"cloudfront": {"price_class": "cheap"}}, "price_class"),
        ({"cloudfront": {"web_acl_arn": "acl"}}, "web_acl_arn"),
        ({"cloudfront": {"distribution_id": "E1"}}, "distribution_id"),
        ({"cloudfront": {"enabled": False, "distribution_id": "*"}}, "distribution_id"),
        ({"cloudfront": {"enabled": False, "domain": "a.example"}}, "no effect"),
        ({"cloudfront": {"path": "/rocm"}}, "cloudfront.path"),
        (
            {"cloudfront": {"enabled": False, "distribution_id": "E1", "path": "/*"}},
            "such as /rocm",
        ),
        ({"nested_configs": {"rocm": {}}}, "config.nested"),
        (
            {"config": {"nested": ["rocm"]}, "nested_configs": {"rocm": {"wheel_variants": True}}},
            "needs nested_configs.rocm.wheel_labels",
        ),
        ({"oidc": {"gitlab": {"subjects": ["x"]}}}, "oidc takes"),
        ({"oidc": {"github": {"subjects": []}}}, "oidc takes"),
        ({"oidc": {"github": {"subjects": ["repo:*/app:*"]}}}, "oidc.github"),
        ({"oidc": {"github": {"subjects": ["repo:acme*/app@*:*"]}}}, "oidc.github"),
        ({"oidc": {"github": {"subjects": ["repo:acme@*:*"]}}}, "oidc.github"),
        ({"oidc": {"github": {"subjects": ["repo:acme/app:${aws:userid}"]}}}, "oidc.github"),
        ({"oidc": {"buildkite": {"subjects": ["organization:acme*"]}}}, "oidc.buildkite"),
        ({"function": {"memory_mb": 128}}, "memory_mb"),
        ({"function": {"batch_size": 0}}, "batch_size"),
        ({"function": {"work_concurrency": 1}}, "work_concurrency"),
        ({"function": {"log_retention_days": 31}}, "log_retention_days"),
        ({"sweep_schedule": "rate(2 hour)"}, "sweep_schedule"),
        ({"alarms": {"emails": ["a@example.com, b@example.com"]}}, "alarms.emails"),
        ({"alarms": {"nightly_lag_hours": 0}}, "nightly_lag_hours"),
        ({"alarms": {"download_gb_per_day": -1}}, "download_gb_per_day"),
        (
            {"config": {"variants": [hashlib.sha256(bytes(n)).hexdigest() for n in range(99)]}},
            "4 KB",
        ),
    ],
)
def test_a_wrong_variable_is_named(terraform, variables, named):
    assert named in refusal(terraform, variables)
