locals {
  queue_names = concat([for queue in aws_sqs_queue.source : queue.name], [aws_sqs_queue.dead_letters.name])

  graphs = [
    {
      title   = "Wheels"
      stat    = "Sum"
      metrics = [for metric in ["WheelsIndexed", "WheelsHeld", "WheelsOverwritten", "WheelsUnlikeRelease", "WheelsMisplaced", "ReleaseClashes"] : ["WheelIndex", metric, "service", var.name]]
    },
    {
      title   = "Seconds from upload to listed (p95)"
      stat    = "p95"
      metrics = [["WheelIndex", "UploadToListedSeconds", "service", var.name]]
    },
    {
      title   = "Seconds that nightly is behind"
      stat    = "Maximum"
      metrics = [for metric in ["NightlyLagSeconds", "NightlyAgeSeconds"] : ["WheelIndex", metric, "service", var.name]]
    },
    {
      title   = "Stale slots in nightly"
      stat    = "Maximum"
      metrics = [["WheelIndex", "StaleSlots", "service", var.name]]
    },
    {
      title   = "Messages waiting"
      stat    = "Maximum"
      metrics = [for queue in local.queue_names : ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", queue]]
    },
    {
      title   = "Age of the oldest message"
      stat    = "Maximum"
      metrics = [for queue in aws_sqs_queue.source : ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", queue.name]]
    },
    {
      title   = "Retries and repairs"
      stat    = "Sum"
      metrics = [for metric in ["MessagesFailed", "CommitsSkipped", "EventsUnsent", "Conflicts", "Refills", "StateFilesRebuilt"] : ["WheelIndex", metric, "service", var.name]]
    },
    {
      title   = "Invocations"
      stat    = "Sum"
      metrics = [for metric in ["Invocations", "Errors", "Throttles"] : ["AWS/Lambda", metric, "FunctionName", var.name]]
    },
    {
      title   = "Longest invocation"
      stat    = "Maximum"
      metrics = [["AWS/Lambda", "Duration", "FunctionName", var.name]]
    },
  ]

  download_graphs = [for distribution in aws_cloudfront_distribution.index : {
    title   = "Bytes downloaded"
    stat    = "Sum"
    region  = local.cloudfront_region
    metrics = [["AWS/CloudFront", "BytesDownloaded", "DistributionId", distribution.id, "Region", "Global"]]
  }]
}

resource "aws_cloudwatch_dashboard" "index" {
  dashboard_name = var.name

  dashboard_body = jsonencode({
    widgets = concat(
      [{
        type       = "alarm"
        width      = 24
        height     = 3
        properties = { title = "Alarms", alarms = [for alarm in aws_cloudwatch_metric_alarm.index : alarm.arn] }
      }],
      [for graph in concat(local.graphs, local.download_graphs) : {
        type       = "metric"
        width      = 6
        height     = 6
        properties = merge({ region = local.region, period = 300 }, graph)
      }],
    )
  })
}
