"""What must hold at every write, and what must hold once the queue is drained."""

import hashlib
import json
import re
from collections import defaultdict
from copy import copy
from urllib.parse import unquote, urljoin

from msgspec.structs import replace
from packaging.version import Version

from lambda_indexer.config import parse_config
from lambda_indexer.storage.state.decisions import DECISIONS_FILE
from tests.simulation.model.truth import Rules
from tests.support.memory import MemoryStore
from tests.support.world import from_nothing

UPLOADED = re.compile(r"[0-9a-f]{40}/.*(\.whl|\.tar\.gz|links\.txt)")
PAGE = re.compile(r"(?!_state).*(index\.html|index\.json|metadata\.json)")
VARIANTS = "-variants.json"
DECISIONS = "_state/decisions.json"
VERSION = r"[0-9.]+((a|rc)[0-9]+)?"
_SHARED_PAGE = re.compile(rf"(nightly|stable|{VERSION})/.*index\.html")
_ANCHOR = re.compile(r'<a href="([^"#]+)#sha256=([^>]*)>')
_KEY = re.compile(r"[0-9a-f]{40}/(.*links\.txt|.*)")
SEALED = re.compile(r"_sealed/([0-9a-f]{40})/[0-9a-f]{64}/")
_BOTH = ("index.html", "index.json")
_NO_DECISIONS = {
    "yanked": {}, "excluded_commits": {}, "excluded_versions": {}, "releases": {}, "retired": [],
    "pruning": {}, "prunes": {}, "history": [],
}  # fmt: skip


def key_of(url):
    return _KEY.search(SEALED.sub(r"\1/", unquote(url)))[0]


def links_of(key, body):
    """{key of the wheel: whether it is marked as yanked}"""
    if key.endswith(".html"):
        found = [(url, "data-yanked" in rest) for url, rest in _ANCHOR.findall(body.decode())]
    elif key.endswith("metadata.json"):
        found = [(file["path"], False) for file in json.loads(body)]
    else:
        found = [(file["url"], bool(file["yanked"])) for file in json.loads(body).get("files", ())]
    return {key_of(url): is_yanked for url, is_yanked in found if not url.endswith(VARIANTS)}


def decisions_in(store):
    blob = store.get(DECISIONS)
    return json.loads(blob.body)["data"] if blob else _NO_DECISIONS


def check_page_write(store, key, config, truths, is_pruned):
    rules = Rules(config)
    folders = rules.behind_alias(key).removeprefix("branch/").split("/")[1:-1]
    for file, is_yanked in links_of(key, store.objects[key].body).items():
        truth = truths[file]
        if truth.kind == "wheel" and f"{file}.metadata" not in store.objects:
            assert is_pruned(f"{file}.metadata"), f"{key} links to {file} with no .metadata"
        if len(folders) == 1 and not is_yanked:
            assert _may_be_default(truth, rules), f"{key} offers {file} as the default"
        if len(folders) == 2 and rules.is_own(truth) and not rules.is_shared(truth):
            variant = rules.stated_variant(truth) or rules.default_at(truth.public)
            is_plain = folders[0] == "auto" and _may_be_default(truth, rules)
            assert variant == folders[0] or is_plain, f"{key} lists {file}, of another variant"
        assert not truth.wheel_label or folders[0] == "auto", f"{key} lists {file}, a variant"
    if key.endswith("index.json") and folders[:1] == ["auto"]:
        check_variants_files(store, key, truths, is_pruned)


def check_variants_files(store, key, truths, is_pruned=lambda key: False):
    """Each is there before its link, with the hash, and the labels, that the page gives."""
    files = json.loads(store.objects[key].body).get("files", ())
    names = ((file["filename"].split("-"), file) for file in files)
    linked = {(n[0], Version(n[1])): file for n, file in names if n[2:] == [VARIANTS[1:]]}
    labels = defaultdict(set)
    for truth in (truths[key_of(file["url"])] for file in files if file not in linked.values()):
        if truth.wheel_label:
            labels[truth.project, Version(truth.version)].add(truth.wheel_label)
    assert linked.keys() == labels.keys(), f"{key} links to {[*linked]}, and needs {[*labels]}"
    for name, file in linked.items():
        found = store.get(key_of(file["url"]))
        assert found or is_pruned(key_of(file["url"])), f"{key} links to {name} too early"
        if found:
            assert hashlib.sha256(found.body).hexdigest() == file["hashes"]["sha256"]
            assert json.loads(found.body)["variants"].keys() == labels[name]


