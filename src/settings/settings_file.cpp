#include "settings/settings_file.hpp"

#include <filesystem>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "model/host_list.hpp"
#include "model/node_limit.hpp"
#include "settings/toml_entry.hpp"
#include "settings/toml_file.hpp"

namespace gputally {
namespace {

using settings_toml::Entry;
using settings_toml::into;
using settings_toml::parse_file;
using settings_toml::read_each;

Entry::Reader into_time(Maybe<>& wall_s) {
  return [&](const Entry& entry) { wall_s = entry.wall_s(); };
}

/// Its neighbours are in percent, and 25 for 0.25 would make every busy GPU stalled.
Entry::Reader into_share(double& share) {
  return [&](const Entry& entry) {
    share = entry.number();
    if (share > 1) entry.fail("is above 1", "Give a share, such as 0.25 for 25%.");
  };
}

Entry::Reader into_percent(double& percent) {
  return [&](const Entry& entry) {
    percent = entry.number();
    if (percent > 100) entry.fail("is above 100", "Give a percentage, such as 25 for 25%.");
  };
}

void check_nodes(const Entry& entry, std::size_t nodes) {
  if (nodes > kMostNodes) {
    entry.fail(fmt::format("makes more than {}", counted(kMostNodes, "node")),
               "Check the ranges in the lists of nodes.");
  }
}

/// Pools or outages.
template <typename T>
std::vector<T> read_with_nodes(const Entry& list, T (*read)(const Entry&)) {
  std::vector<T> all;
  std::size_t nodes = 0;
  for (const Entry& entry : list.elements()) {
    nodes += all.emplace_back(read(entry)).nodes.size();
    check_nodes(entry, nodes);
  }
  return all;
}

Entry::Reader into_nodes(std::vector<std::string>& nodes) {
  return [&](const Entry& entry) {
    for (const std::string& list : entry.texts()) {
      check_nodes(entry, nodes.size());
      if (for_each_host(list, [&](std::string_view node) { nodes.emplace_back(node); })) continue;
      entry.fail(fmt::format("is not a list of up to {}", counted(limits::kHostsInList, "host")),
                 "Write it as Slurm does: gpu[01-16,20].");
    }
  };
}

Outage read_outage(const Entry& entry) {
  Outage outage;
  entry.read({{"nodes", into_nodes(outage.nodes)},
              {"from", into_time(outage.from_s)},
              {"until", into_time(outage.until_s)}});
  if (outage.nodes.empty())
    entry.fail("has no nodes", "Add a line such as nodes = \"gpu[01-04]\".");
  if (outage.until_s <= outage.from_s)
    entry.fail("ends before it begins", "Make until later than from.");
  return outage;
}

GpuPool read_pool(const Entry& entry) {
  GpuPool pool;
  Maybe<> gpus;
  Maybe<> gpus_per_node;
  entry.read({{"gpus", into(gpus)},
              {"gpus_per_node", into(gpus_per_node)},
              {"cpus_per_node", into(pool.cpus_per_node)},
              {"memory_gib_per_node", into(pool.memory_mib_per_node, kMibInGib)},
              {"nodes", into_nodes(pool.nodes)},
              {"model", [&](const Entry& model) { pool.model = lower(model.text()); }},
              {"from", into_time(pool.from_s)},
              {"until", into_time(pool.until_s)}});
  const Maybe<> on_nodes =
      pool.nodes.empty() ? Maybe<>{} : gpus_per_node * static_cast<double>(pool.nodes.size());
  if (!gpus.or_else(on_nodes) || (gpus && on_nodes && gpus != on_nodes)) {
    entry.fail("does not have one size", "Give it either gpus, or nodes and gpus_per_node.");
  }
  if (pool.until_s <= pool.from_s)
    entry.fail("ends before it begins", "Make until later than from.");
  pool.gpus = *gpus.or_else(on_nodes);
  return pool;
}

WorkloadRule read_rule(const Entry& entry, std::string_view name_key) {
  WorkloadRule rule;
  entry.read({{name_key, into(rule.type)},
              {"names", into(rule.names)},
              {"users", into(rule.users)},
              {"accounts", into(rule.accounts)},
              {"partitions", into(rule.partitions)},
              {"qos", into(rule.qos)},
              {"min_gpus", into(rule.min_gpus)},
              {"max_gpus", into(rule.max_gpus)}});
  if (rule.type.empty())
    entry.fail(fmt::format("has no {}", name_key),
               fmt::format("Add a line {} = \"...\".", name_key));
  return rule;
}

WorkloadRule read_workload(const Entry& entry) { return read_rule(entry, "type"); }
WorkloadRule read_exemption(const Entry& entry) { return read_rule(entry, "reason"); }

ColumnMapping read_mapping(const Entry& entry) {
  ColumnMapping mapping{.meaning = entry.key()};
  if (entry.is_table()) {
    entry.read({{"column", into(mapping.column)}, {"unit", into(mapping.unit)}});
  } else {
    mapping.column = entry.text();
  }
  if (folded(mapping.column).empty())
    entry.fail("names no column", "Give it the column's name in the header.");
  return mapping;
}

void read_states(const Entry& entry, ReadOptions& reading) {
  for (const Entry& word : entry.members()) {
    const auto state = parse_state(word.text());
    if (!state)
      word.fail("is given an unknown state",
                "Use one of Slurm's, such as completed, failed, cancelled or timeout.");
    reading.states[folded(word.key())] = *state;
  }
}

void read_thresholds(const Entry& entry, Thresholds& thresholds) {
  entry.read({{"long_run_hours", into(thresholds.long_run_s, kHour)},
              {"crash_loop_failures", into(thresholds.crash_loop_failures)},
              {"crash_minutes", into(thresholds.crash_s, kMinute)},
              {"interactive_hold_hours", into(thresholds.interactive_hold_s, kHour)},
              {"limit_over_need", into(thresholds.limit_over_need)},
              {"active_util_pct", into_percent(thresholds.active_util_pct)},
              {"stalled_util_pct", into_percent(thresholds.stalled_util_pct)},
              {"stalled_sm_pct", into_percent(thresholds.stalled_sm_pct)},
              {"stalled_power_share", into_share(thresholds.stalled_power_share)},
              {"idle_tail_minutes", into(thresholds.idle_tail_s, kMinute)},
              {"low_util_pct", into_percent(thresholds.low_util_pct)},
              {"hot_gpu_c", into(thresholds.hot_gpu_c)}});
}

void read_script(const Entry& entry, ScriptSettings& script) {
  entry.read({{"partition", into(script.partition)},
              {"account", into(script.account)},
              {"qos", into(script.qos)},
              {"constraint", into(script.constraint)},
              {"gpu_model", into(script.gpu_model)},
              {"cpus_per_gpu", into(script.cpus_per_gpu)},
              {"memory_gib_per_gpu", into(script.memory_gib_per_gpu)},
              {"sbatch_options", into(script.sbatch_options)},
              {"modules", into(script.modules)},
              {"setup", into(script.setup)}});
}

/// Paths count from the settings' folder, or with `~/` from the reader's home.
void read_sources(const Entry& entry, const std::filesystem::path& settings_path,
                  SourceSettings& sources) {
  const auto path_of = [&](const Entry& named) -> std::string {
    const std::string path = named.text();
    if (path.starts_with("~/")) return environment_variable("HOME").value_or("~") + path.substr(1);
    return path.empty() ? path : (settings_path.parent_path() / path).string();
  };
  entry.read({{"store", [&](const Entry& store) { sources.store = path_of(store); }},
              {"prometheus", into(sources.prometheus_url)},
              {"recordings",
               [&](const Entry& folders) {
                 sources.recordings.clear();
                 for (const Entry& folder : folders.elements())
                   sources.recordings.push_back(path_of(folder));
               }},
              // A user's file cannot undo the site's.
              {"private_jobs", [&](const Entry& privacy) {
                 sources.are_jobs_private =
                     privacy.flag() || sources.are_jobs_private.value_or(false);
               }}});
}

void read_zone(const Entry& entry, ReadOptions& reading) {
  const std::string name = entry.text();
  try {
    reading.zone = TimeZone::named(name);
  } catch (const Error& error) {
    entry.fail(fmt::format("is an {}", error.what()), error.remedy());
  }
}

/// See predict_tables.hpp.
void leave_to_predict(const Entry& /*entry*/) {}

/// What one settings file says about a rate.
struct RateChoice {
  Maybe<> constant;
  std::string source;

