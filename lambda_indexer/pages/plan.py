"""Which pages a channel has, and which files each one links to."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace
from packaging.version import Version

from lambda_indexer.pages.auto import auto_links, variants_files
from lambda_indexer.pages.captions import machines_caption
from lambda_indexer.pages.link import Link, VariantsFile
from lambda_indexer.rules.account.alerts import Alert
from lambda_indexer.rules.account.commit import Account
from lambda_indexer.rules.auto.together import (
    awaiting_labels,
    beside_variants,
    is_plain_default,
    under_auto,
    without_waiting,
)
from lambda_indexer.rules.channels.highlights import Highlight, of_files
from lambda_indexer.rules.channels.kind import Channel
from lambda_indexer.rules.channels.summaries import Outline, Summary, VariantLink
from lambda_indexer.rules.keys import url_path
from lambda_indexer.rules.layout import AUTO
from lambda_indexer.rules.model.decisions import Decisions
from lambda_indexer.rules.model.placed import Placed
from lambda_indexer.rules.placement.covers import covers, fits_of
from lambda_indexer.rules.placement.followers import under_variants


class ProjectPage(Struct, frozen=True):
    channel: Channel
    variant: str | None  # None at the channel's root
    project: str
    links: tuple[Link, ...]  # newest first
    variants: tuple[VariantLink, ...]  # the variants that have this project
    variants_files: tuple[VariantsFile, ...] = ()
    alerts: tuple[Alert, ...] = ()
    home: str | None = None  # under an alias, what stands for the channel and variant

    @property
    def folder(self) -> str:
        return f"{_home(self)}/{self.project}/".removeprefix("/")

    @property
    def safe_links(self) -> tuple[Link, ...]:
        """The links, less root variants that pip could take because no default wheel fits."""
        pin_only = [x for x in self.links if self.variant is None and not x.file.is_default]
        if not pin_only:
            return self.links
        defaults: dict[Version, list[Placed]] = defaultdict(list)
        for link in (x for x in self.links if x.file.is_default and x.yanked is None):
            defaults[link.file.name.public].append(link.file)
        fits = {version: fits_of(files) for version, files in defaults.items()}

        def is_covered(file: Placed) -> bool:
            wide = fits.get(file.name.public)
            return bool(wide and file.name.runs_on and covers(wide, fits_of([file])))

        return tuple(x for x in self.links if x.file.is_default or is_covered(x.file))

    @property
    def offered_variant(self) -> str | None:
        """The variant that installers get here: "" if it has no name, None if all is yanked."""
        return next((link.file.variant or "" for link in self.links if link.yanked is None), None)

    @property
    def lost(self) -> str | None:
        """The machines that a yank has left with no wheel here, in words."""
        own = [link for link in self.links if self.variant or link.file.is_default]
        if not (yanked := [link.file for link in own if link.yanked is not None]):
            return None
        offered = fits_of(link.file for link in own if link.yanked is None)
        fits = (fit for fit in fits_of(yanked) if not covers(offered, frozenset([fit])))
        return machines_caption(fit.runs_on for fit in fits) or None


class FolderPage(Struct, frozen=True):
    channel: Channel
    variant: str | None  # None at the channel's root
    projects: Mapping[str, str | None]  # -> its page's `offered_variant`
    lost: Mapping[str, str]  # project -> its page's `lost`
    alerts: tuple[Alert, ...]
    # The rest is for the root alone.
    variants: tuple[VariantLink, ...] = ()
    others: tuple["FolderPage", ...] = ()  # the variants' pages
    notices: tuple[str, ...] = ()  # sentences for the reader, such as which branch it follows
    builds: tuple[Highlight, ...] = ()
    account: Account | None = None  # a commit's
    home: str | None = None  # under an alias, what stands for the channel and variant

    @property
    def folder(self) -> str:
        return f"{_home(self)}/"


Page: TypeAlias = ProjectPage | FolderPage


def plan_projects(
    channel: Channel, files: Iterable[Placed], decisions: Decisions, alerts: Sequence[Alert] = ()
) -> list[ProjectPage]:
    """The pages that link to these files: one for each project at the root and per variant."""
    by_project: dict[str, list[Link]] = defaultdict(list)
    files, config = list(files), channel.config
    if not config.wheel_labels:  # with labels, `beside_variants` adds defaults to auto/ instead
        files += [under_auto(file) for file in files if is_plain_default(file, config)]
    for file in sorted(files, key=_age, reverse=True):
        by_project[file.name.project].append(Link(file, decisions.yank_reason(file)))
    ordered = (links for _, links in sorted(by_project.items()))
    return [page for links in ordered for page in _pages(channel, links, alerts)]


def plan_commit(channel: Channel, account: Account, decisions: Decisions) -> list[Page]:
    """The pages of a commit's own channel, which lists all files that wait for nothing."""
    config, alerts = channel.config, account.alerts
    waiting = awaiting_labels((file for file in account.placed if file.is_main), config)
    files = [file for file in account.placed if file not in waiting]
    choices = [file for file in files if file.is_main and file.name.wheel_label]
    extra = [each for file in files for each in under_variants(file, files)]
    plain = (file for file in files if choices and not file.is_shared)
    extra += (each for file in plain for each in beside_variants(file, choices, config))
    projects = plan_projects(channel, without_waiting([*files, *extra], config), decisions, alerts)
    is_dated = account.pinned is not None or (account.kept_until and not account.bids_for_release)
    notices = (*account.differences, *([account.keeping] if is_dated else []))
    summary = Summary(outlines_of(projects), builds_on(projects), notices, alerts=(*alerts,))
    return [*projects, *plan_folders(channel, [summary], account)]


