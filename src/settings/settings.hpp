#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/read_options.hpp"
#include "model/site.hpp"

namespace gputally {

/// What a batch script needs at this site. Whatever is empty is left to Slurm.
struct ScriptSettings {
  std::string partition;
  std::string account;
  std::string qos;
  std::string constraint;
  std::string gpu_model;
  Maybe<> cpus_per_gpu;
  Maybe<> memory_gib_per_gpu;
  std::vector<std::string> sbatch_options;
  std::vector<std::string> modules;
  /// Lines of shell, which go in as they are.
  std::vector<std::string> setup;
};

/// Where `gputally job` looks without being told. Whatever is empty is not asked.
struct SourceSettings {
  std::string store;
  std::string prometheus_url;
  std::vector<std::string> recordings;
  /// Whether users may see only their own jobs. If unset, Slurm is asked.
  std::optional<bool> are_jobs_private;
};

struct Settings {
  Site site;
  ScriptSettings script;
  SourceSettings sources;
  ReadOptions reading;
  /// For pseudonyms that are the same from one report to the next.
  std::string anonymise_key;
  std::string prometheus_token;
  Maybe<> prometheus_timeout_s;
  /// For what is measured, in the form that `Rates` takes: a number, a file or a provider. Empty if
  /// there is neither a source nor a constant.
  std::string carbon_source;
  std::string price_source;
  /// The files that were read.
  std::vector<std::string> files;
};

/// The flags that loading needs to know of. Each is empty if not given.
struct SettingsFlags {
  std::string file;
  std::string timezone;
};

/// Each setting comes from the first of these that has it: the flags, the environment, the user's
/// file, the site's file. docs/settings.md describes them.
Settings load_settings(const SettingsFlags& flags);

}  // namespace gputally
