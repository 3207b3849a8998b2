# On the real provider's schema, with made-up answers. tests/infra runs this, and more.

mock_provider "aws" {
  mock_data "aws_caller_identity" {
    defaults = { account_id = "123456789012" }
  }
  mock_data "aws_partition" {
    defaults = { partition = "aws", dns_suffix = "amazonaws.com" }
  }
  mock_data "aws_region" {
    defaults = { region = "eu-west-1" }
  }
  mock_resource "aws_cloudfront_distribution" {
    defaults = { id = "E1", domain_name = "d1.cloudfront.net" }
  }
  mock_resource "aws_cloudfront_function" {
    defaults = { arn = "arn:aws:cloudfront::123456789012:function/mock" }
  }
  mock_resource "aws_cloudwatch_event_rule" {
    defaults = { arn = "arn:aws:events:eu-west-1:123456789012:rule/mock" }
  }
  mock_resource "aws_iam_policy" {
    defaults = { arn = "arn:aws:iam::123456789012:policy/mock" }
  }
  mock_resource "aws_iam_role" {
    defaults = { arn = "arn:aws:iam::123456789012:role/mock" }
  }
  mock_resource "aws_lambda_function" {
    defaults = { arn = "arn:aws:lambda:eu-west-1:123456789012:function:mock" }
  }
  mock_resource "aws_sns_topic" {
    defaults = { arn = "arn:aws:sns:eu-west-1:123456789012:mock" }
  }
  mock_resource "aws_sqs_queue" {
    defaults = { arn = "arn:aws:sqs:eu-west-1:123456789012:mock" }
  }
}

variables {
  bucket_name  = "wheels"
  package_path = "versions.tf" # Any file will do for a mock.
}

run "a_missing_package_fails_the_plan" {
  command = plan

  variables {
    package_path = "missing.zip"
  }

  expect_failures = [aws_lambda_function.indexer]
}

