"""Says, before any byte is sent, where each wheel will be listed or why it would be held."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lambda_indexer.config import load_config
from lambda_indexer.rules.branches.names import branch_channel
from lambda_indexer.rules.channels.rolling.step_back import is_untagged
from lambda_indexer.rules.layout import AUTO
from lambda_indexer.rules.model.facts import CommitFacts
from lambda_indexer.rules.model.placed import Placed
from lambda_indexer.rules.placement.classify import classify
from lambda_indexer.rules.settings import Config
from lambda_indexer.text import size_caption
from lambda_indexer.tools.client import git
from lambda_indexer.tools.client.http import Site
from lambda_indexer.tools.terminal import complain, say, warn
from uploader.build import Provenance
from uploader.errors import Exit, UsageError
from uploader.files import NO_COMMIT, WheelFile
from uploader.forecast import Forecast, forecast
from uploader.options import Options
from uploader.published import read_config
from uploader.rivals import listed_rivals
from uploader.sealed import sealed_otherwise
from uploader.strays import advice_to_list, strays


@dataclass(frozen=True)
class Rules:
    """The config to check by, and where it came from."""

    config: Config
    source: str
    is_guess: bool = False


def find_rules(options: Options) -> Rules:
    if options.config:
        return Rules(load_config(options.config), str(options.config))
    if not options.site:
        return Rules(Config(), "the default, as neither --url nor --config is given", True)
    if config := read_config(options.site, warn, retry=True):
        return Rules(config, f"published at {options.site.url}/")
    return Rules(Config(), f"the default, as {options.site.url}/ publishes none yet", True)


def check(
    files: Sequence[WheelFile], build: Provenance, rules: Rules, options: Options, site: Site | None
) -> Exit:
    """Print the forecast for each file, and return HELD if the index would hold any."""
    facts, config = [file.facts for file in files], rules.config
    verdicts = classify(CommitFacts(tuple(facts)), config)
    refuse_project_as_variant(verdicts.placed, options.variant, "--variant")
    # With --config, a check promises to need no network.
    site = site if options.location or not options.config else None
    rivals = listed_rivals(site, verdicts.placed, config) if site else {}
    results = forecast(facts, config, rivals)
    _describe_build(build, rules)
    for file in files:
        for result in (each for each in results if each.file.facts == file.facts):
            _describe_wheel(result, build, config)
        for warning in file.warnings:
            warn(f"{file.facts.filename}: {warning}")
    for warning in sealed_otherwise(site, results, config) if site else ():
        warn(warning)
    for warning in strays(site, results, config):
        warn(warning)
    if any(f.is_main and is_untagged(f.name.public) for f in verdicts.placed) and git.is_shallow():
        warn(
            "The version has no tag in it, and this is a shallow clone, so it may sort below every "
            "other build. Fetch the whole history and the tags before building (fetch-depth: 0)."
        )
    held = verdicts.held
    for each in held:
        may_differ = rules.is_guess and not each.facts.problem
        hint = " (By the default config. If the index has another, give --config.)"
        subject = each.path if each.external else each.facts.filename
        complain(f"{subject} would be held: {each.reason}{hint * may_differ}")
    if held and options.location:
        say("Nothing was uploaded.")
    return Exit.HELD if held else Exit.OK


def refuse_project_as_variant(files: Iterable[Placed], folder: str | None, source: str) -> None:
    """The rules would take such a folder for the project's, and the wheel for the default."""
    if any(file.name.project == folder and not file.stated_variant for file in files):
        raise UsageError(f"{source} {folder} names the project, not a variant.")


def _describe_build(build: Provenance, rules: Rules) -> None:
    say(f"Commit: {build.commit} (from {build.source})" if build.commit else "Commit: unknown")
    say(f"Branch: {build.branch}")
    say(f"Time:   {build.commit_time or 'unknown, so the upload time stands in'}")
    say(f"Config: {rules.source}")
    for warning in build.warnings:
        warn(warning)
    say()


def _describe_wheel(result: Forecast, build: Provenance, config: Config) -> None:
    wheel = result.file.name
    size = "a link" if result.file.external else size_caption(result.file.facts.size)
    say(f"{wheel.filename} ({size})")
    say(f"  variant: {_variant(result.file)}")
    folders = [folder.replace(build.commit or NO_COMMIT, "<commit>") for folder in result.folders]
    later = f"{AUTO}/, once its version has {result.awaits}"
    say(f"  goes to: {later if result.awaits else '  '.join(folders)}")
    own = branch_channel(build.branch, config)
    if not set(result.permanent_channels) - {own}:
        say(f"  {result.why}")
    if not (result.permanent_channels or result.awaits):
        is_companion = not (result.file.external or config.is_main(wheel.project))
        advice = f" {advice_to_list(wheel.project, config)}" if is_companion else ""
        say(f"  So this upload puts it in no channel but its commit's.{advice}")
    say()
    # A monorepo's trunk builds every project, also one whose released version has not changed.
    is_trunk = config.has_siblings and not config.nightly.refusal(build.branch)
    if result.defeat and not (is_trunk and not result.file.is_development):
        # Pages give no branches or commit times, so a step back in the version is out of sight.
        may_outdate = result.file.is_development and not is_untagged(wheel.public)
        unless = ", unless its commit is over an hour later on the same branch"
        unless *= may_outdate and bool(build.commit_time)
        warn(f"{wheel.filename} will not be what installers get ({result.defeat}){unless}.")
    if build.is_unmerged and (others := [c for c in result.permanent_channels if c != own]):
        warn(
            f"{wheel.filename} is built from unmerged code, yet the config lets the branch "
            f"{build.branch!r} into {' and '.join(others)}. Narrow its `branches`."
        )


def _variant(file: Placed) -> str:
    if label := file.name.wheel_label:
        return f"{file.variant} (the label {label})"
    if not file.is_default:
        return str(file.variant)
    return f"{file.variant} (the default)" if file.variant else "the default"
