#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>
#include <mutex>
#include <set>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>

#include "base/parallel.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"
#include "history/usage/devices.hpp"
#include "history/usage/replay.hpp"
#include "history/usage/rows.hpp"
#include "history/usage/stored_usage.hpp"
#include "model/device_order.hpp"
#include "model/host_list.hpp"
#include "model/stored_samples.hpp"

namespace gputally::history {
namespace {

std::string short_name_of(std::string_view node) {
  return samples::without_domain(samples::without_port(node));
}

/// What one thread makes of its share of the devices.
struct ReplayShare {
  Telemetry telemetry;
  ReplayTotals totals;
  std::unordered_map<std::int64_t, OwnerId> owners;
  /// Copied from the registry, which grows meanwhile.
  std::vector<samples::Edges> owner_edges{2};
  std::int64_t overlapping_records = 0;

  void merge(const ReplayShare& other) {
    for (const auto& [number, slot] : other.telemetry.slots) telemetry.slots[number].merge(slot);
    telemetry.gaps += other.telemetry.gaps;
    telemetry.counter_resets += other.telemetry.counter_resets;
    totals.merge(other.totals);
    overlapping_records += other.overlapping_records;
  }
};

class UsageReading {
 public:
  UsageReading(store::Database& database, const UsageRequest& request, const Site& site,
               const JobTable& table, bool is_dated)
      : database_(database),
        request_(request),
        thresholds_(site.thresholds),
        is_dated_(is_dated),
        days_(is_dated ? request.period : Period{.begin_s = -HUGE_VAL, .end_s = HUGE_VAL}),
        jobs_(table, site),
        devices_(jobs_) {}

  ReplayShare run() {
    const std::vector<std::uint32_t> chosen = choose_devices();
    std::vector<ReplayShare> shares(
        std::clamp<std::size_t>(chosen.size(), 1, std::max(1U, request_.threads)));
    std::atomic<std::size_t> next = 0;
    std::vector<Device> devices(chosen.size());
    std::vector<std::function<void()>> tasks;
    tasks.reserve(shares.size());
    for (ReplayShare& share : shares) {
      tasks.emplace_back([&] {
        for (std::size_t at = next++; at < chosen.size(); at = next++)
          devices[at] = replay(chosen[at], share);
      });
    }
    run_in_parallel(static_cast<unsigned>(tasks.size()), tasks);
    ReplayShare all;
    for (const ReplayShare& share : shares) all.merge(share);
    std::erase_if(devices, [](const Device& device) { return device.stretches.empty(); });
    sort_devices(devices);
    all.telemetry.devices = std::move(devices);
    renumber_owners(all.telemetry);
    return all;
  }

 private:
  /// A row counts first if it has days in the period, since a card can move to another node.
  std::vector<std::uint32_t> choose_devices() {
    std::set<std::string> nodes;
    for (const std::string& node : request_.nodes) nodes.insert(short_name_of(node));
    const auto is_wanted = [&](const std::string& node) {
      return nodes.empty() || nodes.contains(short_name_of(node));
    };
    std::vector<DeviceRow> others;
    std::set<std::uint32_t> chosen;
    for (DeviceRow& row : read_device_rows(database_)) {
      if (!row.node.empty() && !is_wanted(row.node)) continue;
      const auto days = database_.query(
          "SELECT 1 FROM usage_days WHERE device = ? AND day BETWEEN ? AND ? LIMIT 1",
          {row.id, days_.first, days_.last});
      if (days.empty()) {
        others.push_back(std::move(row));
      } else {
        chosen.insert(devices_.add(row));
      }
    }
    for (const DeviceRow& row : others) devices_.add(row);
    std::erase_if(chosen,
                  [&](std::uint32_t device) { return !is_wanted(devices_.device(device).node); });
    return {chosen.begin(), chosen.end()};
  }

