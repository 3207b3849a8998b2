variable "name" {
  description = "What messages call this config."
  type        = string
}

variable "written" {
  description = "The same value as config, before the type has dropped anything from it."
  type        = any

  # Terraform's own error for a string that is no bool does not say which attribute it is.
  validation {
    condition = alltrue([
      for key in ["copies", "private", "renamed_labels", "root_lists_variants", "sdists", "wheel_variants"] :
      can(tobool(try(var.written[key], null)))
    ])
    error_message = "${var.name}.copies, ${var.name}.private, ${var.name}.renamed_labels, ${var.name}.root_lists_variants, ${var.name}.sdists and ${var.name}.wheel_variants are true or false."
  }
}

# Mirrors lambda_indexer/rules/settings.py, so that a wrong value fails the plan and not the function.
# Reading that schema itself would need Python wherever a plan runs. Instead,
# tests/infra/test_config_agreement.py fails when the two differ.
# An omitted attribute is passed as null, and takes the function's own default.
variable "config" {
  description = "The index's config."
  type = object({
    project             = optional(any) # a name, or a list of names
    variants            = optional(list(string))
    defaults            = optional(list(object({ variant = optional(string), since = optional(string) })), [])
    labels              = optional(list(object({ match = optional(string), variant = optional(string) })), [])
    renamed_labels      = optional(bool)
    shared              = optional(list(string), [])
    sdists              = optional(bool, false)
    link_hosts          = optional(list(string), [])
    aliases             = optional(map(string), {})
    nested              = optional(list(string), [])
    root_lists_variants = optional(bool)
    copies              = optional(bool, false)
    private             = optional(bool, false)
    wheel_variants      = optional(bool, false)
    wheel_labels        = optional(list(string))
    url                 = optional(string)
    repository          = optional(string)
    nightly = optional(object({
      keep           = optional(number)
      order          = optional(string)
      snapshots      = optional(bool)
      prereleases    = optional(list(string))
      stale_days     = optional(number)
      branches       = optional(list(string))
      require_branch = optional(bool)
      architectures  = optional(map(list(string)), {})
      projects       = optional(list(string), [])
    }), {})
    releases = optional(object({
      branches       = optional(list(string))
      require_branch = optional(bool)
      architectures  = optional(map(list(string)), {})
      projects       = optional(list(string), [])
      promote        = optional(string)
      since          = optional(string)
    }), {})
    branches = optional(object({
      match = optional(list(string), [])
      keep  = optional(number)
    }), {})
    retention = optional(object({
      days        = optional(number)
      branch_days = optional(number)
    }), {})
  })
  nullable = false

  # Each list is spelt out twice: a local that read var.config would wait for this very check.
  validation {
    condition     = length([for each in local.written : each.path if !contains(try(keys(flatten([var.config[each.table]])[each.row]), keys(var.config)), each.name)]) == 0
    error_message = "Unknown in ${var.name}: ${join(", ", [for each in local.written : each.path if !contains(try(keys(flatten([var.config[each.table]])[each.row]), keys(var.config)), each.name)])}. docs/config.md lists every key."
  }

  # Terraform would turn the number 0.10 into the version "0.1".
  validation {
    condition     = length([for each in local.values : each.path if each.json != try(each.table == null ? jsonencode(var.config[each.name]) : jsonencode(flatten([var.config[each.table]])[each.row][each.name]), each.json)]) == 0
    error_message = "Of the wrong type in ${var.name}: ${join(", ", [for each in local.values : each.path if each.json != try(each.table == null ? jsonencode(var.config[each.name]) : jsonencode(flatten([var.config[each.table]])[each.row][each.name]), each.json)])}. A version or a name needs quotes; a count, true and false take none."
  }

  validation {
    condition = alltrue([
      for name in concat(local.projects, var.config.shared, var.config.nightly.projects, var.config.releases.projects) :
      can(regex("^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$", name))
    ]) && can(regex("^(null|\".+\"|\\[\"[^\"]+\"(,\"[^\"]+\")*\\])$", jsonencode(var.config.project)))
    error_message = "${var.name}.project, ${var.name}.shared, ${var.name}.nightly.projects and ${var.name}.releases.projects take projects' names, such as vllm."
  }

  validation {
    condition = !anytrue([
      for name in var.config.shared : try(toset([lower(replace(name, "/[._-]+/", "-"))]) == toset([for each in local.projects : lower(replace(each, "/[._-]+/", "-"))]), false)
    ])
    error_message = "${var.name}.shared names ${var.name}.project. Unset ${var.name}.project, so that each project is a main one."
  }

  validation {
    condition     = contains(["version", "commit-time"], coalesce(var.config.nightly.order, "version")) && var.config.nightly.order != ""
    error_message = "${var.name}.nightly.order is version or commit-time."
  }

  validation {
    condition     = alltrue([for kind in coalesce(var.config.nightly.prereleases, []) : try(contains(["a", "b", "rc"], lower(trimspace(kind))), false)])
    error_message = "${var.name}.nightly.prereleases takes a, b and rc."
  }

  validation {
    condition     = contains(["auto", "manual"], coalesce(var.config.releases.promote, "auto")) && var.config.releases.promote != ""
    error_message = "${var.name}.releases.promote is auto or manual."
  }

  validation {
    condition = alltrue([
      for glob in concat(coalesce(var.config.variants, []), var.config.labels[*].match, keys(var.config.nightly.architectures), keys(var.config.releases.architectures)) :
      can(regex("^([a-z0-9.*?]|\\[!?[a-z0-9-]+\\])+$", glob)) &&
      can(regexall(replace(glob, "/[*?]/", "."), "")) # No range runs backwards, as [z-a] does.
    ])
    error_message = "${var.name}.variants, each match in ${var.name}.labels, and the keys of ${var.name}.nightly.architectures and ${var.name}.releases.architectures are lower-case names or globs, such as rocm7.2 or cu[0-9]*."
  }

  validation {
    condition     = alltrue([for entry in var.config.defaults : can(regex("^[a-z0-9]+(\\.[a-z0-9]+)*$", entry.variant))])
    error_message = "Each entry of ${var.name}.defaults needs a variant: one lower-case name, such as cu129."
  }

  validation {
    condition     = alltrue([for rule in var.config.labels : rule.variant == null || can(regex("^[a-z0-9]+(\\.[a-z0-9]+)*$", rule.variant))])
    error_message = "Each variant in ${var.name}.labels is one lower-case name, such as rocm101."
  }

  validation {
    condition     = alltrue([for host in var.config.link_hosts : can(regex("^[A-Za-z0-9-]+(\\.[A-Za-z0-9-]+)*$", host))])
    error_message = "${var.name}.link_hosts takes host names such as files.example.com, with no scheme, port or wildcard."
  }

  validation {
    condition = alltrue([
      for name in concat([for alias in keys(var.config.aliases) : alias if alias != "."], var.config.nested) :
      can(regex("^[a-z][a-z0-9]*([.-][a-z0-9]+)*$", name)) &&
      !can(regex("^((nightly|stable|builds|branch|index\\.html|index\\.json)$|v[0-9]|[0-9a-f]{40})", name))
    ])
    error_message = "Each name in ${var.name}.aliases and ${var.name}.nested is one lower-case folder that starts with a letter and shadows no channel: not a version, a commit, nightly, stable, builds or branch. An alias may also be a single dot."
  }

  validation {
    condition     = length(setintersection(keys(var.config.aliases), var.config.nested)) == 0
    error_message = "A name in ${var.name}.aliases would shadow the index of that name in ${var.name}.nested."
  }

  validation {
    condition = alltrue([
      for target in values(var.config.aliases) :
      can(regex("^(nightly|stable|([0-9]+!)?[0-9]+(\\.[0-9]+)*((a|b|rc)[0-9]+)?(\\.post[0-9]+)?)(/[a-z0-9]+(\\.[a-z0-9]+)*)?$", target))
    ])
    error_message = "Each target in ${var.name}.aliases is nightly, stable or a release, with or without a variant, such as stable/xpu."
  }

  validation {
    condition = alltrue([
      for since in concat(var.config.defaults[*].since, [var.config.releases.since]) : since == null ||
      can(regex("^([0-9]+!)?[0-9]+(\\.[0-9]+)*((a|b|rc)[0-9]+)?(\\.post[0-9]+)?(\\.dev[0-9]*)?$", since))
    ])
    error_message = "${var.name}.releases.since, and each since in ${var.name}.defaults, is a public version, such as 0.10.2.dev11."
  }

  validation {
    condition = length(var.config.defaults) == length(distinct([
      # 1.2.dev, 1.2.0.dev0 and 0!1.02.dev0 are one version. Without their idle zeros they are one text.
      for entry in var.config.defaults : try(replace(replace(entry.since, "/^(?:0+!)?0*|([^0-9])0+/", "$1"), "/\\.+([a-z]|$)/", "$1"), "none")
    ]))
    error_message = "Two entries of ${var.name}.defaults cover the same versions. Give each its own since."
  }

  validation {
    condition = alltrue([
      for url in [var.config.url, try(trimsuffix(trimsuffix(var.config.repository, "/"), ".git"), null)] :
      url == null || can(regex("^https?://[A-Za-z0-9.:\\[\\]-]+(/[A-Za-z0-9._~%+-]+)*/?$", url))
    ]) && !can(regex("/\\.git/?$", var.config.repository))
    error_message = "${var.name}.url and ${var.name}.repository are plain http or https URLs."
  }

  validation {
    condition     = alltrue([for keep in [var.config.nightly.keep, var.config.branches.keep] : contains(range(1, 201), coalesce(keep, 1))])
    error_message = "${var.name}.nightly.keep and ${var.name}.branches.keep are whole numbers from 1 to 200."
  }

  validation {
    condition     = alltrue([for days in values(var.config.retention) : days >= 1 && days <= 36500 && days % 1 == 0 if days != null])
    error_message = "${var.name}.retention.days and ${var.name}.retention.branch_days are whole numbers from 1 to 36500."
  }

  validation {
    condition     = alltrue([for days in [coalesce(var.config.nightly.stale_days, 1)] : days == floor(days) && days >= 1 && days <= 36500])
    error_message = "${var.name}.nightly.stale_days is a whole number from 1 to 36500."
  }

  validation {
    condition     = !var.config.wheel_variants || length(coalesce(var.config.wheel_labels, [])) > 0
    error_message = "${var.name}.wheel_variants needs ${var.name}.wheel_labels, the labels that auto/ must wait for. Without them a GPU machine would get the CPU build whenever that finishes first."
  }

  validation {
    condition     = alltrue([for label in coalesce(var.config.wheel_labels, []) : can(regex("^[0-9a-z_.]+$", label))])
    error_message = "${var.name}.wheel_labels takes labels of lower-case letters, digits, dots and underscores, such as cu13."
  }

  validation {
    condition = alltrue([
      for glob in concat(coalesce(var.config.nightly.branches, []), coalesce(var.config.releases.branches, []), var.config.branches.match) :
      can(regex("[^\\pZ\\pC]", glob)) # Neither a space nor a control character.
    ])
    error_message = "${var.name}.nightly.branches, ${var.name}.releases.branches and ${var.name}.branches.match take no empty entry."
  }

  validation {
    condition     = alltrue([for name in flatten([values(var.config.nightly.architectures), values(var.config.releases.architectures)]) : can(regex("^[a-z0-9_]+$", name))])
    error_message = "${var.name}.nightly.architectures and ${var.name}.releases.architectures take names such as x86_64 and aarch64."
  }

  # Each name is paired with whether it must be a known variant; each glob becomes a regex.
  validation {
    condition = alltrue([
      for pair in concat(
        [for key in keys(merge(var.config.nightly.architectures, var.config.releases.architectures)) : [key, true] if can(regex("^[a-z0-9]+(\\.[a-z0-9]+)*$", key)) && !(var.config.wheel_variants && can(regex("^auto($|\\.)", key)))],
        [for target in compact(values(var.config.aliases)) : [basename(target), true] if strcontains(target, "/") && !(var.config.wheel_variants && endswith(target, "/auto"))],
        [for project in local.projects : [lower(project), false] if !can(regex("[._-]", project))],
        [for folder in ["auto"] : [folder, false] if var.config.wheel_variants],
        ) : pair[1] == anytrue([
          for glob in concat(coalesce(var.config.variants, ["cpu", "cu[0-9]*", "rocm*", "xpu", "tpu"]), var.config.defaults[*].variant, compact(var.config.labels[*].variant)) :
          can(regex("^${replace(replace(replace(replace(glob, ".", "\\."), "*", ".*"), "?", "."), "[!", "[^")}$", pair[0]))
      ])
    ]) && !(var.config.wheel_variants && anytrue([for project in local.projects : lower(project) == "auto"]))
    error_message = "Each key of ${var.name}.nightly.architectures and ${var.name}.releases.architectures, and each variant in ${var.name}.aliases, must be a known variant, and ${var.name}.project must not be one. With ${var.name}.wheel_variants, no variant or project may be named auto."
  }

  # The function checks its whole environment, but on a first apply not before the queues exist.
  validation {
    condition     = length(base64gzip(jsonencode(var.config))) <= 3000
    error_message = "${var.name} takes ${length(base64gzip(jsonencode(var.config)))} characters when compressed, and 3000 fit in Lambda's 4 KB of environment. Use globs in place of long lists."
  }
}
