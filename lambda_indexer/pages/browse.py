"""The HTML of a channel's pages, which people and installers both read.

Some readers take every `<a href>` for a file or a project. So the other links are buttons of a
form, which work without JavaScript, and `page.js` turns them into anchors.
"""

from collections.abc import Iterable
from typing import NamedTuple

from markupsafe import Markup

from lambda_indexer.pages.captions import hardware_caption, time_caption
from lambda_indexer.pages.commands import UNKNOWN_URL, Commands, newest_commands
from lambda_indexer.pages.commit_rows import commit_html
from lambda_indexer.pages.document import HTML, Document, html_document
from lambda_indexer.pages.file_rows import is_pin_only
from lambda_indexer.pages.plan import FolderPage, Page, ProjectPage
from lambda_indexer.pages.site import site_values
from lambda_indexer.rules.keys import commit_of
from lambda_indexer.rules.layout import FEED

_MOST_COMMANDS = 6


class _Install(NamedTuple):
    commands: Commands
    lost: str | None  # the machines on which a yank makes them fail
    variant: str | None = None  # if that is not the page's own


def folder_html(page: FolderPage) -> Document:
    account = page.account
    # A root with no default on offer shows its variants' commands.
    installs = _installs(page, page) or [i for each in page.others for i in _installs(page, each)]
    return html_document(
        "folder.html",
        **_frame(page),
        installs=installs[:_MOST_COMMANDS],
        projects=page.projects,
        # A commit's page says how long it is kept beside its files.
        notices=account.differences if account else page.notices,
        builds=() if account else page.builds,
        account=account,
        time=account and account.time and time_caption(account.time),
        files=Markup(commit_html(account) if account else ""),
    )


def project_html(page: ProjectPage, api_version: str, builds: Iterable[bytes]) -> Document:
    """A project's page around the `build_html` of each of its commits."""
    commands = _commands(page, page.project, page.offered_variant)
    frame = html_document(
        "project.html",
        **_frame(page),
        installs=[_Install(commands, page.lost)] if commands else [],
        variant=page.variant,
        project=page.project,
        has_pinned_variants=not page.variant and any(map(is_pin_only, page.links)),
        api_version=api_version,
        count=len(page.links),
    )
    before, end, after = frame.body.partition(b"</table>")
    return Document(b"".join((before, *builds, end, after)), HTML)


def _frame(page: Page) -> dict[str, object]:
    """What the top of every page shows."""
    channel, config = page.channel, page.channel.config
    folders = page.folder.split("/")[:-1]
    if page.home is None:  # a channel is one crumb, though its name may have a slash
        *parents, here = [channel.short_name, *folders[channel.name.count("/") + 1 :]]
    else:
        *parents, here = folders
    return {
        **site_values(config, "../" * len(folders)),
        "crumbs": [(name, "../" * (len(parents) - depth)) for depth, name in enumerate(parents)],
        "here": here,
        "title": " / ".join([*parents, here]),
        "summary": channel.summary.format(name=channel.name),
        "hardware": hardware_caption(page.variant or ""),
        "variants": [(v.name, hardware_caption(v.name), v.default) for v in page.variants],
        "channel": channel.name,
        "is_commit": commit_of(channel.name) is not None,
        "alerts": page.alerts,
        "feed": f"{channel.name}/{FEED}" if channel.has_feed else None,
    }


def _installs(page: FolderPage, folder: FolderPage) -> list[_Install]:
    """The commands for a folder's main project, if it has one on offer, to show on this page."""
    config = page.channel.config
    mains = [name for name in folder.projects if config.is_main(name)]
    project = config.project if config.project in mains else mains[0] if len(mains) == 1 else None
    if project is None or not (commands := _commands(page, project, folder.projects[project])):
        return []
    return [
        _Install(commands, folder.lost.get(project), None if folder is page else folder.variant)
    ]


def _commands(page: Page, project: str, variant: str | None) -> Commands | None:
    """Commands to install the offered variant. They name no version, so they stay the same."""
    base = page.channel.config.url or UNKNOWN_URL
    return None if variant is None else newest_commands(project, base, page.channel.name, variant)