  /// Those of the period and one on either side, from which a step may lead into it.
  std::multimap<std::int64_t, std::int64_t> rows_by_day(std::uint32_t device) {
    const std::scoped_lock lock(mutex_);
    std::multimap<std::int64_t, std::int64_t> rows;
    for (const std::int64_t row : devices_.rows_of(device)) {
      database_.for_each_row(
          "SELECT day FROM usage_days WHERE device = ? AND day BETWEEN ? AND ?",
          {row, days_.first - 1, days_.last + 1},
          [&](const store::Statement& each) { rows.emplace(each.whole(0), row); });
    }
    return rows;
  }

  Day read_day_of(std::int64_t row, std::int64_t day) {
    std::unique_lock lock(mutex_);
    const std::string record = read_record(database_, row, day);
    progress_.advance(record.size());
    lock.unlock();
    return day_in(record, day, database_.path());
  }

  OwnerId owner_of(std::int64_t tag, ReplayShare& share) {
    if (std::cmp_less_equal(tag, kSeveralOwners)) return static_cast<OwnerId>(tag);
    // One that was forgotten is still someone.
    const auto [known, is_new] = share.owners.try_emplace(tag, kSeveralOwners);
    if (!is_new) return known->second;
    const std::scoped_lock lock(mutex_);
    DeviceRegistry& registry = devices_.registry();
    if (const std::optional<Owner> owner = read_owner(database_, tag)) {
      known->second = registry.owner_of(
          {.job = owner->job, .pod = owner->pod, .pod_namespace = owner->pod_namespace});
    }
    share.owner_edges.resize(registry.owner_edges().size());
    share.owner_edges[known->second] = registry.owner_edges()[known->second];
    return known->second;
  }

  Device replay(std::uint32_t number, ReplayShare& share) {
    Device device = devices_.device(number);
    device.is_dated = is_dated_;
    const auto* node = jobs_.find_node(device.node);
    Replay replay({.telemetry = share.telemetry,
                   .device = device,
                   .since_ms = window_edge_ms(request_.period.begin_s),
                   .until_ms = window_edge_ms(request_.period.end_s),
                   .node_edges = node == nullptr ? nullptr : &node->edges,
                   .owner_edges = share.owner_edges,
                   .thresholds = thresholds_,
                   .calendar = request_.calendar},
                  share.totals, [&](std::int64_t tag) { return owner_of(tag, share); });
    const auto rows = rows_by_day(number);
    for (auto row = rows.begin(); row != rows.end();) {
      Day day = read_day_of(row->second, row->first);
      for (++row; row != rows.end() && row->first == day.number; ++row) {
        Day part = read_day_of(row->second, row->first);
        if (day.overlaps(part)) {
          ++share.overlapping_records;
        } else {
          day.merge(std::move(part));
        }
      }
      replay.add(std::move(day));
    }
    replay.finish();
    return device;
  }

  /// In the order of the devices, whichever thread met them first.
  void renumber_owners(Telemetry& telemetry) {
    const std::vector<Owner>& met = devices_.registry().owners();
    std::vector<OwnerId> numbers(met.size(), kNoOwner);
    numbers[kSeveralOwners] = kSeveralOwners;
    for (Device& device : telemetry.devices) {
      for (Stretch& stretch : device.stretches) {
        if (stretch.owner == kNoOwner) continue;
        telemetry.tells_owners = true;
        if (numbers[stretch.owner] == kNoOwner) {
          numbers[stretch.owner] = static_cast<OwnerId>(telemetry.owners.size());
          telemetry.owners.push_back(met[stretch.owner]);
        }
        stretch.owner = numbers[stretch.owner];
      }
    }
  }

