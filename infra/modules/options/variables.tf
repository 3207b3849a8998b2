variable "written" {
  description = "Each of the other variables, by its name, before its type has dropped anything from it."
  type        = any
}

variable "existing_bucket" {
  description = "The root module's existing_bucket."
  type        = object({ kms_key_arn = optional(string) })

  validation {
    condition     = length(try(setsubtract(keys(var.written.existing_bucket), keys(var.existing_bucket)), [])) == 0
    error_message = "Unknown in existing_bucket: ${join(", ", try(setsubtract(keys(var.written.existing_bucket), keys(var.existing_bucket)), []))}. docs/deploy.md lists every attribute."
  }

  validation {
    condition = try(var.existing_bucket.kms_key_arn, null) == null || can(
      regex("^arn:[a-z-]+:kms:[a-z0-9-]+:[0-9]{12}:key/[a-z0-9-]+$", var.existing_bucket.kms_key_arn)
    )
    error_message = "existing_bucket.kms_key_arn is a key's ARN, not its alias or id."
  }
}

variable "cloudfront" {
  description = "The root module's cloudfront."
  type = object({
    enabled         = optional(bool, true)
    domain          = optional(string)
    certificate_arn = optional(string)
    price_class     = optional(string, "PriceClass_All")
    web_acl_arn     = optional(string)
    distribution_id = optional(string)
    path            = optional(string)
  })

  validation {
    condition     = length(setsubtract(keys(var.written.cloudfront), keys(var.cloudfront))) == 0
    error_message = "Unknown in cloudfront: ${join(", ", setsubtract(keys(var.written.cloudfront), keys(var.cloudfront)))}. docs/deploy.md lists every attribute."
  }

  # A certificate may come alone, as the first step of moving a name that is in use.
  validation {
    condition     = var.cloudfront.domain == null || var.cloudfront.certificate_arn != null
    error_message = "cloudfront.domain needs cloudfront.certificate_arn."
  }

  validation {
    condition     = var.cloudfront.domain == null || can(regex("^([a-z0-9-]{1,63}\\.)+[a-z0-9-]{2,63}$", var.cloudfront.domain))
    error_message = "cloudfront.domain is a lower-case host name such as wheels.example.com."
  }

  validation {
    condition     = var.cloudfront.certificate_arn == null || can(regex("^arn:[a-z-]+:acm:us-east-1:", var.cloudfront.certificate_arn))
    error_message = "cloudfront.certificate_arn must be an ACM certificate in us-east-1, wherever the rest is."
  }

  validation {
    condition     = contains(["PriceClass_All", "PriceClass_200", "PriceClass_100"], var.cloudfront.price_class)
    error_message = "cloudfront.price_class is PriceClass_All, PriceClass_200 or PriceClass_100."
  }

  validation {
    condition     = var.cloudfront.web_acl_arn == null || can(regex("^arn:[a-z-]+:wafv2:us-east-1:[0-9]{12}:global/webacl/", var.cloudfront.web_acl_arn))
    error_message = "cloudfront.web_acl_arn is the ARN of a global WAF web ACL."
  }

  validation {
    condition     = var.cloudfront.distribution_id == null || (!var.cloudfront.enabled && can(regex("^[A-Z0-9]+$", var.cloudfront.distribution_id)))
    error_message = "cloudfront.distribution_id is an id such as E2QWRUHAPOMQZL, and goes with enabled = false."
  }

  validation {
    condition     = var.cloudfront.path == null || (var.cloudfront.distribution_id != null && can(regex("^(/[A-Za-z0-9_-][A-Za-z0-9._-]*)+/?$", var.cloudfront.path)))
    error_message = "cloudfront.path is a path such as /rocm, and goes with distribution_id."
  }

  validation {
    condition     = var.cloudfront.enabled || (var.cloudfront.domain == null && var.cloudfront.certificate_arn == null && var.cloudfront.web_acl_arn == null)
    error_message = "With cloudfront.enabled = false, domain, certificate_arn and web_acl_arn have no effect. Give your own address as config.url."
  }
}

