# Fills in the edge function, as lambda_indexer/tools/serve/edge.py does for `wheel-index serve`.
locals {
  indexes = [for path, config in var.indexes : {
    path    = path
    aliases = try(keys(config.aliases), [])
    projects = distinct([
      for name in compact(flatten([try(config.project, []), try(config.shared, []), try(config.nightly.projects, []), try(config.releases.projects, [])])) :
      lower(replace(name, "/[._-]+/", "-"))
    ])
  }]

  routing = replace(file("${path.module}/../../edge/viewer-request.js"), "/(?m)^var INDEXES = .*$/", "var INDEXES = ${jsonencode(local.indexes)};")
  inner   = replace(replace(local.routing, "function handler(", "function route("), "var IS_PUBLIC = true;", "var IS_PUBLIC = false;")
  guarded = "${file("${path.module}/../../edge/private.js")}${local.inner}"

  # Comments and indents count towards CloudFront's limit.
  code = replace(var.private ? local.guarded : local.routing, "/(?m)^ *(//.*\\n)?/", "")
}
