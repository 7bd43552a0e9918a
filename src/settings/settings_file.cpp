#include "settings/settings_file.hpp"

#include <cmath>
#include <filesystem>
#include <fstream>
#include <functional>
#include <initializer_list>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "model/host_list.hpp"

namespace gputally {
namespace {

/// A value in the file, with its key, so that every complaint can say where it is.
class Entry {
 public:
  using Reader = std::function<void(const Entry&)>;

  Entry(std::string key, const toml::node& node) : key_(std::move(key)), node_(node) {}

  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] bool is_table() const { return node_.is_table(); }
  [[nodiscard]] bool is_number() const { return node_.is_number(); }

  [[noreturn]] void fail(std::string_view cause, std::string remedy) const {
    const toml::source_region& where = node_.source();
    throw Error(fmt::format("{}:{}: '{}' {}", where.path ? *where.path : "settings",
                            where.begin.line, excerpt(key_), cause),
                std::move(remedy));
  }

  [[nodiscard]] std::string text() const {
    if (!node_.is_string()) fail("is not text", "Put it in double quotes.");
    return to_clean_utf8(node_.value_or(std::string_view{}));
  }

  [[nodiscard]] double number() const {
    const double value = node_.is_number() ? node_.value_or(-1.0) : -1;
    if (std::isnan(value) || value < 0 || value >= 1e9)
      fail("is not a number from 0 to a billion", "Write it without quotes, as in 2.5.");
    return value;
  }

  [[nodiscard]] double wall_s() const {
    const toml::date_time when = node_.is_date() ? toml::date_time(node_.as_date()->get())
                                                 : node_.value_or(toml::date_time{});
    if (!(node_.is_date() || node_.is_date_time()) || when.offset) {
      fail("is not a local date or time",
           "Write it without quotes or an offset, as in 2025-03-01 or 2025-03-01T08:00:00.");
    }
    return wall_s_of({.year = when.date.year, .month = when.date.month, .day = when.date.day}) +
           (when.time.hour * kHour) + (when.time.minute * kMinute) + when.time.second;
  }

  /// A list, or one value that stands for a list of one.
  [[nodiscard]] std::vector<Entry> elements() const {
    if (!node_.is_array()) return {*this};
    std::vector<Entry> entries;
    for (const toml::node& element : *node_.as_array()) entries.emplace_back(key_, element);
    return entries;
  }

  [[nodiscard]] std::vector<std::string> texts() const {
    std::vector<std::string> all;
    for (const Entry& element : elements()) all.push_back(element.text());
    return all;
  }

  [[nodiscard]] std::vector<Entry> members() const {
    if (!is_table()) fail("is not a table", fmt::format("Begin it with a line [{}].", key_));
    std::vector<Entry> entries;
    for (const auto& [key, value] : *node_.as_table())
      entries.emplace_back(std::string(key.str()), value);
    return entries;
  }

  /// Hands each member to the reader of its key. A misspelt key would be silently wrong, so it
  /// fails.
  void read(std::initializer_list<std::pair<std::string_view, Reader>> readers) const {
    for (const Entry& member : members()) {
      const auto* reader = std::ranges::find_if(
          readers, [&](const auto& each) { return each.first == member.key(); });
      if (reader == readers.end()) {
        member.fail("is not a setting", fmt::format("The settings here are: {}.",
                                                    fmt::join(readers | std::views::keys, ", ")));
      }
      reader->second(member);
    }
  }

