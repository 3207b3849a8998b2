variable "bucket_arn" {
  description = "The index's bucket."
  type        = string
}

variable "prefix" {
  description = "Empty, or a folder with its trailing slash."
  type        = string
}

variable "suffixes" {
  description = "How the key of each kind of upload ends."
  type        = list(string)
  default     = [".whl"]
}

variable "nested" {
  description = "The top-level folders that hold indexes of their own."
  type        = list(string)
  default     = []
}

variable "kms_key_arn" {
  description = "The bucket's key, or null."
  type        = string
}

variable "queue_arns" {
  description = "The upload, work and dead-letter queues."
  type        = list(string)
}

variable "log_group_arn" {
  description = "The function's log group."
  type        = string
}

variable "distribution_arn" {
  description = "The distribution in front of the bucket, or null."
  type        = string
}

variable "event_bus_arn" {
  description = "The bus that takes the function's events."
  type        = string
}

variable "event_source" {
  description = "The source that those events name."
  type        = string
}

variable "copies" {
  description = "Whether the function keeps fixed-URL copies."
  type        = bool
}

variable "allow_prune" {
  description = "Whether the function may delete uploaded files."
  type        = bool
}

variable "forbid_overwrite" {
  description = "Whether an upload must be conditional."
  type        = bool
}