run "defaults" {
  assert {
    condition     = output.index_url == "https://d1.cloudfront.net" && jsondecode(aws_lambda_function.indexer.environment[0].variables.WHEEL_INDEX_CONFIG).url == output.index_url
    error_message = "The function must know the distribution's URL."
  }

  assert {
    condition = aws_lambda_function.indexer.environment[0].variables.WHEEL_INDEX_DISTRIBUTION_ID == "E1" && contains(
      flatten(jsondecode(aws_iam_role_policy.function.policy).Statement[*].Resource), "arn:aws:cloudfront::123456789012:distribution/E1"
    )
    error_message = "The function must be able to invalidate the distribution."
  }

  assert {
    condition     = [for s in jsondecode(aws_s3_bucket_policy.index[0].policy).Statement : s.Sid] == ["WheelIndexRead", "WheelIndexNotFound", "WheelIndexHideState", "TlsOnly"]
    error_message = "The bucket must admit the distribution, and only over TLS."
  }

  assert {
    condition     = alltrue([for queue in aws_sqs_queue.source : queue.visibility_timeout_seconds >= 6 * aws_lambda_function.indexer.timeout && queue.message_retention_seconds < aws_sqs_queue.dead_letters.message_retention_seconds])
    error_message = "The queues' timeouts must agree with the function's and the dead-letter queue's."
  }

  assert {
    condition     = aws_lambda_function.indexer.timeout <= 900
    error_message = "A function with an old config must end within the 900 s that a reindex is delayed."
  }

  assert {
    condition     = { for name, mapping in aws_lambda_event_source_mapping.source : name => [mapping.batch_size, mapping.scaling_config[0].maximum_concurrency, one(mapping.function_response_types)] } == { uploads = [module.options.function.batch_size, module.options.function.upload_concurrency, "ReportBatchItemFailures"], work = [1, module.options.function.work_concurrency, "ReportBatchItemFailures"] }
    error_message = "Each queue needs its own batch size and cap, and partial batch responses."
  }

  assert {
    condition     = aws_cloudwatch_event_target.sweep.input == "{\"action\":\"sweep\"}" && aws_cloudwatch_event_rule.sweep.state == "ENABLED"
    error_message = "The handler raises, and so alarms, only for exactly this payload."
  }

  assert {
    condition = alltrue([
      for behavior in concat(aws_cloudfront_distribution.index[0].default_cache_behavior[*].function_association, aws_cloudfront_distribution.index[0].ordered_cache_behavior[*].function_association) :
      one(behavior).event_type == "viewer-request"
    ])
    error_message = "Every path must pass through the edge function."
  }

  assert {
    condition     = aws_cloudfront_distribution.index[0].ordered_cache_behavior[*].path_pattern == tolist(concat([for digits in [40, 64] : "/${replace(format("%0${digits}d", 0), "0", "?")}/*.whl"], ["/_sealed/*"]))
    error_message = "Only wheels under a commit may be cached for long."
  }

  assert {
    condition     = aws_cloudfront_distribution.index[0].default_cache_behavior[0].compress && aws_cloudfront_cache_policy.index["pages"].max_ttl <= 60 && aws_cloudfront_cache_policy.index["pages"].parameters_in_cache_key_and_forwarded_to_origin[0].enable_accept_encoding_gzip
    error_message = "Pages must be compressed, and cached briefly."
  }

  assert {
    condition     = aws_cloudfront_cache_policy.index["wheels"].min_ttl == 0 && aws_cloudfront_cache_policy.index["wheels"].default_ttl >= 86400
    error_message = "A wheel is cached for long, unless it is a copy with a max-age of its own."
  }

  assert {
    condition     = one(aws_cloudfront_distribution.index[0].origin).origin_path == ""
    error_message = "CloudFront refuses an origin path that ends with a slash."
  }

  assert {
    condition     = alltrue([for alarm in aws_cloudwatch_metric_alarm.index : alarm.actions_enabled && one(alarm.alarm_actions) == output.alarm_topic_arn])
    error_message = "Every alarm must reach the topic."
  }

  assert {
    condition     = aws_cloudwatch_metric_alarm.downloads[0].region == "us-east-1" && aws_sns_topic.downloads[0].region == "us-east-1" && aws_cloudwatch_metric_alarm.downloads[0].dimensions == tomap({ DistributionId = "E1", Region = "Global" })
    error_message = "The alarm on downloads, and its topic, must be where CloudFront's metric is."
  }

  assert {
    condition     = aws_cloudwatch_metric_alarm.downloads[0].threshold == pow(10, 12) && one(aws_cloudwatch_metric_alarm.downloads[0].alarm_actions) == output.download_alarm_topic_arn
    error_message = "A terabyte in a day must reach the topic."
  }

  assert {
    condition = { for alarm in aws_cloudwatch_metric_alarm.cloudfront : alarm.metric_name => alarm.dimensions } == {
      "5xxErrorRate"           = tomap({ DistributionId = "E1", Region = "Global" })
      FunctionExecutionErrors  = tomap({ FunctionName = aws_cloudfront_function.viewer_request[0].name, Region = "Global" })
      FunctionValidationErrors = tomap({ FunctionName = aws_cloudfront_function.viewer_request[0].name, Region = "Global" })
      FunctionThrottles        = tomap({ FunctionName = aws_cloudfront_function.viewer_request[0].name, Region = "Global" })
    }
    error_message = "Failures of the distribution and of its function must each have an alarm."
  }

  assert {
    condition     = alltrue([for alarm in aws_cloudwatch_metric_alarm.cloudfront : alarm.region == "us-east-1" && one(alarm.alarm_actions) == output.download_alarm_topic_arn])
    error_message = "Those alarms, and their topic, must be where CloudFront's metrics are."
  }

  assert {
    condition     = aws_sqs_queue.source["work"].message_retention_seconds >= 12 * 86400
    error_message = "A task must outlast a large adoption."
  }

  assert {
    condition     = !strcontains(aws_lambda_function.indexer.environment[0].variables.WHEEL_INDEX_CONFIG, "wheel_labels")
    error_message = "A key that is not set must not reach the function."
  }

  assert {
    condition     = output.uploader_role_arn == null && length(aws_cloudwatch_event_rule.wheels) == 0
    error_message = "Nothing optional may be made by default."
  }

  assert {
    condition     = aws_s3_bucket_notification.wheels[0].queue[*].filter_suffix == tolist([".whl", ".attestation"]) && !aws_s3_bucket_notification.wheels[0].eventbridge
    error_message = "By default only a wheel raises an event, and only for the queue."
  }

  assert {
    condition     = strcontains(output.upload_command, " --exclude '*' --include '*.whl' --include '*.attestation' --metadata ")
    error_message = "By default the upload line sends only wheels and their attestations."
  }
}