def check_copy_write(key, truth, config):
    rules = Rules(config)
    assert rules.label(truth) or _may_be_default(truth, rules), f"{key} is a copy of a variant"


def shared_links(store):
    """The files that a page of nightly or of a release links to."""
    pages = filter(_SHARED_PAGE.fullmatch, store.objects)
    return {key for page in pages for key in links_of(page, store.objects[page].body)}


def check_unneeded(store, key, config, linked_until_hidden):
    """No shared page links to a file that retention deletes, or has lost it only by that prune."""
    assert key not in shared_links(store), f"{key} is deleted, and a page links to it"
    if key in linked_until_hidden:
        spared = MemoryStore(copy(store.clock))
        spared.objects = dict(store.objects)
        before = DECISIONS_FILE.read(spared)
        hidden = {c: time for c, time in before.value.hidden_commits.items() if c != key[:40]}
        DECISIONS_FILE.save(spared, before, replace(before.value, hidden_commits=hidden))
        needed = shared_links(from_nothing(spared, parse_config(config)).store)
        assert key not in needed, f"{key} is deleted, and a channel needs it"


def check_catalogue(pages, model):
    key, builds = "builds/index.json", []
    while key:
        page = json.loads(pages[key])
        builds += page["builds"]
        key = page["next"] and urljoin(key, page["next"])
    order = [(build["time"], build["commit"]) for build in builds]
    assert order == sorted(set(order), reverse=True), f"the catalogue is out of order: {order}"
    found = {build["commit"]: build["variants"] for build in builds if build["projects"]}
    assert found == model.catalogue(), f"the catalogue disagrees with the model: {found}"


def check_model(store, model, is_due=lambda folder: True):
    """Each project page that is due links to what the model says. Returns their folders."""
    expected = {folder: both for folder, both in model.pages().items() if is_due(folder)}
    folders = (
        k.removesuffix("metadata.json") for k in store.objects if k.endswith("/metadata.json")
    )
    found = {
        folder: {name: links_of(name, store.objects[folder + name].body) for name in _BOTH}
        for folder in filter(is_due, folders)
    }
    wrong = {
        f: (found.get(f), expected.get(f))
        for f in sorted({*found, *expected})
        if found.get(f) != expected.get(f)
    }
    assert not wrong, f"the pages (first) disagree with the model (second): {wrong}"
    return list(found)


def check_settled(store, model):
    """Returns the copies, and the pages that no installer reads, that are not as they should be."""
    objects = store.objects.items()
    pages = {k: each.body for k, each in objects if PAGE.fullmatch(k) or k.endswith("/feed.xml")}
    fresh = from_nothing(store, parse_config(model.config))
    rebuilt = fresh.pages()
    differing = sorted(key for key in {*pages, *rebuilt} if pages.get(key) != rebuilt.get(key))
    orphans = {key for key in pages.keys() - rebuilt.keys() if key.startswith("builds/")}
    months = {f"{key[:14]}/index.json" for key in orphans}
    orphans.update({"branch/index.html"}.intersection(differing))
    assert set(differing) <= orphans | months, (
        f"these pages differ from a fresh reindex: {differing}"
    )
    check_catalogue(pages, model)

    folders = check_model(store, model)
    for folder in (folder for folder in folders if "/auto/" in folder):
        check_variants_files(
            store, f"{folder}index.json", {f.key: f for f in (*model.files, *model.sealed.files)}
        )
    for wheel in filter(lambda file: file.is_readable and file.kind == "wheel", model.files):
        key = f"{wheel.key}.metadata"
        assert store.get(key).body == fresh.read(key), f"{key} is not its wheel's METADATA"

    copies = model.copies()
    for key, source in copies.items():
        assert key in store.objects, f"the copy {key} is missing"
        assert store.get(key).body == source.body, f"{key} is not a copy of {source.key}"
    wheels = {key for key in store.objects if key.endswith(".whl") and not SEALED.match(key)}
    wheels = {key for key in wheels if not UPLOADED.fullmatch(key)}
    return wheels - copies.keys() | orphans


def _may_be_default(truth, rules):
    if rules.is_own(truth):
        return rules.stated_variant(truth) in (None, rules.default_at(truth.public))
    # A companion's default depends on which main wheels the writer had seen.
    return rules.stated_variant(truth) in (None, *(e["variant"] for e in rules.config["defaults"]))
