# A new bucket notifies the queue itself. Setting notifications replaces a bucket's whole set,
# so an existing bucket's events come through EventBridge instead.

resource "aws_s3_bucket_notification" "wheels" {
  count = local.owns_bucket ? 1 : 0

  bucket = aws_s3_bucket.index[0].id
  # S3 refuses a second filter for the same suffix in a folder below. So a nested index takes
  # this bucket as an existing one, and hears of its uploads from EventBridge.
  eventbridge = length(local.nested) > 0

  # A filter has one suffix. Filters may share a prefix while no suffix ends with another.
  dynamic "queue" {
    for_each = local.announced

    content {
      queue_arn     = aws_sqs_queue.source["uploads"].arn
      events        = ["s3:ObjectCreated:*", "s3:ObjectRemoved:*", "s3:LifecycleExpiration:*", "s3:LifecycleTransition", "s3:IntelligentTiering", "s3:ObjectRestore:*"]
      filter_prefix = local.prefix == "" ? null : local.prefix
      filter_suffix = queue.value
    }
  }

  depends_on = [aws_sqs_queue_policy.events]
}

resource "aws_cloudwatch_event_rule" "wheels" {
  count = local.owns_bucket ? 0 : 1

  name        = "${var.name}-wheels"
  description = "A wheel in ${var.bucket_name} was uploaded, deleted, archived or restored."
  tags        = var.tags

  event_pattern = jsonencode({
    source        = ["aws.s3"]
    "detail-type" = ["Object Created", "Object Deleted", "Object Storage Class Changed", "Object Access Tier Changed", "Object Restore Completed", "Object Restore Expired"]
    detail = {
      bucket = { name = [var.bucket_name] }
      object = { key = [for suffix in local.announced : { wildcard = "${local.prefix}*${suffix}" }] }
    }
  })
}

resource "aws_cloudwatch_event_target" "wheels" {
  count = local.owns_bucket ? 0 : 1

  rule = aws_cloudwatch_event_rule.wheels[0].name
  arn  = aws_sqs_queue.source["uploads"].arn

  dead_letter_config {
    arn = aws_sqs_queue.dead_letters.arn
  }

  depends_on = [aws_sqs_queue_policy.events]
}

resource "aws_sqs_queue_policy" "events" {
  for_each = merge(
    { uploads = aws_sqs_queue.source["uploads"] },
    local.owns_bucket ? {} : { dead_letters = aws_sqs_queue.dead_letters },
  )

  queue_url = each.value.url
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Sid       = "WheelEvents"
      Effect    = "Allow"
      Principal = { Service = local.owns_bucket ? "s3.amazonaws.com" : "events.amazonaws.com" }
      Action    = "sqs:SendMessage"
      Resource  = each.value.arn
      Condition = merge(
        { ArnEquals = { "aws:SourceArn" = local.owns_bucket ? local.bucket_arn : aws_cloudwatch_event_rule.wheels[0].arn } },
        # A bucket's ARN names no account.
        local.owns_bucket ? { StringEquals = { "aws:SourceAccount" = local.account } } : {},
      )
    }]
  })
}
