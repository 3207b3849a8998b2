# The bucket's layout as IAM patterns. These have only * and ?, and both match a slash too.
locals {
  root = "${var.bucket_arn}/${var.prefix}"
  any  = [for count in range(65) : join("", [for _ in range(count) : "?"])]

  commit_lengths = [40, 64]
  # What follows a commit's folder. "/*/links.txt" needs a second slash, so the bare name is added.
  endings        = flatten([for suffix in var.suffixes : startswith(suffix, "/") ? [suffix, "/*${suffix}"] : ["/*${suffix}"]])
  commit_uploads = [for pair in setproduct(local.endings, local.commit_lengths) : "${local.root}${local.any[pair[1]]}${pair[0]}"]
  derived        = ["${local.root}*.whl.metadata", "${local.root}*/_variants/*-variants.json"] # from uploads
  state          = ["${local.root}_state/*"]
  seals          = [for length in local.commit_lengths : "${local.root}_sealed/${local.any[length]}/*"]
  attestations   = [for length in local.commit_lengths : "${local.root}${local.any[length]}/*.attestation"]
  nested         = [for folder in var.nested : "${local.root}${folder}/*"]
  nested_state   = [for folder in var.nested : "${local.root}${folder}/_state/*"]
  feeds          = formatlist("%s%s/feed.xml", local.root, ["nightly", "stable"])
  pages = [
    for pair in setproduct(["", "*/"], ["index.html", "index.json", "metadata.json"]) :
    "${local.root}${pair[0]}${pair[1]}"
  ]

  # A version can be as long as a commit. What tells it apart is a dot near its start.
  version_starts = [for count in range(1, 9) : "${local.any[count]}."]
  copies         = concat(["${local.root}nightly/*.whl"], [for start in local.version_starts : "${local.root}${start}*/*.whl"])

  # The indexers' keys that commit_uploads matches by length alone. Denying just these, and not
  # whole folders, leaves a role its other policies, such as a nested index's.
  # `_` stands for _state/ and _sealed/, since a policy has room for few patterns.
  lookalike_starts = concat(["_", "nightly/"], local.version_starts, formatlist("%s/", var.nested))
  commit_lookalikes = [
    for pair in setproduct(local.commit_lengths, local.lookalike_starts) :
    "${local.root}${substr("${pair[1]}${local.any[64]}", 0, pair[0])}/*"
    if length(pair[1]) <= pair[0] + 1
  ]

  use_key = [for arn in compact([var.kms_key_arn]) : {
    Sid       = "UseTheBucketsKey"
    Effect    = "Allow"
    Action    = ["kms:Decrypt", "kms:GenerateDataKey"]
    Resource  = arn
    Condition = { StringLike = { "kms:ViaService" = "s3.*.amazonaws.com" } }
  }]
}
