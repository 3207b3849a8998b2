output "index_url" {
  description = "The index's address. Null with no distribution and no config.url."
  value       = local.url
}

output "function_name" {
  description = "The function that operators invoke."
  value       = aws_lambda_function.indexer.function_name
}

output "upload_command" {
  description = "The bash line for CI, which runs it in the checkout with COMMIT set to the full hash and BRANCH to the branch."
  value = join(" ", compact([
    # A wheel with no branch would enter nightly, so the line stops if either is unset or empty.
    ": \"$${COMMIT:?}\" \"$${BRANCH:?}\" &&",
    "aws s3 cp dist/ \"s3://${var.bucket_name}/${local.prefix}$COMMIT/\"",
    "--recursive --exclude '*'",
    join(" ", [for suffix in local.announced : "--include '*${suffix}'"]),
    # The patterns start inside dist/, where a file has no slash in front.
    contains(local.suffixes, "/links.txt") ? "--include links.txt" : "",
    # The inner quotes keep a comma or a quote in a branch's name from starting another entry.
    # Where git does not know the commit, it complains, and the wheels go with no commit-time.
    trimspace(<<-BASH
      --metadata "branch=\"$${BRANCH//\"/\\\"}\"$(git log -1 --format=,commit-time=%ct "$COMMIT")"
    BASH
    ),
    var.forbid_overwrite ? "--no-overwrite" : "",
  ]))
}

output "uploader_policy_arn" {
  description = "The policy for CI."
  value       = aws_iam_policy.uploader.arn
}

output "uploader_role_arn" {
  description = "The role that CI assumes through OIDC. Null without oidc."
  value       = one(aws_iam_role.uploader[*].arn)
}

output "operator_policy_arn" {
  description = "The policy for operators."
  value       = aws_iam_policy.operator.arn
}

output "alarm_topic_arn" {
  description = "The SNS topic that every alarm publishes to, but for those on the distribution."
  value       = aws_sns_topic.alarms.arn
}

output "download_alarm_topic_arn" {
  description = "The SNS topic of the alarms on the distribution, in us-east-1. Null without a distribution."
  value       = one(aws_sns_topic.downloads[*].arn)
}

output "distribution" {
  description = "The distribution's id and arn, and the domain_name and hosted_zone_id for a DNS alias. Null without one."
  value = one([for made in aws_cloudfront_distribution.index : {
    id             = made.id
    arn            = made.arn
    domain_name    = made.domain_name
    hosted_zone_id = made.hosted_zone_id
  }])
}

output "bucket_policy_statements" {
  description = "A JSON array of the statements that let the distribution read the index. Add them to an existing bucket's policy."
  value       = jsonencode(module.policies.cloudfront_statements)
}
