"""Decides each file's variant and whether it is the default, or why it is held."""

from collections.abc import Iterator

from msgspec import Struct
from packaging.utils import canonicalize_name
from packaging.version import Version

from lambda_indexer.memo import cached
from lambda_indexer.rules.auto.together import with_disagreements_held
from lambda_indexer.rules.files.kind import ExternalFile, UnusableError
from lambda_indexer.rules.files.kinds import is_built, kind_of, why_ignored
from lambda_indexer.rules.keys import FileKey, parse_key
from lambda_indexer.rules.layout import AUTO
from lambda_indexer.rules.limits import MAX_VARIANTS_PER_COMMIT
from lambda_indexer.rules.links.allowed import external_name
from lambda_indexer.rules.model.facts import (
    CommitFacts,
    FileFacts,
    per_commit,
    valid_name,
)
from lambda_indexer.rules.model.names import FileName, parse_version
from lambda_indexer.rules.model.placed import Held, Placed
from lambda_indexer.rules.placement.labels import (
    is_development,
    main_name,
    mapped_label,
    split_version,
)
from lambda_indexer.rules.settings import VARIANT_NAME, Config, normalise_variant


class Verdicts(Struct, frozen=True):
    placed: tuple[Placed, ...]
    held: tuple[Held, ...]
    once_read: tuple[Placed, ...]  # the placed, and those that would be if they could still be read


@per_commit
def classify(commit: CommitFacts, config: Config) -> Verdicts:
    """Judge one commit's files together, since a companion follows the main wheel."""
    judge, others = _Judge(config, commit), []
    verdicts: list[Placed | Held] = []
    for file in commit.files:
        if main_name(file.key, config):
            verdicts += judge.file(file)
        else:
            others.append(file)
    versions = [verdict.name.public for verdict in verdicts if isinstance(verdict, Placed)]
    judge.newest = (
        parse_version(commit.main_version) if commit.main_version else max(versions, default=None)
    )
    verdicts += (verdict for file in others for verdict in judge.file(file))
    verdicts = _within_variant_limit(with_disagreements_held(verdicts))
    once_read = tuple(verdict for verdict in verdicts if isinstance(verdict, Placed))
    held = [each for each in verdicts if isinstance(each, Held) and not each.facts.problem]
    held += [Held(file, _why_unread(file, config)) for file in commit.files if file.problem]
    held.sort(key=lambda each: each.facts.key)
    return Verdicts(tuple(file for file in once_read if file.is_readable), tuple(held), once_read)


def _why_unread(file: FileFacts, config: Config) -> str:
    """Why a broken file is held. The config's reason wins: mending the file would not help."""
    return (is_built(file.key) and why_ignored(file.key, config)) or file.problem or ""


def _within_variant_limit(verdicts: list[Placed | Held]) -> list[Placed | Held]:
    """Hold the files of the variants that came last, if there are too many."""
    placed = [each for each in verdicts if isinstance(each, Placed) and not each.is_default]
    placed.sort(key=lambda file: (file.facts.uploaded, file.facts.key))
    late = set(list(dict.fromkeys(file.variant for file in placed))[MAX_VARIANTS_PER_COMMIT:])
    why = (
        f"its commit is past the limit of {MAX_VARIANTS_PER_COMMIT} variants besides the default. "
        "Use `labels` to give several labels one variant."
    )
    return [
        Held(each.facts, why, each.external)
        if isinstance(each, Placed) and each.variant in late
        else each
        for each in verdicts
    ]


class _Judge:
    def __init__(self, config: Config, commit: CommitFacts) -> None:
        self.config, self.commit = config, commit
        self.newest: Version | None = None  # of the main files, once those are judged

    def file(self, facts: FileFacts) -> Iterator[Placed | Held]:
        if not facts.was_read:
            return
        for external in (None,) if kind_of(facts.key).parse_name else facts.links:
            try:
                name = (
                    external_name(external, facts, self.commit, self.config) if external else None
                )
                yield _place(facts, external, name, self.config, self.newest)
            except UnusableError as error:
                yield Held(facts, str(error), external)