variable "oidc" {
  description = "The root module's oidc."
  type = map(object({
    subjects        = optional(list(string), [])
    create_provider = optional(bool, false)
  }))

  validation {
    condition     = length(flatten([for ci, trust in var.oidc : formatlist("${ci}.%s", setsubtract(keys(var.written.oidc[ci]), keys(trust)))])) == 0
    error_message = "Unknown in oidc: ${join(", ", flatten([for ci, trust in var.oidc : formatlist("${ci}.%s", setsubtract(keys(var.written.oidc[ci]), keys(trust)))]))}. docs/deploy.md lists every attribute."
  }

  validation {
    condition     = alltrue([for ci, trust in var.oidc : contains(["github", "buildkite"], ci) && length(trust.subjects) > 0])
    error_message = "oidc takes the keys github and buildkite, each with at least one subject."
  }

  validation {
    condition = alltrue([
      for subject in try(var.oidc["github"].subjects, []) :
      can(regex("^repo:[A-Za-z0-9_.@-]+(@\\*)?/[A-Za-z0-9_.@-]+(@\\*)?:[^$\\s]+$", subject))
    ])
    error_message = "An oidc.github subject is repo:OWNER/REPO:PATTERN or repo:OWNER@ID/REPO@ID:PATTERN, with no wildcard in OWNER or REPO, and no $. An ID may be *."
  }

  validation {
    condition = alltrue([
      for subject in try(var.oidc["buildkite"].subjects, []) :
      can(regex("^organization:[A-Za-z0-9_-]+:pipeline:[A-Za-z0-9_-]+:[^$\\s]+$", subject))
    ])
    error_message = "An oidc.buildkite subject is organization:ORG:pipeline:PIPELINE:PATTERN, with no wildcard in ORG or PIPELINE, and no $."
  }
}

variable "function" {
  description = "The root module's function."
  type = object({
    memory_mb          = optional(number, 1769)
    batch_size         = optional(number, 1)
    upload_concurrency = optional(number, 8)
    work_concurrency   = optional(number, 2)
    log_retention_days = optional(number, 90)
  })

  validation {
    condition     = length(setsubtract(keys(var.written.function), keys(var.function))) == 0
    error_message = "Unknown in function: ${join(", ", setsubtract(keys(var.written.function), keys(var.function)))}. docs/deploy.md lists every attribute."
  }

  validation {
    condition     = var.function.memory_mb >= 512 && var.function.memory_mb <= 10240 && var.function.memory_mb % 1 == 0
    error_message = "function.memory_mb is a whole number from 512 to 10240."
  }

  validation {
    condition     = var.function.batch_size >= 1 && var.function.batch_size <= 100 && var.function.batch_size % 1 == 0
    error_message = "function.batch_size is a whole number from 1 to 100."
  }

  validation {
    condition     = alltrue([for cap in [var.function.upload_concurrency, var.function.work_concurrency] : cap >= 2 && cap <= 1000 && cap % 1 == 0])
    error_message = "function.upload_concurrency and function.work_concurrency are whole numbers from 2 to 1000."
  }

  validation {
    condition     = contains([1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653], var.function.log_retention_days)
    error_message = "function.log_retention_days is a period that CloudWatch Logs offers, such as 30, 90 or 365."
  }
}

variable "alarms" {
  description = "The root module's alarms."
  type = object({
    emails              = optional(set(string), [])
    nightly_lag_hours   = optional(number, 12)
    nightly_silent_days = optional(number, 7)
    download_gb_per_day = optional(number, 1000)
  })

  validation {
    condition     = length(setsubtract(keys(var.written.alarms), keys(var.alarms))) == 0
    error_message = "Unknown in alarms: ${join(", ", setsubtract(keys(var.written.alarms), keys(var.alarms)))}. docs/deploy.md lists every attribute."
  }

  validation {
    condition     = alltrue([for email in var.alarms.emails : can(regex("^[^@\\s]+@[^@\\s]+$", email))])
    error_message = "alarms.emails takes one address an entry."
  }

  validation {
    condition     = var.alarms.nightly_lag_hours > 0
    error_message = "alarms.nightly_lag_hours must be above 0."
  }

  validation {
    condition     = var.alarms.nightly_silent_days >= 0
    error_message = "alarms.nightly_silent_days is a number of days, or 0 for no alarm on a nightly that has stopped."
  }

  validation {
    condition     = var.alarms.download_gb_per_day >= 0
    error_message = "alarms.download_gb_per_day is a number of gigabytes, or 0 for no alarm on downloads."
  }
}
