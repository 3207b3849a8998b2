locals {
  own_metric = { namespace = "WheelIndex", dimensions = { service = var.name }, statistic = "Sum" }
  queue_age  = { namespace = "AWS/SQS", metric = "ApproximateAgeOfOldestMessage", statistic = "Maximum" }

  alarms_may_publish = {
    Effect    = "Allow"
    Principal = { Service = "cloudwatch.amazonaws.com" }
    Action    = "sns:Publish"
    Condition = { ArnLike = { "aws:SourceArn" = "arn:${local.partition}:cloudwatch:*:${local.account}:alarm:${var.name}-*" } }
  }

  # Unless it says otherwise, an alarm rings when one five-minute period is above 0.
  alarms = {
    dead-letters = {
      description = "Messages failed every retry. The function's log says why; mend that, then run redrive."
      namespace   = "AWS/SQS"
      metric      = "ApproximateNumberOfMessagesVisible"
      dimensions  = { QueueName = aws_sqs_queue.dead_letters.name }
      statistic   = "Maximum"
    }
    uploads-waiting = merge(local.queue_age, {
      description = "An upload has waited longer than a function can run. Look for errors or throttling."
      dimensions  = { QueueName = aws_sqs_queue.source["uploads"].name }
      threshold   = local.timeout_seconds
      is_muted    = local.paused
    })
    work-waiting = merge(local.queue_age, {
      description = "A reindex or sweep task has waited for 12 hours. Run status, and consider a higher work_concurrency."
      dimensions  = { QueueName = aws_sqs_queue.source["work"].name }
      threshold   = 12 * 3600
    })
    function-errors = {
      description = "The function crashed or timed out. Its log says why."
      namespace   = "AWS/Lambda"
      metric      = "Errors"
      dimensions  = { FunctionName = aws_lambda_function.indexer.function_name }
      statistic   = "Sum"
    }
    # Lambda does not count a message that is handed back as an error.
    messages-failing = merge(local.own_metric, {
      description = "Messages have been failing for ten minutes. The function's log says why."
      metric      = "MessagesFailed"
      periods     = 2
    })
    commits-skipped = merge(local.own_metric, {
      description = "A commit or version is passed over, because one of its objects cannot be read or written. The function's log names it."
      metric      = "CommitsSkipped"
    })
    wheels-held = merge(local.own_metric, {
      description = "A wheel is on no page. Run status to see why."
      metric      = "WheelsHeld"
    })
    wheels-misplaced = merge(local.own_metric, {
      description = "A wheel was uploaded outside any commit's folder. The function's log names it."
      metric      = "WheelsMisplaced"
    })
    wheels-overwritten = merge(local.own_metric, {
      description = "A wheel was replaced with other bytes, so lock files with its old hash now fail. The function's log names it."
      metric      = "WheelsOverwritten"
    })
    release-clash = merge(local.own_metric, {
      description = "Two commits built one release. Run status, then release to name the right one."
      metric      = "ReleaseClashes"
    })
    nightly-stuck = merge(local.own_metric, {
      description  = "Newer builds arrive, and a nightly slot stays put. Run status: exclude a stray high version, or mend the build of a missing architecture."
      metric       = "NightlyLagSeconds"
      statistic    = "Maximum"
      threshold    = module.options.alarms.nightly_lag_hours * 3600
      period       = 3600
      missing_data = "ignore" # An hour without uploads mends nothing.
    })
    # The sweep measures these two, however rarely it runs.
    nightly-stale = merge(local.own_metric, {
      description  = "A slot of nightly has missed days of builds. Run status: mend its build, or retire it."
      metric       = "StaleSlots"
      statistic    = "Maximum"
      missing_data = "ignore"
    })
    nightly-stopped = merge(local.own_metric, {
      description  = "Nightly has had no new build for days. Look at CI, and run status."
      metric       = "NightlyAgeSeconds"
      statistic    = "Maximum"
      threshold    = module.options.alarms.nightly_silent_days * 86400
      missing_data = "ignore"
      is_muted     = module.options.alarms.nightly_silent_days == 0
    })
    events-unsent = merge(local.own_metric, {
      description = "Events could not be sent to EventBridge, and wait for the sweep. The function's log says why."
      metric      = "EventsUnsent"
    })
  }
}

resource "aws_cloudwatch_metric_alarm" "index" {
  for_each = local.alarms

  alarm_name          = "${var.name}-${each.key}"
  alarm_description   = each.value.description
  namespace           = each.value.namespace
  metric_name         = each.value.metric
  dimensions          = each.value.dimensions
  statistic           = each.value.statistic
  comparison_operator = "GreaterThanThreshold"
  threshold           = try(each.value.threshold, 0)
  period              = try(each.value.period, 300)
  evaluation_periods  = try(each.value.periods, 1)
  treat_missing_data  = try(each.value.missing_data, "notBreaching")
  actions_enabled     = !try(each.value.is_muted, false)
  alarm_actions       = [aws_sns_topic.alarms.arn]
  tags                = var.tags
}

resource "aws_sns_topic" "alarms" {
  #checkov:skip=CKV_AWS_26:CloudWatch cannot publish to a topic under the AWS-managed key, and an alarm holds no secret.
  name = "${var.name}-alarms"
  tags = var.tags
}

resource "aws_sns_topic_policy" "alarms" {
  arn = aws_sns_topic.alarms.arn
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [merge(local.alarms_may_publish, { Resource = aws_sns_topic.alarms.arn })]
  })
}

resource "aws_sns_topic_subscription" "email" {
  for_each = module.options.alarms.emails

  topic_arn = aws_sns_topic.alarms.arn
  protocol  = "email"
  endpoint  = each.value
}