  /// A file of rates is looked for beside the settings, since jobs run anywhere.
  void read_source(const Entry& entry, const std::filesystem::path& settings_path) {
    source = entry.is_number() ? fmt::to_string(entry.number()) : entry.text();
    const bool is_number =
        entry.is_number() || source.find_first_not_of("0123456789.,+- ") == std::string::npos;
    if (!is_number && !contains(source, ":")) source = settings_path.parent_path() / source;
  }

  /// A source outranks a constant in the same file, and either outranks both in an earlier file.
  void apply(Maybe<>& site_constant, std::string& chosen_source) const {
    site_constant = constant.or_else(site_constant);
    if (constant) chosen_source = fmt::to_string(*constant);
    if (!source.empty()) chosen_source = source;
  }
};

}  // namespace

void apply_settings_file(const std::string& path, Settings& settings) {
  const toml::table document =
      parse_file(path, "The settings are in TOML; `gputally example` writes a file to start from.");
  if (!document.empty()) settings.files.push_back(path);
  Site& site = settings.site;
  ReadOptions& reading = settings.reading;
  const auto read_prices = [&](const Entry& prices) {
    for (const Entry& price : prices.members())
      site.price_per_gpu_hour_by_model[lower(price.key())] = price.number();
  };
  RateChoice carbon;
  RateChoice price;
  Entry("", document)
      .read({
          {"name", into(site.name)},
          {"timezone", [&](const Entry& entry) { read_zone(entry, reading); }},
          {"currency", into(site.currency)},
          {"price_per_gpu_hour", into(site.price_per_gpu_hour)},
          {"price_per_gpu_hour_by_model", read_prices},
          {"price_per_kwh", into(price.constant)},
          {"price_source", [&](const Entry& entry) { price.read_source(entry, path); }},
          {"carbon_g_per_kwh", into(carbon.constant)},
          {"carbon_source", [&](const Entry& entry) { carbon.read_source(entry, path); }},
          {"pue",
           [&](const Entry& entry) {
             site.pue = entry.number();
             if (site.pue < 1.0)
               entry.fail("is below 1",
                          "Give the facility's energy over the servers', such as 1.25.");
           }},
          {"script", [&](const Entry& entry) { read_script(entry, settings.script); }},
          {"sources", [&](const Entry& entry) { read_sources(entry, path, settings.sources); }},
          {"outage",
           [&](const Entry& entry) { site.outages = read_with_nodes(entry, read_outage); }},
          {"exempt",
           [&](const Entry& entry) {
             site.exemptions = read_each(entry.elements(), read_exemption);
           }},
          {"sample_columns",
           [&](const Entry& entry) {
             reading.sample_columns = read_each(entry.members(), read_mapping);
           }},
          {"anonymise_key", into(settings.anonymise_key)},
          {"pool", [&](const Entry& entry) { site.pools = read_with_nodes(entry, read_pool); }},
          {"workload",
           [&](const Entry& entry) {
             site.workload_rules = read_each(entry.elements(), read_workload);
           }},
          {"job_columns",
           [&](const Entry& entry) {
             reading.job_columns = read_each(entry.members(), read_mapping);
           }},
          {"gpu", leave_to_predict},
          {"predict", leave_to_predict},
          {"states", [&](const Entry& entry) { read_states(entry, reading); }},
          {"thresholds", [&](const Entry& entry) { read_thresholds(entry, site.thresholds); }},
      });
  carbon.apply(site.carbon_g_per_kwh, settings.carbon_source);
  price.apply(site.price_per_kwh, settings.price_source);
}

}  // namespace gputally
