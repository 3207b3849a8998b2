"""Seeded configs, right and wrong, for the module and the function to judge."""

import random
from contextlib import suppress
from dataclasses import dataclass

from lambda_indexer.config import config_as_data, parse_config
from lambda_indexer.errors import ConfigError
from lambda_indexer.rules.limits import MAX_KEEP

SEED, COUNT = 0, 600


@dataclass(frozen=True)
class Values:
    right: list  # each alone. Two of them may conflict
    wrong: list
    respelt: tuple = ()  # the function reads these, and the module may ask for the normal form


PROJECT = Values(
    ["vllm", "My_App", "my-app", "CPU", "npu", "auto", "cu1.x"], ["a b", "-a", "", 7], (" a ",)
)
VARIANT = Values(["cpu", "npu", "auto", "rocm7.2"], ["cu*", "", "a..b", 7], ("CPU", "rocm7_2"))
GLOB = Values(
    ["cpu", "npu", "vllm", "auto", "auto.cu13", "auto.*", "a*", "n?u", "[!a-m]*", "*", "a..b"],
    ["cu 1", "[a", "[]", ""],
    ("Cpu", "rocm-7"),
)
VERSION = Values(
    ["1", "1.0", "1.00", "01", "0!1", "1!1", "10", "0", "1.0.1", "1.dev", "1.0.dev0", "1rc0"],
    ["soon", "", "1..0", 0.10, 1],
    ("v1", "1.0+cpu", "1.0-RC0"),
)
BRANCH = Values(["main", "*", "näme/*", " a "], ["", " ", "\u00a0", "\x1c", 1, None])
FOLDER = Values(
    ["gpu", "rocm", "lts-1.x", "v"],
    ["stable", "v2", "1.0", "a" * 40, "a/b", "index.json", "_state", ""],
    ("GPU", "/gpu/"),
)
TARGET = Values(
    ["stable", "1.0rc1", "nightly/cpu", "stable/npu", "stable/auto", "stable/auto.cu13", "1/vllm"],
    ["latest", "1.0.dev1", "1.0+cpu", "stable/cpu/vllm", "stable/cu*", "", 1.10],
    ("Stable/", "v1.0"),
)
URL = Values(
    ["https://a.example", "http://[::1]:80/a/", "https://a.example/b.git", "https://a.example/"],
    ["a.example", "https://me:x@a.example", "https://a.example/?b", "https://", ""],
    ("https://a.example//",),
)
BOOL = Values([True, False], ["true", "yes", 1])
KEEP = Values([1, MAX_KEEP], [0, MAX_KEEP + 1, 1.5, "3"])
DAYS = Values([1, 36500], [0, 36501, 1.5, "3"])
GATE = {
    "branches": [BRANCH],
    "require_branch": BOOL,
    "architectures": (GLOB, [Values(["x86_64"], ["x86-64", "", 64], ("X86_64",))]),
    "projects": [PROJECT],
}
# A dict is a table, a list is a list, and a pair is a map's keys and values.
SHAPE = {
    "project": Values(
        [*PROJECT.right, ["vllm"], ["vllm", "My_App"], ["my-app", "My_App"], ["vllm", "CPU"]],
        [*PROJECT.wrong, [], ["vllm", "a b"], ["vllm", 7], [["vllm"]], [""], {"a": "b"}],
        PROJECT.respelt,
    ),
    "variants": [GLOB],
    "defaults": [{"variant": VARIANT, "since": VERSION}],
    "labels": [{"match": GLOB, "variant": VARIANT}],
    "renamed_labels": BOOL,
    "shared": [PROJECT],
    "sdists": BOOL,
    "link_hosts": [Values(["A.example", "127.0.0.1"], ["*.example", "a:80", "", 1])],
    "aliases": (Values([*FOLDER.right, "."], FOLDER.wrong, FOLDER.respelt), TARGET),
    "nested": [Values(FOLDER.right, [*FOLDER.wrong, "."], FOLDER.respelt)],
    "root_lists_variants": BOOL,
    "copies": BOOL,
    "private": BOOL,
    "wheel_variants": BOOL,
    "wheel_labels": [Values(["cu13", "null"], ["cu-13", "", 13], ("CU13",))],
    "url": URL,
    "repository": Values(URL.right, [*URL.wrong, "https://a/.git", "https://.git"], URL.respelt),
    "nightly": GATE
    | {
        "keep": KEEP,
        "order": Values(["version", "commit-time"], ["newest", ""], ("Version",)),
        "snapshots": BOOL,
        "stale_days": Values([1, 36500], [0, 36501, 1.5, "3"]),
        "prereleases": [Values(["a", "b", "rc", " RC "], ["dev", "alpha", "", None])],
    },
    "releases": GATE
    | {"promote": Values(["auto", "manual"], ["later", ""], ("Auto",)), "since": VERSION},
    "branches": {"match": [BRANCH], "keep": KEEP},
    "retention": {"days": DAYS, "branch_days": DAYS},
}
# The keys between which `Config.conflicts` looks.
ENTANGLED = ["project", "variants", "defaults", "labels", "shared", "aliases", "nested", "nightly"]


