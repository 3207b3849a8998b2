"""The table of a commit's front page: all of its files, by variant.

As in `file_rows.py`, every value is escaped by hand. No file is an anchor, or `--find-links` would
take the highest version here, which is a variant's.
"""

from html import escape
from itertools import groupby

from lambda_indexer.memo import cached
from lambda_indexer.pages.captions import file_captions, hardware_caption
from lambda_indexer.rules.account.commit import Account
from lambda_indexer.rules.keys import url_path
from lambda_indexer.rules.model.placed import Placed
from lambda_indexer.text import size_caption


def commit_html(account: Account) -> str:
    yanked = {file for yank in account.yanks for file in yank.files}
    files = sorted(account.listed, key=lambda f: (_heading(f), not f.is_main, f.path))
    return "".join(
        f'<tbody><tr><th colspan="3" scope="rowgroup">{escape(name)} '
        f"<span>{escape(hardware_caption(name))}</span></th></tr>\n"
        f"{''.join(_row(file, file in yanked) for file in own)}</tbody>\n"
        for (_, name), own in groupby(files, _heading)
    )


def _heading(file: Placed) -> tuple[bool, str]:
    """Sorts the default first."""
    name = file.variant or ("every variant" if file.is_shared else "default")
    return not file.is_default or file.is_shared, name


@cached(2048)  # each upload adds one row
def _row(file: Placed, is_yanked: bool) -> str:
    platform, python = map(escape, file_captions(file.name))
    url = file.external.url if file.external else f"../{url_path(file.facts.key)}"
    badge = ' <mark class="bad">yanked</mark>' if is_yanked else ""
    return (
        f'<tr><td>{platform} <small>{python}</small></td><td class="file">'
        f'<button form="go" formaction="{escape(url)}">{escape(file.name.filename)}</button>'
        f"{badge} <samp>{escape(file.sha256 or '')}</samp></td>"
        f"<td>{'' if file.external else size_caption(file.facts.size)}</td></tr>\n"
    )
