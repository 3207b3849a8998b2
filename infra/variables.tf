# An object type drops a misspelt attribute without a word. So each variable that takes an object is
# of any type here, and has its type, defaults and checks in modules/options or modules/config.

variable "name" {
  description = "Starts the name of every resource but the bucket. Unique within the account."
  type        = string
  default     = "wheel-index"
  nullable    = false

  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{0,39}$", var.name))
    error_message = "name takes up to 40 lower-case letters, digits and hyphens, and starts with a letter."
  }
}

variable "bucket_name" {
  description = "The bucket that holds the wheels and the pages."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$", var.bucket_name))
    error_message = "bucket_name takes 3 to 63 lower-case letters, digits, dots and hyphens, with no s3:// in front."
  }
}

variable "existing_bucket" {
  description = "Set it, if only to {}, to use a bucket that exists in this account and region. Its settings, policy and notifications are left alone. kms_key_arn is its default key, if it has one."
  type        = any
  default     = null
}

variable "key_prefix" {
  description = "The folder of the bucket that holds the index, such as wheels. It is no part of the index's URLs."
  type        = string
  default     = ""
  nullable    = false

  validation {
    condition     = length(var.key_prefix) <= 64 && can(regex("^([A-Za-z0-9_-][A-Za-z0-9._-]*(/|$))*$", var.key_prefix))
    error_message = "key_prefix takes up to 64 characters: folders of letters, digits, dots, hyphens and underscores, none starting with a dot, and no leading slash."
  }

  validation {
    condition     = var.publish_whole_bucket || var.existing_bucket == null || var.key_prefix != ""
    error_message = "With existing_bucket and no key_prefix, the index's address serves the bucket's other files too, such as every .json, .log and .zip. Set key_prefix to the index's folder, or publish_whole_bucket = true if nothing in the bucket must stay private."
  }
}

variable "publish_whole_bucket" {
  description = "Says that every file of an existing bucket with no key_prefix is meant to be served. Until then the plan fails."
  type        = bool
  default     = false
  nullable    = false
}

variable "force_destroy" {
  description = "Lets destroy delete a new bucket with every wheel in it, as after a trial. It counts once it has been applied."
  type        = bool
  default     = false
  nullable    = false
}

variable "paused" {
  description = "True holds back upload events and the sweep, so that only an operator's call writes. An existing bucket must set it."
  type        = bool
  default     = null

  validation {
    condition     = var.paused != null || var.existing_bucket == null
    error_message = "With existing_bucket, set paused: true until you have read a dry run of reindex, since the first sweep rewrites the bucket's pages; then false."
  }
}

variable "allow_prune" {
  description = "Lets the function delete uploaded wheels, which a confirmed prune and config.retention need."
  type        = bool
  default     = false
  nullable    = false
}

variable "forbid_overwrite" {
  description = "The uploader policy refuses an upload without If-None-Match. wheel-upload sends it; aws s3 cp needs --no-overwrite, which only a recent AWS CLI v2 has."
  type        = bool
  default     = false
  nullable    = false
}

variable "noncurrent_version_days" {
  description = "How long a new bucket keeps a deleted or overwritten object. A copy is kept for one day."
  type        = number
  default     = 7
  nullable    = false

  validation {
    condition     = var.noncurrent_version_days >= 1 && var.noncurrent_version_days % 1 == 0
    error_message = "noncurrent_version_days is a whole number, 1 or more."
  }
}

variable "cloudfront" {
  description = "The distribution. A domain needs certificate_arn, from ACM in us-east-1. With enabled = false, distribution_id may name one of your own for the function to invalidate, and path is where it serves this index, such as /rocm."
  type        = any
  default     = {}
  nullable    = false
}

variable "oidc" {
  description = "CI that may assume the uploader role, keyed github or buildkite. subjects are patterns for the token's sub claim. An account holds one provider for each; create_provider makes it."
  type        = any
  default     = {}
  nullable    = false
}

variable "package_path" {
  description = "The zip that make package builds. By default, the one in the checkout that holds this module."
  type        = string
  default     = null
}

variable "function" {
  description = "The function's size, how many may work on uploads and on reindex or sweep tasks at once, and how long logs stay."
  type        = any
  default     = {}
  nullable    = false
}

variable "sweep_schedule" {
  description = "When the sweep runs, as an EventBridge rate() or cron() expression."
  type        = string
  default     = "rate(1 hour)"
  nullable    = false

  validation {
    condition     = can(regex("^(rate\\((1 (minute|hour|day)|([2-9]|[1-9][0-9]+) (minute|hour|day)s)\\)|cron\\((\\S+ ){5}\\S+\\))$", var.sweep_schedule))
    error_message = "sweep_schedule is such as rate(1 hour), rate(6 hours) or cron(0 3 * * ? *)."
  }
}

variable "alarms" {
  description = "Who is mailed, how much older than a new upload the nightly build on offer may be, how long nightly may have no new build, and how much may be downloaded in a day. For the last two, 0 means no alarm."
  type        = any
  default     = {}
  nullable    = false
}

variable "tags" {
  description = "Tags for every resource that takes them."
  type        = map(string)
  default     = {}
  nullable    = false
}
