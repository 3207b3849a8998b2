# Two rules on an index's events: one posts to a chat, and one starts a build in CodeBuild.

variable "index_name" {
  description = "The module's name, which is the source of its events."
  type        = string
  default     = "wheel-index"
}

variable "chat_url" {
  description = "An incoming webhook that shows the text of a JSON body, as Slack's does."
  sensitive   = true
  type        = string
}

variable "codebuild_project_arn" {
  description = "The project to start for each nightly wheel of the default variant for Linux x86_64."
  type        = string
}

resource "aws_cloudwatch_event_rule" "news" {
  for_each = toset(["chat", "downstream"])

  name          = "${var.index_name}-${each.key}"
  event_pattern = templatefile("${path.module}/${each.key}.json", { source = var.index_name })
}

resource "aws_cloudwatch_event_target" "chat" {
  rule       = aws_cloudwatch_event_rule.news["chat"].name
  arn        = aws_cloudwatch_event_api_destination.chat.arn
  role_arn   = aws_iam_role.rules.arn
  input_path = "$.detail"
}

resource "aws_cloudwatch_event_api_destination" "chat" {
  name                             = "${var.index_name}-chat"
  invocation_endpoint              = var.chat_url
  http_method                      = "POST"
  invocation_rate_limit_per_second = 1
  connection_arn                   = aws_cloudwatch_event_connection.chat.arn
}

# The secret is in the URL, but a destination must have a connection.
resource "aws_cloudwatch_event_connection" "chat" {
  name               = "${var.index_name}-chat"
  authorization_type = "API_KEY"

  auth_parameters {
    api_key {
      key   = "X-Unused"
      value = "unused"
    }
  }
}

resource "aws_cloudwatch_event_target" "downstream" {
  rule     = aws_cloudwatch_event_rule.news["downstream"].name
  arn      = var.codebuild_project_arn
  role_arn = aws_iam_role.rules.arn

  input_transformer {
    input_paths = { id = "$.detail.id", url = "$.detail.url" }
    # For five minutes, CodeBuild drops a repeat of the same token.
    input_template = <<-JSON
      {
        "idempotencyToken": <id>,
        "environmentVariablesOverride": [{ "name": "WHEEL_URL", "value": <url> }]
      }
    JSON
  }
}

resource "aws_iam_role" "rules" {
  name = "${var.index_name}-news"

  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { Service = "events.amazonaws.com" }
      Action    = "sts:AssumeRole"
      Condition = { ArnEquals = { "aws:SourceArn" = [for rule in aws_cloudwatch_event_rule.news : rule.arn] } }
    }]
  })
}

resource "aws_iam_role_policy" "rules" {
  role = aws_iam_role.rules.name

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      { Effect = "Allow", Action = "events:InvokeApiDestination", Resource = aws_cloudwatch_event_api_destination.chat.arn },
      { Effect = "Allow", Action = "codebuild:StartBuild", Resource = var.codebuild_project_arn },
    ]
  })
}