@cached(32768)
def _place(
    facts: FileFacts,
    external: ExternalFile | None,
    remote: FileName | None,
    config: Config,
    newest: Version | None,
) -> Placed:
    """Place a file, or raise UnusableError. `newest` is its commit's highest main version."""
    key = parse_key(facts.key)
    if key is None:
        raise UnusableError("it is not under a commit.")
    if reason := why_ignored(facts.key, config):
        raise UnusableError(reason)
    name = remote or valid_name(facts.filename)
    if facts.is_renamed and not config.renamed_labels:
        raise UnusableError(
            "its label is only in its file name, not in its METADATA, so pip refuses it. Set "
            "the version when building, or set `renamed_labels = true` to list it for uv."
        )
    is_own = config.is_main(name.project) and not external
    unlabelled, spelt_label = split_version(name.spelt_version, key.commit, config)
    folder = _folder(key, name, config)
    label = mapped_label(spelt_label, folder, config)
    default = config.default_variant(name.public if is_own else newest)
    if is_own:
        _check_label(label, spelt_label, folder, default, config)
    elif label != folder and (folder or external or not config.is_variant(label or "")):
        label = None
    if config.is_folder(name.project) and not (folder or name.wheel_label):
        raise UnusableError(
            f"the project {name.project!r} is named like a variant, so their pages would "
            "collide. Upload it to a variant's folder."
        )
    if name.wheel_label:  # the installer chooses, whatever its version or folder says
        label, folder = None, AUTO
    is_shared = name.project in config.shared and not (label or name.wheel_label)
    stated = None if is_shared else folder or label
    kinds = {is_development(name, key.commit, branch, config) for branch in facts.branches}
    return Placed(
        facts=facts,
        name=name,
        commit=key.commit,
        path=f"{key.path}#{name.filename}" if external else key.path,
        variant=None if is_shared else stated or default,
        stated_variant=stated,
        is_labelled=label is not None,
        is_default=stated in (None, default),
        is_main=is_own and is_built(facts.key),
        is_development=True in kinds,
        may_be_released=is_own and False in kinds,
        is_shared=is_shared,
        version_without_label=unlabelled,
        external=external,
    )


def _folder(key: FileKey, name: FileName, config: Config) -> str | None:
    """The variant that the key's folders name."""
    folders = [normalise_variant(each).removesuffix(".wheels") for each in key.folders]
    if name.wheel_label and folders[:1] == [AUTO]:
        del folders[0]
    is_variants = len(folders) == 1 and config.is_variant(folders[0])
    if folders and not is_variants and canonicalize_name(key.folders[-1]) == name.project:
        folders.pop()
    if len(folders) > 1:
        raise UnusableError(
            f"its folders {'/'.join(folders)!r} do not fit <commit>/[<variant>/][<project>/]. "
            "Move it."
        )
    if folders == [AUTO] and config.wheel_variants:
        raise UnusableError(f"only wheel variants go into {AUTO}/, and it has no label. Move it.")
    if folders and not config.is_variant(folders[0]):
        advice = _to_add(folders[0], config) if VARIANT_NAME.fullmatch(folders[0]) else "Move it."
        raise UnusableError(f"its folder {folders[0]!r} is not a known variant. {advice}")
    return folders[0] if folders else None


def _check_label(
    label: str | None, spelt: str | None, folder: str | None, default: str | None, config: Config
) -> None:
    """Refuse a main file's label that is unknown, or disagrees with its folder."""
    if label is None or label == folder:
        return
    rule = f'{{ match = "{spelt}", variant = "{folder}" }}'
    if folder is None:
        if not config.is_variant(label):
            raise UnusableError(
                f"its label {label!r} is not a known variant. {_to_add(label, config)} If the "
                f'label means nothing, add `{{ match = "{label}" }}` to `labels` instead.'
            )
    elif folder == default or not _extends(folder, label):
        raise UnusableError(
            f"its folder says the variant is {folder!r}, but its version says {label!r}. Move "
            f"it to the right folder, or put `{rule}` first in `labels` and reindex."
        )


def _to_add(variant: str, config: Config) -> str:
    names = ", ".join(f'"{each}"' for each in (*config.variants, variant))
    return f"To list it, set `variants = [{names}]` and reindex."


def _extends(folder: str, label: str) -> bool:
    """Whether the label starts with the folder's name, without adding digits to its number."""
    joint = label[len(folder) - 1 : len(folder) + 1]
    return label.startswith(folder) and not joint.isdigit()