def outlines_of(pages: Iterable[ProjectPage]) -> tuple[Outline, ...]:
    outlines: dict[str, Outline] = {}
    for page in pages:
        outline = outlines.setdefault(page.project, Outline(page.project, page.variants, {}))
        outline.pages[page.variant or ""] = page.offered_variant
        if page.offered_variant is not None and (lost := page.lost):
            outline.lost[page.variant or ""] = lost
    return tuple(outlines.values())


def builds_on(pages: Iterable[ProjectPage]) -> tuple[Highlight, ...]:
    """The builds of the main wheels on these pages, each under the variant that lists it."""
    files = (
        file
        for page in pages
        for file in (link.file for link in page.links if link.file.is_main)
        if file.variant == page.variant
        # A plain wheel there gives an installer no choice.
        if file.name.wheel_label
        or not (page.variant == AUTO and page.channel.config.wheel_variants)
    )
    return tuple(of_files(files))


def plan_folders(
    channel: Channel, summaries: Sequence[Summary], account: Account | None = None
) -> list[FolderPage]:
    """The pages of the channel's root and of each variant, which list projects."""
    outlines = sorted((o for each in summaries for o in each.outlines), key=lambda o: o.project)
    alerts = [alert for each in summaries for alert in each.alerts]

    def folder(variant: str | None) -> FolderPage:
        name = variant or ""
        projects = {each.project: each.pages[name] for each in outlines if name in each.pages}
        lost = {each.project: each.lost[name] for each in outlines if name in each.lost}
        own = tuple(alert for alert in alerts if alert.concerns(variant))
        return FolderPage(channel, variant, projects, lost, own)

    has_unlisted = bool(account and (account.held or account.waiting))
    if not (outlines or has_unlisted or any(alert.kind == "held" for alert in alerts)):
        return []
    mains_first = sorted(outlines, key=lambda outline: not channel.config.is_main(outline.project))
    variants = _variant_links([link for outline in mains_first for link in outline.variants])
    pages = [folder(each.name) for each in variants]
    root = replace(
        folder(None),
        variants=variants,
        others=tuple(pages),
        notices=tuple(notice for each in summaries for notice in each.notices),
        builds=tuple(b for each in summaries for b in each.highlights if channel.names_builds),
        account=account,
    )
    return [*pages, root]


def _home(page: Page) -> str:
    own = "/".join(filter(None, (page.channel.name, page.variant)))
    return own if page.home is None else page.home


def _age(file: Placed) -> tuple[object, ...]:
    facts = file.facts
    return (file.name.public, facts.time, file.commit, facts.uploaded, file.identity)


def _pages(channel: Channel, links: list[Link], alerts: Sequence[Alert]) -> list[ProjectPage]:
    files = [link.file for link in links if link.file.is_readable]
    variants = _variant_links([VariantLink(file.variant or "", file.is_default) for file in files])
    has_auto = channel.config.wheel_variants  # without it, a plain variant may have that name
    at_root = [link for link in links if link.file.variant != AUTO] if has_auto else links
    by_variant: dict[str | None, list[Link]] = {None: _root_links(channel, at_root)}
    for variant in variants:
        own = _one_per_name(channel, [link for link in links if link.file.variant == variant.name])
        by_variant[variant.name] = auto_links(channel, own) if variant.name == AUTO else own
    # Unreadable files are dropped only now, so that no other file could take their names.
    project = links[0].file.name.project
    return [
        ProjectPage(
            channel,
            name,
            project,
            shown,
            variants,
            variants_files(shown if name == AUTO else ()),
            tuple(alert for alert in alerts if alert.concerns(name, project)),
        )
        for name, listed in by_variant.items()
        if (shown := tuple(link for link in listed if link.file.is_readable))
    ]


def _variant_links(found: Sequence[VariantLink]) -> tuple[VariantLink, ...]:
    """One link for each named variant. If several are flagged as default, the first wins."""
    default = next((each.name for each in found if each.default), None)
    names = sorted({each.name for each in found} - {""})
    return tuple(VariantLink(name, name == default) for name in names)


def _root_links(channel: Channel, links: list[Link]) -> list[Link]:
    """The default's files, and labelled variants as yanked: only an exact pin installs those."""
    if not any(link.file.is_default or link.file.is_main for link in links):
        return []  # uv would look for this companion here alone, and not in the main index
    if channel.config.is_folder(links[0].file.name.project):
        return []  # that folder is the variant's
    has_variants = channel.config.root_lists_variants
    pinnable = {x for x in links if has_variants and x.file.is_labelled and x.file.is_pinnable}
    shown = _one_per_name(channel, [x for x in links if x.file.is_default or x in pinnable])
    # Among yanked files pip prefers the highest version, which is a variant's.
    defaults = (link for link in shown if link.file.is_default and link.file.name.runs_on)
    withdrawn = {x.file.name.public for x in defaults if x.yanked or not x.file.is_readable}
    return [
        link if link.file.is_default else _as_variant(channel, link)
        for link in shown
        if link.file.is_default or link.file.name.public not in withdrawn
    ]


def _as_variant(channel: Channel, link: Link) -> Link:
    variant = link.file.variant
    url = f"{channel.config.url or ''}/{url_path(channel.name)}/{variant}/"
    return Link(link.file, link.yanked or f"the {variant} build, not the default; see {url}")


def _one_per_name(channel: Channel, links: list[Link]) -> list[Link]:
    preferred = links
    if channel.keeps_first_upload:
        preferred = sorted(links, key=lambda link: link.file.seniority)
    chosen: dict[str, Link] = {}
    for link in sorted(preferred, key=lambda link: link.yanked is not None):
        chosen.setdefault(link.file.name.filename, link)
    return [link for link in links if chosen[link.file.name.filename] is link]