 private:
  std::string key_;
  const toml::node& node_;
};

Entry::Reader into(std::string& text) {
  return [&](const Entry& entry) { text = entry.text(); };
}
Entry::Reader into(std::vector<std::string>& texts) {
  return [&](const Entry& entry) { texts = entry.texts(); };
}
template <typename Number>
Entry::Reader into(Number& number, double scale = 1) {
  return [&number, scale](const Entry& entry) {
    number = static_cast<Number>(entry.number() * scale);
  };
}

Entry::Reader into_time(Maybe<>& wall_s) {
  return [&](const Entry& entry) { wall_s = entry.wall_s(); };
}
Entry::Reader into_nodes(std::vector<std::string>& nodes) {
  return [&](const Entry& entry) {
    for (const std::string& list : entry.texts()) {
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
              {"memory_gib_per_node", into(pool.memory_mib_per_node, 1024)},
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
              {"active_util_pct", into(thresholds.active_util_pct)},
              {"stalled_util_pct", into(thresholds.stalled_util_pct)},
              {"stalled_sm_pct", into(thresholds.stalled_sm_pct)},
              {"stalled_power_share", into(thresholds.stalled_power_share)},
              {"idle_tail_minutes", into(thresholds.idle_tail_s, kMinute)},
              {"low_util_pct", into(thresholds.low_util_pct)},
              {"hot_gpu_c", into(thresholds.hot_gpu_c)}});
}

void read_zone(const Entry& entry, ReadOptions& reading) {
  const std::string name = entry.text();
  try {
    reading.zone = TimeZone::named(name);
  } catch (const Error& error) {
    entry.fail(fmt::format("is an {}", error.what()), error.remedy());
  }
}

/// What one settings file says about a rate.
struct RateChoice {
  Maybe<> constant;
  std::string source;

  /// A file of rates is looked for beside the settings, since jobs run anywhere.
  void read_source(const Entry& entry, const std::filesystem::path& settings_path) {
    source = entry.is_number() ? fmt::to_string(entry.number()) : entry.text();
    const bool is_number = source.find_first_not_of("0123456789.,+- ") == std::string::npos;
    if (!is_number && !contains(source, ":")) source = settings_path.parent_path() / source;
  }

  /// A source outranks a constant in the same file, and either outranks both in an earlier file.
  void apply(Maybe<>& site_constant, std::string& chosen_source) const {
    site_constant = constant.or_else(site_constant);
    if (constant) chosen_source = fmt::to_string(*constant);
    if (!source.empty()) chosen_source = source;
  }
};

template <typename T>
std::vector<T> read_each(const std::vector<Entry>& entries, T (*read)(const Entry&)) {
  std::vector<T> all;
  std::ranges::transform(entries, std::back_inserter(all), read);
  return all;
}

toml::table parse_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (char c = 0; text.size() <= limits::kSettingsBytes && file.get(c);) text += c;
  if (!file.eof()) {
    throw Error(fmt::format("{}: cannot read the settings", path),
                fmt::format("Check that it is a file of at most {} MiB that you may read.",
                            limits::kSettingsBytes / limits::kMiB));
  }
  try {
    return toml::parse(to_clean_utf8(text), path);
  } catch (const toml::parse_error& error) {
    throw Error(fmt::format("{}:{}: {}", path, error.source().begin.line, error.description()),
                "The settings are in TOML; `gputally example` writes a file to start from.");
  }
}

}  // namespace

void apply_settings_file(const std::string& path, Settings& settings) {
  const toml::table document = parse_file(path);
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
          {"outage",
           [&](const Entry& entry) { site.outages = read_each(entry.elements(), read_outage); }},
          {"exempt",
           [&](const Entry& entry) {
             site.exemptions = read_each(entry.elements(), read_exemption);
           }},
          {"sample_columns",
           [&](const Entry& entry) {
             reading.sample_columns = read_each(entry.members(), read_mapping);
           }},
          {"anonymise_key", into(settings.anonymise_key)},
          {"pool",
           [&](const Entry& entry) { site.pools = read_each(entry.elements(), read_pool); }},
          {"workload",
           [&](const Entry& entry) {
             site.workload_rules = read_each(entry.elements(), read_workload);
           }},
          {"job_columns",
           [&](const Entry& entry) {
             reading.job_columns = read_each(entry.members(), read_mapping);
           }},
          {"states", [&](const Entry& entry) { read_states(entry, reading); }},
          {"thresholds", [&](const Entry& entry) { read_thresholds(entry, site.thresholds); }},
      });
  carbon.apply(site.carbon_g_per_kwh, settings.carbon_source);
  price.apply(site.price_per_kwh, settings.price_source);
}

}  // namespace gputally
