"""The fixed names in the bucket."""

NIGHTLY = "nightly"
STABLE = "stable"
STATE = "_state/"
SEALED = "_sealed/"
BRANCH = "branch"
BUILDS = "builds"
MISSING_PAGE = "index.404.html"
AUTO = "auto"  # within a channel, where installers choose among wheel variants
HEALTH = "_health"  # no key: `serve` and the Worker answer this path themselves
FEED = "feed.xml"  # in nightly and in stable
