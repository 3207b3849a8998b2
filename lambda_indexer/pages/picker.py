"""What the landing page's picker offers, and the commands that it fills in."""

from collections.abc import Iterable, Sequence

from msgspec.structs import asdict

from lambda_indexer.pages.captions import SYSTEMS, hardware_caption
from lambda_indexer.pages.commands import (
    auto_commands,
    exact_commands,
)
from lambda_indexer.rules.channels.highlights import Highlight
from lambda_indexer.rules.channels.summaries import Outline
from lambda_indexer.rules.layout import AUTO
from lambda_indexer.rules.settings import Config

# `picker.js` fills in the words in capitals.
_WORDS = {"pin": "PIN", "wheel": "WHEEL", "index": "INDEX"}
_COMMANDS = {
    "exact": asdict(exact_commands("PROJECT", **_WORDS, reinstall=False)),
    "reinstall": asdict(exact_commands("PROJECT", **_WORDS, reinstall=True)),
    AUTO: asdict(auto_commands("PROJECT", "PIN", "INDEX")),
}


def picker_data(
    releases: Sequence[Highlight],
    nightly: Sequence[Highlight],
    outlines: Sequence[Outline],
    config: Config,
) -> dict[str, object]:
    """Where to look. The builds themselves are read when picked, as the page may be left open."""
    shelves = _shelves(nightly, outlines, config)
    return {
        "url": config.url,
        "projects": config.projects,
        "commands": _COMMANDS,
        "systems": SYSTEMS,
        "hardware": {name: hardware_caption(name) for name in _variants(releases, shelves)},
        "auto": AUTO if config.wheel_variants else None,
        "commits": list(dict.fromkeys(each.commit for each in (*releases, *nightly))),
        "release": [
            {"project": each.project, "version": each.version, "isYanked": not each.offers}
            for each in releases
        ],
        "nightly": [{"project": p, "variant": v, "isDefault": d} for (p, v), d in shelves.items()],
    }


def default_variants(newest_first: Sequence[Highlight]) -> dict[str, str]:
    """Each project's default, by its newest build: an older one may have had another."""
    return {
        each.project: offer.variant
        for each in reversed(newest_first)
        for offer in each.offers
        if offer.is_default
    }


def _shelves(
    nightly: Sequence[Highlight], outlines: Sequence[Outline], config: Config
) -> dict[tuple[str, str], bool]:
    """Each project and variant of nightly, also a yanked one -> whether it is the default."""
    defaults = default_variants(nightly)
    shelves = {
        (each.project, link.name): defaults.get(each.project, link.default and link.name)
        == link.name
        for each in outlines
        for link in each.variants
        # Without a leading wheel variant, an installer has no choice there.
        if config.is_main(each.project) and not (config.wheel_variants and link.name == AUTO)
    }
    leading = ((each.project, offer.variant) for each in nightly for offer in each.offers)
    return shelves | {(p, variant): defaults.get(p) == variant for p, variant in leading}


def _variants(releases: Sequence[Highlight], shelves: Iterable[tuple[str, str]]) -> list[str]:
    released = (offer.variant for each in releases for offer in each.offers)
    return sorted({*released, *(variant for _, variant in shelves), AUTO})
