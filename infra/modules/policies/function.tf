locals {
  function_grants = {
    # With no condition on the prefix, which can turn a missing key's 404 into a 403.
    List         = { Action = ["s3:ListBucket"], Resource = [var.bucket_arn] }
    Read         = { Action = ["s3:GetObject"], Resource = ["${local.root}*"] }
    KeepPages    = { Action = ["s3:PutObject", "s3:DeleteObject"], Resource = concat(local.pages, local.feeds) }
    KeepState    = { Action = ["s3:PutObject"], Resource = concat(local.state, ["${local.root}_decisions.txt"]) }
    DropState    = { Action = ["s3:DeleteObject"], Resource = local.state }
    WriteDerived = { Action = ["s3:PutObject"], Resource = concat(local.derived, ["${local.root}index.404.html"]) }
    # A seal goes when its upload is deleted. One of over 5 GB is copied as a multipart upload.
    KeepSeals = { Action = ["s3:PutObject", "s3:PutObjectTagging", "s3:DeleteObject", "s3:AbortMultipartUpload"], Resource = local.seals }
    # A copy has a tag, by which the bucket expires it soon after it is replaced.
    WriteCopies = { Action = ["s3:PutObject", "s3:PutObjectTagging", "s3:AbortMultipartUpload"], Resource = var.copies ? local.copies : [] }
    # A file that someone else wrote is copied there before it is replaced, and every copy is tagged.
    KeepReplaced = { Action = ["s3:PutObjectTagging", "s3:AbortMultipartUpload"], Resource = ["${local.root}_state/replaced/*"] }
    # Also with copies off, to remove those made while they were on.
    DeleteCopies = { Action = ["s3:DeleteObject"], Resource = local.copies }
    # The indexer also takes a commit's folder with slashes in front.
    Prune      = { Action = ["s3:DeleteObject"], Resource = var.allow_prune ? concat(local.commit_uploads, formatlist("%s/*%s", local.root, var.suffixes), local.derived) : [] }
    Invalidate = { Action = ["cloudfront:CreateInvalidation"], Resource = compact([var.distribution_arn]) }
    Log        = { Action = ["logs:CreateLogStream", "logs:PutLogEvents"], Resource = ["${var.log_group_arn}:*"] }
    Announce   = { Action = ["events:PutEvents"], Resource = [var.event_bus_arn], Condition = { "ForAllValues:StringEquals" = { "events:source" = var.event_source } } }
    UseQueues = {
      Action   = ["sqs:ChangeMessageVisibility", "sqs:DeleteMessage", "sqs:GetQueueAttributes", "sqs:ReceiveMessage", "sqs:SendMessage"]
      Resource = var.queue_arns
    }
  }

  function_statements = concat(
    [for sid, grant in local.function_grants : merge({ Sid = sid, Effect = "Allow" }, grant) if length(grant.Resource) > 0],
    # The state that cannot be rebuilt: the decisions, and the pages that someone else wrote.
    [{ Sid = "KeepDecisions", Effect = "Deny", Action = ["s3:DeleteObject"], Resource = formatlist("%s_state/%s", local.root, ["decisions.json", "replaced/*"]) }],
    # The patterns above match at any depth, and so inside another index too.
    [for statement in [{
      Sid      = "LeaveNestedIndexes"
      Effect   = "Deny"
      Action   = ["s3:PutObject", "s3:PutObjectTagging", "s3:DeleteObject"]
      Resource = local.nested
    }] : statement if length(var.nested) > 0],
    local.use_key,
  )
}