run "every_kind_of_file_and_two_nested_indexes" {
  variables {
    config         = { sdists = true, link_hosts = ["files.example.com"], nested = ["rocm", "tpu"] }
    nested_configs = { tpu = { sdists = true, aliases = { latest = "stable" } } }
  }

  assert {
    condition     = aws_s3_bucket_notification.wheels[0].queue[*].filter_suffix == tolist([".whl", ".tar.gz", "/links.txt", ".attestation"])
    error_message = "Each kind of upload must raise an event."
  }

  assert {
    condition     = aws_s3_bucket_notification.wheels[0].eventbridge
    error_message = "A nested index hears of its uploads only through EventBridge."
  }

  assert {
    condition = [for path in aws_cloudfront_distribution.index[0].ordered_cache_behavior[*].path_pattern : replace(path, "/\\?{40}(\\?{24})?/", "COMMIT")] == flatten([
      for path in ["/COMMIT/*.whl", "/COMMIT/*.tar.gz", "/_sealed/*", "/rocm/COMMIT/*.whl", "/rocm/_sealed/*", "/tpu/COMMIT/*.whl", "/tpu/COMMIT/*.tar.gz", "/tpu/_sealed/*"] :
      strcontains(path, "COMMIT") ? [path, path] : [path]
    ])
    error_message = "Each index's wheels are cached for long, and its source archives if it would invalidate them."
  }

  assert {
    condition     = strcontains(aws_cloudfront_function.viewer_request[0].code, jsonencode({ path = "/tpu/", aliases = ["latest"], projects = [] }))
    error_message = "The edge function must know each nested index."
  }
}

run "every_option" {
  variables {
    key_prefix       = "pip/wheels"
    forbid_overwrite = true
    function         = { batch_size = 50 }
    alarms           = { emails = ["ops@example.com"], nightly_lag_hours = 2, nightly_silent_days = 2, download_gb_per_day = 0 }
    cloudfront       = { domain = "wheels.example.com", certificate_arn = "arn:aws:acm:us-east-1:123456789012:certificate/1" }
    oidc = {
      github    = { subjects = ["repo:acme/app:ref:refs/heads/main"], create_provider = true }
      buildkite = { subjects = ["organization:acme:pipeline:release:*"] }
    }
  }

  assert {
    condition     = output.index_url == "https://wheels.example.com" && aws_cloudfront_distribution.index[0].viewer_certificate[0].minimum_protocol_version == "TLSv1.2_2021"
    error_message = "A domain must be the index's URL, on TLS 1.2 or later."
  }

  assert {
    condition     = one(aws_cloudfront_distribution.index[0].origin).origin_path == "/pip/wheels" && aws_s3_bucket_notification.wheels[0].queue[0].filter_prefix == "pip/wheels/"
    error_message = "The origin and the notifications must keep to the prefix."
  }

  assert {
    condition     = strcontains(output.upload_command, "s3://wheels/pip/wheels/$COMMIT/") && endswith(output.upload_command, " --no-overwrite") && strcontains(aws_iam_policy.uploader.policy, "s3:if-none-match")
    error_message = "The upload line must be one that the uploader policy allows."
  }

  assert {
    condition     = aws_lambda_event_source_mapping.source["uploads"].maximum_batching_window_in_seconds >= 1
    error_message = "Lambda refuses a large batch with no window."
  }

  assert {
    condition     = aws_cloudwatch_metric_alarm.index["nightly-stuck"].threshold == 7200 && aws_sns_topic_subscription.email["ops@example.com"].protocol == "email"
    error_message = "The alarms must follow their settings."
  }

  assert {
    condition     = aws_cloudwatch_metric_alarm.index["nightly-stopped"].threshold == 172800 && local.environment.WHEEL_INDEX_SILENT_DAYS == "2"
    error_message = "The alarm and the event of a nightly that has stopped must come after the same time."
  }

  assert {
    condition     = length(aws_cloudwatch_metric_alarm.downloads) == 0 && length(aws_cloudwatch_metric_alarm.cloudfront) == 4 && length(aws_sns_topic_subscription.downloads) == 1
    error_message = "0 switches off the alarm on downloads, and no other."
  }

  assert {
    condition     = keys(aws_iam_openid_connect_provider.ci) == ["github"]
    error_message = "A provider is made only on request."
  }

  assert {
    condition = jsondecode(aws_iam_role.uploader[0].assume_role_policy).Statement[*].Condition == [
      {
        StringEquals = { "agent.buildkite.com:aud" = "sts.amazonaws.com" }
        StringLike   = { "agent.buildkite.com:sub" = ["organization:acme:pipeline:release:*"] }
      },
      {
        StringEquals = { "token.actions.githubusercontent.com:aud" = "sts.amazonaws.com" }
        StringLike   = { "token.actions.githubusercontent.com:sub" = ["repo:acme/app:ref:refs/heads/main"] }
      },
    ]
    error_message = "Each CI must be trusted for its own subjects only."
  }
}

