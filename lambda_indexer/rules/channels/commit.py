"""A commit's own channel, which lists every file under it."""

from lambda_indexer.rules.channels.kind import Channel

SHORT_COMMIT = 9


class CommitChannel(Channel):
    summary = "The wheels built from one commit."
    names_builds = True

    @property
    def short_name(self) -> str:
        return self.name[:SHORT_COMMIT]
