data "aws_caller_identity" "current" {}

data "aws_partition" "current" {}

data "aws_region" "current" {}

locals {
  account   = data.aws_caller_identity.current.account_id
  partition = data.aws_partition.current.partition
  region    = data.aws_region.current.region

  owns_bucket = module.options.existing_bucket == null
  paused      = var.paused == true
  bucket_arn  = "arn:${local.partition}:s3:::${var.bucket_name}"
  prefix      = var.key_prefix == "" ? "" : "${trimsuffix(var.key_prefix, "/")}/"

  # How the key of each kind of upload ends, as in lambda_indexer/rules/files.
  suffixes = compact([".whl", local.config.sdists ? ".tar.gz" : "", length(local.config.link_hosts) > 0 ? "/links.txt" : ""])
  # An attestation's event has it copied beside its file's seal.
  announced = concat(local.suffixes, [".attestation"])
  nested    = distinct(local.config.nested)

  distribution_id = module.options.cloudfront.enabled ? aws_cloudfront_distribution.index[0].id : module.options.cloudfront.distribution_id
  host            = module.options.cloudfront.enabled ? coalesce(module.options.cloudfront.domain, aws_cloudfront_distribution.index[0].domain_name) : null
  url             = local.config.url != null ? trimsuffix(local.config.url, "/") : module.options.cloudfront.enabled ? "https://${local.host}" : null
}

module "policies" {
  source = "./modules/policies"

  bucket_arn       = local.bucket_arn
  prefix           = local.prefix
  suffixes         = local.suffixes
  nested           = local.nested
  kms_key_arn      = try(module.options.existing_bucket.kms_key_arn, null)
  queue_arns       = concat([for queue in aws_sqs_queue.source : queue.arn], [aws_sqs_queue.dead_letters.arn])
  log_group_arn    = aws_cloudwatch_log_group.function.arn
  distribution_arn = local.distribution_id == null ? null : "arn:${local.partition}:cloudfront::${local.account}:distribution/${local.distribution_id}"
  event_bus_arn    = "arn:${local.partition}:events:${local.region}:${local.account}:event-bus/default"
  event_source     = var.name
  copies           = local.config.copies
  allow_prune      = var.allow_prune
  forbid_overwrite = var.forbid_overwrite
}
