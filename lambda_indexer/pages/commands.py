"""The lines that install a build from this index, whatever the main index offers.

uv takes a project from the first index that has it, so naming this one is enough. pip pools all
indexes and may prefer another's file of the very same version, so it is left no choice. That
also makes each line fail where the index refuses its token: pip would pass over an extra index.
"""

import shlex

from msgspec import Struct

from lambda_indexer.rules.auto.file import UV_FLAG
from lambda_indexer.rules.keys import url_path
from lambda_indexer.rules.layout import AUTO
from lambda_indexer.rules.model.placed import Placed
from lambda_indexer.rules.placement.reinstall import needs_reinstall
from lambda_indexer.rules.seals import served_key

# Stands for a base URL that the config does not give. Its brackets get it quoted, so that the
# page's script can put any address in its place.
UNKNOWN_URL = "<index-url>"


class Commands(Struct, frozen=True):
    """One line each, quoted for a POSIX shell."""

    pip: str
    uv: str


def install_commands(file: Placed, base_url: str, channel: str) -> Commands:
    """Install exactly this build, with companions from `channel`, which must list it for good."""
    name = file.name
    if name.wheel_label:
        pin = exact_pin(name.project, str(name.version))
        return auto_commands(name.project, pin, index_url(base_url, channel, file.variant))
    return exact_commands(
        name.project,
        pin=exact_pin(name.project, str(name.version)),
        wheel=f"{base_url.rstrip('/')}/{url_path(served_key(file.facts))}",
        index=index_url(base_url, channel, file.variant),
        reinstall=needs_reinstall(file),
    )


def exact_commands(project: str, *, pin: str, wheel: str, index: str, reinstall: bool) -> Commands:
    """Install one build: pip by the wheel's URL, and uv by its pin."""
    pip = ["pip", "install", wheel, "--extra-index-url", index]
    uv = ["uv", "pip", "install", pin, "--extra-index-url", index]
    if reinstall:
        pip.append("--force-reinstall")
        uv += ["--reinstall-package", project]
    return Commands(shlex.join(pip), shlex.join(uv))


def auto_commands(project: str, requirement: str, index: str) -> Commands:
    """uv picks a wheel variant for the machine. pip cannot, and is sent to the channel's root."""
    root = newest_commands_at(project, index.removesuffix(f"{AUTO}/"), requirement)
    return Commands(root.pip, f"{newest_commands_at(project, index, requirement).uv} {UV_FLAG}")


def exact_pin(project: str, version: str) -> str:
    # `==1.0` would also match `1.0+cpu`.
    return f"{project}{'==' if '+' in version else '==='}{version}"


def newest_commands(project: str, base_url: str, channel: str, variant: str | None) -> Commands:
    """Install the newest build that the channel has for the machine, on the day it is run."""
    index = index_url(base_url, channel, variant)
    is_auto = variant == AUTO
    return auto_commands(project, project, index) if is_auto else newest_commands_at(project, index)


def newest_commands_at(project: str, index: str, requirement: str | None = None) -> Commands:
    url, project, wanted = map(shlex.quote, (index, project, requirement or project))
    return Commands(
        # The second step keeps what the first installed, and adds its dependencies.
        pip=f"pip install {wanted} --pre --no-deps --force-reinstall --index-url {url}"
        f" && pip install {wanted} --extra-index-url {url}",
        uv=f"uv pip install {wanted} --reinstall-package {project} --extra-index-url {url}",
    )


def index_url(base_url: str, channel: str, variant: str | None) -> str:
    """A variant's index. A named default has its own, which stays right if the default changes."""
    folder = f"{channel}/{variant}" if variant else channel
    return f"{base_url.rstrip('/')}/{url_path(folder)}/"
