locals {
  timeout_seconds = 900
  package_path    = coalesce(var.package_path, "${path.module}/../dist/lambda-arm64.zip")
  package_hash    = fileexists(local.package_path) ? filebase64sha256(local.package_path) : null

  # An unset key is left out, so that a zip that does not know it yet still starts.
  config_json = jsonencode({ for key, value in merge(local.config, { url = local.url }) : key => value if value != null })
  # Plain while it fits, so that a plan shows what changes. Both forms share one variable: a
  # function too old for the second then refuses it, and does not run on the default config.
  # 4,000 characters of base64 are 3,000 bytes.
  config_text = length(base64encode(jsonencode(local.config_json))) <= 4000 ? local.config_json : "gzip:${base64gzip(local.config_json)}"

  cdn_path = { for path in compact([module.options.cloudfront.path]) : "WHEEL_INDEX_CDN_PATH" => path }
  silence  = { for days in setsubtract([module.options.alarms.nightly_silent_days], [7]) : "WHEEL_INDEX_SILENT_DAYS" => tostring(days) }
  environment = merge(local.cdn_path, local.silence, {
    WHEEL_INDEX_BUCKET                = var.bucket_name
    WHEEL_INDEX_PREFIX                = local.prefix
    WHEEL_INDEX_CONFIG                = local.config_text
    WHEEL_INDEX_QUEUE_URL             = aws_sqs_queue.source["uploads"].url
    WHEEL_INDEX_WORK_QUEUE_URL        = aws_sqs_queue.source["work"].url
    WHEEL_INDEX_DEAD_LETTER_QUEUE_URL = aws_sqs_queue.dead_letters.url
    WHEEL_INDEX_DISTRIBUTION_ID       = local.distribution_id == null ? "" : local.distribution_id
    WHEEL_INDEX_ALLOW_PRUNE           = tostring(var.allow_prune)
    WHEEL_INDEX_EVENT_SOURCE          = var.name
    POWERTOOLS_SERVICE_NAME           = var.name
  })
  # Lambda measures the JSON, in bytes. length() counts characters.
  environment_bytes = length(replace(urlencode(jsonencode(local.environment)), "/%../", "."))
}

resource "aws_cloudwatch_log_group" "function" {
  #checkov:skip=CKV_AWS_158:The log holds file names and hashes, and CloudWatch encrypts it with its own key.
  #checkov:skip=CKV_AWS_338:Retention is a variable. Operators' decisions are kept in the bucket, not only here.
  name              = "/aws/lambda/${var.name}"
  retention_in_days = module.options.function.log_retention_days
  tags              = var.tags
}

resource "aws_lambda_function" "indexer" {
  #checkov:skip=CKV_AWS_50:The code sends no X-Ray segments. Logs carry the request id.
  #checkov:skip=CKV_AWS_115:The mappings cap concurrency. A reservation would throttle operators' calls, and a new account has none to give.
  #checkov:skip=CKV_AWS_116:The queues have the dead-letter queue. The one asynchronous caller is the schedule, which comes again.
  #checkov:skip=CKV_AWS_117:It calls only S3, SQS, EventBridge and CloudFront, and nothing private.
  #checkov:skip=CKV_AWS_173:The environment holds no secret.
  #checkov:skip=CKV_AWS_272:The zip is built by whoever deploys it, and is reproducible.
  function_name    = var.name
  description      = "Keeps the pip index in s3://${var.bucket_name}/${local.prefix}"
  role             = aws_iam_role.function.arn
  runtime          = "python3.13"
  architectures    = ["arm64"]
  handler          = "lambda_indexer.handler.handler"
  filename         = local.package_path
  source_code_hash = local.package_hash
  memory_size      = module.options.function.memory_mb
  timeout          = local.timeout_seconds
  tags             = var.tags

  environment {
    variables = local.environment
  }

  logging_config {
    log_format = "Text" # The function prints its own JSON.
    log_group  = aws_cloudwatch_log_group.function.name
  }

  lifecycle {
    precondition {
      condition     = local.package_hash != null
      error_message = "${local.package_path} does not exist. Run make package, or set package_path."
    }

    precondition {
      condition     = local.environment_bytes <= 4096
      error_message = "The function's environment takes ${local.environment_bytes} bytes, and Lambda allows 4096. Shorten config."
    }
  }

  depends_on = [aws_iam_role_policy.function]
}

resource "aws_iam_role" "function" {
  name = "${var.name}-function"
  tags = var.tags

  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Principal = { Service = "lambda.amazonaws.com" }, Action = "sts:AssumeRole" }]
  })
}

resource "aws_iam_role_policy" "function" {
  name   = "index"
  role   = aws_iam_role.function.name
  policy = module.policies.function
}
