"""What `wheel-index local` prints once it runs: its address, and lines to paste."""

import shlex
import sys
from pathlib import Path

from lambda_indexer.tools.local.aws import DUMMY_CREDENTIALS
from lambda_indexer.tools.local.invoke import NAME
from lambda_indexer.tools.local.stack import BUCKET, TOKEN_STORE, Stack

_BANNER = """
The index is at {url}/ and its log at {log}

Paste this into another terminal, to point the commands at it:

  export PATH={programs}:"$PATH"
  export {keys}
  export AWS_ENDPOINT_URL={endpoint} WHEEL_INDEX_URL={url}
  export WHEEL_INDEX_BUCKET={bucket} WHEEL_INDEX_FUNCTION={function}
{private}
Then, in your project's git checkout, upload what you built, and see where it is listed:

  wheel-upload dist/* --wait
  wheel-index status --commit "$(git rev-parse HEAD)"

Or upload with the AWS CLI alone:

  aws s3 cp dist/ "s3://{bucket}/$(git rev-parse HEAD)/" --recursive \\
    --metadata "branch=$(git rev-parse --abbrev-ref HEAD),commit-time=$(git log -1 --format=%ct)"

twine and `uv publish` can upload to {url}/_upload/COMMIT/, with the password {token}

Ctrl-C stops the index, and forgets all that it holds."""

_PRIVATE = """
The index is private, so make a token too. Give it to pip and uv in ~/.netrc, or as here:

  export WHEEL_INDEX_TOKEN_STORE={store}
  export WHEEL_INDEX_URL="http://me:$(wheel-index token add "shell-$$")@{host}"
"""


def banner(stack: Stack, *, is_private: bool) -> str:
    private = _PRIVATE.format(store=TOKEN_STORE, host=stack.url.removeprefix("http://"))
    return _BANNER.format(
        url=stack.url,
        log=stack.log,
        token=stack.upload_token,
        programs=shlex.quote(str(Path(sys.executable).parent)),
        keys=" ".join(f"{name}={value}" for name, value in DUMMY_CREDENTIALS.items()),
        endpoint=stack.endpoint,
        bucket=BUCKET,
        function=NAME,
        private=private if is_private else "",
    )
