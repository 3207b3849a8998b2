"""The `wheel-upload` command: check, send, wait."""

import io
import os
import sys
from collections.abc import Sequence

from lambda_indexer.errors import WheelIndexError
from lambda_indexer.tools.client.http import Site
from lambda_indexer.tools.terminal import complain, drop_output, say
from uploader.attestations import read_attestations, send_attestations
from uploader.build import find_build
from uploader.check import check, find_rules
from uploader.errors import Exit, UploadError, UsageError
from uploader.files import find_files, read_files, without_unlisted_sdists
from uploader.folders import beside_their_mains
from uploader.install import print_branch_urls, print_install_lines
from uploader.options import Options, parse_options
from uploader.wait import default_timeout, wait


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run(parse_options(argv, os.environ))
    except WheelIndexError as error:
        complain(str(error))
        return error.code if isinstance(error, UploadError) else Exit.FAILED
    except KeyboardInterrupt:
        complain("Interrupted. Run it again to go on.")
        # A plain exit would wait for the transfers' threads. S3 drops a put that is cut short,
        # and the bucket's lifecycle rule drops the parts of a larger file.
        os._exit(Exit.INTERRUPTED)
    except BrokenPipeError:
        drop_output()
        complain("Stopped, because nothing reads the output. Run it again to go on.")
        return Exit.FAILED


def _run(options: Options) -> Exit:
    paths, attestation_paths = find_files(options.wheels)
    # boto3 is slow to import, and --check does without it. Nor do most uploads need the indexer.
    if options.location:
        from uploader.bucket import Bucket
        from uploader.send import send
    if options.location and options.index:
        from uploader.indexing import index, rules_to_index_by

        rules = rules_to_index_by(Bucket(options.location), options)
    else:
        rules = find_rules(options)
    site = options.site or (Site.at(rules.config.url) if rules.config.url else None)
    if options.wait and not site:
        raise UsageError("--wait needs the index's URL. Give --url, or set WHEEL_INDEX_URL.")
    build = find_build(options, os.environ, rules.config)
    files = read_files(without_unlisted_sdists(paths, rules.config), build, options.variant)
    files = files if options.variant else beside_their_mains(files, rules.config)
    if code := check(files, build, rules, options, site):
        return code
    attestations = read_attestations(attestation_paths, files)
    if not options.location:
        return Exit.OK

    bucket = Bucket(options.location)
    code = send(bucket, files, build, rules.config, force=options.force)
    for done in () if code else send_attestations(bucket, attestations, force=options.force):
        say(done)
    if options.index:  # also after a conflict, which may have let some of the files through
        index(bucket, files, rules.config)
    if code:
        return code
    if not (options.wait and site):
        return Exit.OK
    facts = [file.facts for file in files]
    seconds = default_timeout(facts) if options.timeout is None else options.timeout
    outcome = wait(site, facts, rules.config, seconds)
    if outcome.code == Exit.OK:
        print_install_lines(site.url, outcome.listed)
        print_branch_urls(site, outcome.listed, rules.config)
    return outcome.code