class Draws(random.Random):
    def config(self):
        """A few keys with right values, which may conflict."""
        config = {key: self.value(SHAPE[key]) for key in self.sample(ENTANGLED, self.randint(1, 4))}
        if self.random() < 0.4:
            config |= {"wheel_variants": True, "wheel_labels": self.choice([[], *[["cu13"]] * 5])}
        key = self.choice(list(SHAPE))
        return config | {key: self.value(SHAPE[key])}

    def value(self, shape):
        match shape:
            case Values():
                return self.choice(shape.right)
            case dict():
                return {key: self.value(shape[key]) for key in shape if self.random() < 0.85}
            case list():
                return [self.value(shape[0]) for _ in range(self.randrange(3))]
        return {self.value(shape[0]): self.value(shape[1]) for _ in range(self.randrange(2))}


def one_at_a_time(shape, kind):
    """Each value of that kind, in each place that the shape has for it."""
    match shape:
        case Values():
            return list(getattr(shape, kind))
        case dict():
            needed = dict.fromkeys(list(shape)[:1], "cpu") if "variant" in shape else {}
            places = ((key, each) for key in shape for each in one_at_a_time(shape[key], kind))
            misspelt = [needed | {"misspelt": None}] if kind == "wrong" else []
            return [needed | {key: each} for key, each in places] + misspelt
        case list():
            return [[each] for each in one_at_a_time(shape[0], kind)]
    keys, values = shape
    a_value = one_at_a_time(values, "right")[0]
    return [{key: a_value} for key in getattr(keys, kind)] + [
        {keys.right[0]: each} for each in one_at_a_time(values, kind)
    ]


def read(config):
    with suppress(ConfigError):
        return parse_config(config)
    return None


DRAWS = Draws(SEED)
DRAWN = [DRAWS.config() for _ in range(COUNT)]
PAIRS = [
    {"defaults": [{"variant": "cpu", "since": since} for since in (one, other)]}
    for n, one in enumerate(VERSION.right)
    for other in VERSION.right[:n]
]
ONE_ALIAS_TWICE = {"aliases": {"gpu": "stable", "GPU": "nightly"}}
SHADOWING = [{"aliases": {"rocm": "stable"}, "nested": ["rocm"], "variants": ["cpu"]}]
PLAIN = DRAWN + PAIRS + SHADOWING + one_at_a_time(SHAPE, "right") + one_at_a_time(SHAPE, "wrong")
RESPELT = [*one_at_a_time(SHAPE, "respelt"), ONE_ALIAS_TWICE]
NORMALISED = [config_as_data(config) for config in map(read, RESPELT) if config]