  store::Database& database_;
  const UsageRequest& request_;
  const Thresholds& thresholds_;
  bool is_dated_;
  DayRange days_;
  samples::JobEdges jobs_;
  StoredDevices devices_;
  Progress progress_{0};
  /// For the database, the progress and the owners.
  std::mutex mutex_;
};

/// The table may hold only some of the store's jobs, whose one node is then not the only one.
GpuPool nodes_to_name_files_after(store::Database& database) {
  if (database.query("SELECT 1 FROM usage_devices WHERE node = '' LIMIT 1").empty()) return {};
  GpuPool pool;
  const JobTable placements = recent_placements(database);
  for (const Job& job : placements.jobs) {
    if (job.nodes == kNoSymbol) continue;
    for_each_host(placements.symbols[job.nodes],
                  [&](std::string_view node) { pool.nodes.emplace_back(node); });
  }
  return pool;
}

void add_replay_notices(const ReplayShare& read, bool is_for_jobs, std::vector<Notice>& notices) {
  const ReplayTotals& totals = read.totals;
  notices.push_back({.id = std::string(kStoredSamplesNotice),
                     .text = "The telemetry comes from a store, which keeps when each GPU was "
                             "active, and sums of its readings over five minutes."});
  if (totals.has_cut_cells || totals.has_matched_metrics || (totals.has_cut_ends && !is_for_jobs)) {
    notices.push_back(
        {.id = std::string(kApportionedSumsNotice),
         .text = "Where a job or the period begins or ends within those five minutes, energy and "
                 "means are apportioned by time, and a peak counts on both sides."});
  }
  if (totals.has_matched_metrics) {
    notices.push_back(
        {.id = "metrics-matched-by-time",
         .text = "Some metrics, or the GPUs' models, were imported apart from the utilisation. So "
                 "stalls are judged by five-minute means, and energy is split into active and idle "
                 "by time.",
         .remedy = "Import the jobs first, and all of a GPU's metrics for a period together."});
  }
  if (totals.cut_readings > 0 && !is_for_jobs) {
    notices.push_back(
        {.id = "distributions-by-day",
         .text = fmt::format(
             "A store keeps the distribution of readings by the day, in UTC, and the period ends "
             "or begins within one. So quantiles and their curves are {}.",
             totals.has_distributions() ? "apportioned" : "absent"),
         .remedy = "Give --since and --until at midnight in UTC, or a longer period."});
  }
  if (read.overlapping_records > 0) {
    notices.push_back(
        {.id = "stored-samples-overlap",
         .level = Notice::Level::kWarning,
         .text = fmt::format("Samples that were imported under different names turn out to be of "
                             "one GPU and time. Of the later import, {} left out.",
                             counted(read.overlapping_records, "GPU-day") +
                                 (read.overlapping_records == 1 ? " was" : " were")),
         .remedy = "If they are of different machines, import them into a new store with --node."});
  }
}

}  // namespace

std::optional<Telemetry> read_usage(store::Database& database, const UsageRequest& request,
                                    Site& site, JobTable& table) {
  const std::optional<UsageFacts> facts = read_facts(database);
  if (!facts) return std::nullopt;
  if (table.jobs.empty()) table.clock = facts->clock;
  Site judged = site;
  JobTable noticed;
  adopt_thresholds(*facts, judged.thresholds, noticed);
  judged.pools.push_back(nodes_to_name_files_after(database));
  ReplayShare read =
      UsageReading(database, request, judged, table, facts->clock == table.clock).run();
  Telemetry& telemetry = read.telemetry;
  if (telemetry.empty()) return std::nullopt;

  site.thresholds = judged.thresholds;
  add_replay_notices(read, request.is_for_jobs, noticed.notices);
  for (Notice& notice : noticed.notices) {
    if (std::ranges::count(table.notices, notice.id, &Notice::id) == 0)
      table.notices.push_back(std::move(notice));
  }
  if (read.totals.has_distributions()) read.totals.fill_sketches(telemetry);
  telemetry.tells_owners |= !database.query("SELECT 1 FROM usage_owners LIMIT 1").empty();
  telemetry.has_local_times = facts->has_local_times;
  table.simulated |= facts->is_simulated;
  return std::move(telemetry);
}

}  // namespace gputally::history