run "existing_bucket_paused" {
  variables {
    existing_bucket      = { kms_key_arn = "arn:aws:kms:eu-west-1:123456789012:key/1" }
    paused               = true
    publish_whole_bucket = true
  }

  assert {
    condition     = length(aws_s3_bucket.index) + length(aws_s3_bucket_policy.index) + length(aws_s3_bucket_notification.wheels) + length(aws_s3_bucket_lifecycle_configuration.index) == 0
    error_message = "An existing bucket must be left alone."
  }

  assert {
    condition     = !aws_lambda_event_source_mapping.source["uploads"].enabled && aws_cloudwatch_event_rule.sweep.state == "DISABLED" && length(aws_lambda_invocation.sweep_after_change) == 0
    error_message = "Nothing may start the function while it is paused."
  }

  assert {
    condition     = aws_lambda_event_source_mapping.source["work"].enabled && !aws_cloudwatch_metric_alarm.index["uploads-waiting"].actions_enabled
    error_message = "While paused, a reindex must run, and waiting uploads are no fault."
  }

  assert {
    condition     = one(aws_cloudfront_distribution.index[0].origin).domain_name == "wheels.s3.eu-west-1.amazonaws.com" && length(jsondecode(output.bucket_policy_statements)) == 3
    error_message = "The distribution must be able to read the bucket, once the owner adds the statements."
  }

  assert {
    condition     = alltrue([for policy in aws_sqs_queue_policy.events : jsondecode(policy.policy).Statement[0].Condition == { ArnEquals = { "aws:SourceArn" = aws_cloudwatch_event_rule.wheels[0].arn } }])
    error_message = "Only the module's own rule may send events."
  }

  assert {
    condition     = jsondecode(aws_cloudwatch_event_rule.wheels[0].event_pattern).detail.object.key == [{ wildcard = "*.whl" }, { wildcard = "*.attestation" }]
    error_message = "By default only a wheel raises an event."
  }

  assert {
    condition     = strcontains(aws_iam_role_policy.function.policy, module.options.existing_bucket.kms_key_arn)
    error_message = "The function must be able to use the bucket's key."
  }
}

run "own_cdn" {
  variables {
    cloudfront = { enabled = false }
    config     = { url = "https://example.com/wheels/" }
  }

  assert {
    condition     = output.distribution == null && output.download_alarm_topic_arn == null && length(aws_cloudwatch_metric_alarm.cloudfront) == 0 && output.index_url == "https://example.com/wheels" && output.bucket_policy_statements == "[]" && !strcontains(aws_iam_role_policy.function.policy, "cloudfront")
    error_message = "Nothing of CloudFront may be left."
  }
}

run "a_nested_index" {
  variables {
    existing_bucket = {}
    paused          = false
    key_prefix      = "rocm"
    cloudfront      = { enabled = false, distribution_id = "E2", path = "/rocm" }
    config          = { sdists = true, link_hosts = ["files.example.com"] }
  }

  assert {
    condition     = jsondecode(aws_cloudwatch_event_rule.wheels[0].event_pattern).detail.object.key[*].wildcard == ["rocm/*.whl", "rocm/*.tar.gz", "rocm/*/links.txt", "rocm/*.attestation"]
    error_message = "Each kind of upload in the index's folder must raise an event."
  }

  assert {
    condition     = aws_lambda_function.indexer.environment[0].variables.WHEEL_INDEX_CDN_PATH == "/rocm"
    error_message = "Invalidations must carry the index's path."
  }
}

run "an_uploader_policy_that_is_too_long_fails_the_plan" {
  command = plan

  variables {
    key_prefix = format("%064d", 0)
    config     = { sdists = true, link_hosts = ["files.example.com"], nested = ["a", "b", "c", "d", "e", "f"] }
    cloudfront = { enabled = false }
  }

  expect_failures = [aws_iam_policy.uploader]
}

run "an_environment_that_is_too_long_fails_the_plan" {
  command = plan

  variables {
    existing_bucket = {}
    paused          = false
    key_prefix      = "rocm"
    cloudfront      = { enabled = false, distribution_id = "E2", path = format("/%01600d", 0) }
    # With the path, under 4,096 characters and over 4,096 bytes.
    config = { nightly = { branches = [replace(format("%01000d", 0), "0", "ä")] } }
  }

  expect_failures = [aws_lambda_function.indexer]
}

# The first plan of both indexes, in which the inner one's address and distribution are unknown.
run "the_vllm_example" {
  module {
    source = "./examples/vllm"
  }

  variables {
    sdk_host      = "files.example.com"
    create_bucket = true
    alarm_email   = "ops@example.com"
    paused        = false
  }

  assert {
    condition     = output.rocm.index_url == "${output.index.index_url}/rocm"
    error_message = "Both indexes must be behind one address."
  }

  assert {
    condition     = strcontains(output.rocm.upload_command, "s3://wheels/rocm/$COMMIT/")
    error_message = "The ROCm index's uploads go under rocm/."
  }

  assert {
    condition     = contains(flatten([for s in jsondecode(output.bucket_policy_statements) : s.Resource if s.Effect == "Deny"]), "arn:aws:s3:::wheels/rocm/_state/*")
    error_message = "The bucket must not give the ROCm index's state to the distribution."
  }
}
