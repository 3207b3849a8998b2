"""The links of a project's page under `auto/`, and the variants files that they need."""

import hashlib
from collections.abc import Sequence

from packaging.version import Version

from lambda_indexer.memo import cached
from lambda_indexer.pages.link import Link, VariantsFile
from lambda_indexer.rules.auto.file import as_bytes, variants_filename
from lambda_indexer.rules.auto.together import by_version, describe, stand_ins
from lambda_indexer.rules.channels.kind import Channel
from lambda_indexer.rules.keys import variants_key
from lambda_indexer.rules.model.placed import Placed


def auto_links(channel: Channel, links: Sequence[Link]) -> list[Link]:
    """These links, newest first, less those that would mislead an installer."""
    unfit: set[Placed] = set()
    highest: dict[Version, Version] = {}
    for files in by_version(link.file for link in links if link.file.is_readable):
        # Several commits can build one full version, and each was judged on its own.
        if channel.keeps_first_upload:
            files.sort(key=lambda file: file.seniority)
        unfit.update(_described(tuple(files))[1])
        name = files[0].name
        highest[name.public] = max(name.version, highest.get(name.public, name.version))

    def hides_variants(file: Placed) -> bool:
        return file.name.version > highest.get(file.name.public, file.name.version)

    withdrawn = (link.file for link in links if link.yanked or not link.file.is_readable)
    replacing = stand_ins((link.file for link in links), withdrawn, channel.config)
    return [
        Link(link.file, link.yanked or replacing.get(link.file))
        for link in links
        if link.file not in unfit and not hides_variants(link.file)
    ]


def variants_files(links: Sequence[Link]) -> tuple[VariantsFile, ...]:
    described = (_described(tuple(files))[0] for files in by_version(x.file for x in links))
    return tuple(filter(None, described))


@cached(4096)
def _described(files: tuple[Placed, ...]) -> tuple[VariantsFile | None, frozenset[Placed]]:
    """The variants file of one version's wheels, and the wheels that disagree with it.

    The file is stored under a commit that the page links to, so no prune deletes it early.
    """
    description, left_out = describe(files)
    if description is None:
        return None, frozenset()
    body, uploaded = as_bytes(description), min(file.facts.uploaded for file in files)
    sha256 = hashlib.sha256(body).hexdigest()
    key = variants_key(files[0].commit, sha256, variants_filename(files[0].name))
    return VariantsFile(key, body, sha256, uploaded), frozenset(left_out)
