#include "ingest/samples/read_samples.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/recording/recording_reader.hpp"
#include "ingest/input_errors.hpp"
#include "ingest/samples/crew/dispatch.hpp"
#include "ingest/samples/sample_loader.hpp"

namespace gputally {
namespace {

using enum Notice::Level;

/// The second pass leaves no tangle, unless it cut a device into splinters or a file has grown.
constexpr int kMostPasses = 5;

class Reading {
 public:
  /// With `keeps_files_apart`, a file that names no node is a machine of its own.
  Reading(const std::vector<SampleInput>& inputs, const SampleRequest& request, JobTable& table,
          samples::JobEdges& jobs, bool keeps_files_apart)
      : inputs_(inputs),
        request_(request),
        table_(table),
        jobs_(jobs),
        keeps_files_apart_(keeps_files_apart),
        registry_(jobs),
        rules_{.thresholds = request.site.thresholds,
               .calendar = {.zone = request.reading.zone.value_or(TimeZone{}), .cut = request.cut},
               .listener = request.listener,
               .interval_ms = std::max<std::int64_t>(
                   1, samples::to_ms(request.reading.interval_s.value_or(1))),
               .run_length = request.ingest.sort_run_length} {}

  /// Nothing if the files turn out to be of different machines.
  std::optional<Telemetry> run() {
    Tangles tangles;
    for (int passes = 1; passes <= kMostPasses; ++passes) {
      Pass pass(registry_, jobs_, rules_, tangles);
      read_all(pass);
      const Tangles remaining = pass.settle();
      if (pass.mixes_machines() && !keeps_files_apart_) return std::nullopt;
      if (std::exchange(rules_.doubts_indices, false) && pass.move_jobs_apart(remaining, registry_))
        continue;
      if (remaining.empty()) {
        note_assumptions(pass, !tangles.empty());
        return std::move(pass).finish();
      }
      const bool is_first_try = tangles.empty();
      tangles.resize(remaining.size());
      for (std::size_t device = 0; device < remaining.size(); ++device) {
        if (!remaining[device].empty())
          tangles[device] = is_first_try ? remaining[device] : std::vector{samples::TimeRange{}};
      }
    }
    throw Error("the samples keep changing while they are read", "Report on a copy of the files.");
  }

  void add_to_table() && {
    table_.simulated |= std::ranges::count(notices_, kSimulatedDevicesNotice, &Notice::id) > 0;
    for (Notice& notice : notices_) table_.notices.push_back(std::move(notice));
    for (InputReport& report : reports_) table_.inputs.push_back(std::move(report));
  }

 private:
  void read_all(Pass& pass) {
    reports_.clear();
    notices_.clear();
    registry_.close_inputs_before(SIZE_MAX);
    const Loading loading{
        .request = request_, .clock = table_.clock, .registry = registry_, .pass = pass};
    const bool is_shared = request_.crew != nullptr && request_.listener == nullptr;
    for (LoadedFile& file : is_shared ? share_out(loading) : load_alone(loading)) {
      for (Notice& notice : file.notices) {
        notice.input = table_.inputs.size() + reports_.size();
        notices_.push_back(std::move(notice));
      }
      reports_.push_back(std::move(file.report));
    }
  }

  std::vector<LoadedFile> load_alone(const Loading& loading) {
    std::uint64_t total_bytes = 0;
    for (const SampleInput& input : inputs_) total_bytes += input.bytes;
    Progress progress(total_bytes);
    std::vector<LoadedFile> files;
    for (const SampleInput& input : inputs_) {
      const auto open = [&] {
        SampleReader reader = input.open(progress);
        if (files.empty()) settle_clock(reader.clock);
        return reader;
      };
      const SampleOrigin origin = origin_of(input, files.size());
      registry_.close_inputs_before(origin.input);
      std::ranges::move(load_samples(input.names, open, origin, loading),
                        std::back_inserter(files));
    }
    return files;
  }

  std::vector<LoadedFile> share_out(const Loading& loading) {
    try {
      Progress progress(0);
      settle_clock(inputs_.front().open(progress).clock);
    } catch (const InputError&) {
      return load_alone(loading);  // That meets the fault again, and says where it is.
    }
    SharedPass shared{.inputs = inputs_, .jobs = jobs_, .rules = rules_, .loading = loading};
    std::size_t files = 0;
    for (const SampleInput& input : inputs_) {
      shared.origins.push_back(origin_of(input, files));
      files += input.names.size();
    }
    return load_with_crew(shared);
  }

  [[nodiscard]] SampleOrigin origin_of(const SampleInput& input, std::size_t files_before) const {
    SampleOrigin origin{.input = table_.inputs.size() + files_before,
                        .node = node_of(input.names.front())};
    if (keeps_files_apart_ && origin.node != input.names.front())
      origin.gpu = fmt::format("input {}", origin.input + 1);
    return origin;
  }

  void settle_clock(Clock clock) {
    if (table_.jobs.empty()) table_.clock = clock;
    const Period window = request_.window_on(table_.clock);
    rules_.since_ms = window_edge_ms(window.begin_s);
    rules_.until_ms = window_edge_ms(window.end_s);
  }

  [[nodiscard]] std::string node_of(const std::string& path) const {
    if (!request_.reading.node.empty()) return request_.reading.node;
    if (const auto* node = jobs_.node_of_file(path)) return node->name;
    return keeps_files_apart_ ? path : "";
  }

  void note_assumptions(const Pass& pass, bool has_sorted) {
    if (has_sorted) {
      notices_.push_back({.id = "samples-sorted",
                          .text = "Some samples were out of order or overlapped, and were sorted "
                                  "first, which is slower."});
    }
    if (keeps_files_apart_) {
      notices_.push_back(
          {.id = "files-are-machines",
           .level = kWarning,
           .text = "Files that name no node or no GPU give different readings for the same time, "
                   "so each was taken for a machine or a GPU of its own.",
           .remedy = "Name each file after its node, or log the GPUs' UUIDs."});
    }
    if (registry_.moved_owners() > 0) {
      notices_.push_back(
          {.id = "gpu-indices-repeat",
           .level = kWarning,
           .text = fmt::format(
               "Another job was on a GPU of the same node and index at the same time as {}, as in "
               "logs made inside jobs. They were taken to be on different GPUs.",
               counted(registry_.moved_owners(), "job")),
           .remedy = "If they did share a GPU, log its UUID too."});
    }
    if (registry_.moved_cards() > 0) {
      notices_.push_back(
          {.id = "gpus-changed-node",
           .level = kWarning,
           .text = fmt::format("By the UUIDs, {} turned up on more than one of the jobs' nodes, as "
                               "after a repair. Such a card counts as a GPU of each.",
                               counted(registry_.moved_cards(), "card")),
           .remedy = "If none was moved, check which node the samples, their file's name or "
                     "--node give, since the same work may then count twice."});
    }
    if (registry_.aliased_cards() > 0) {
      notices_.push_back(
          {.id = "node-names-merged",
           .text = fmt::format("By the UUIDs, {} turned up under several names of a node. All of "
                               "such a card's hours count under the first.",
                               counted(registry_.aliased_cards(), "card")),
           .remedy = "If it was moved to another node, give an export of jobs that names both."});
    }
    if (pass.devices_in_bursts() > 0) {
      notices_.push_back(
          {.id = "samples-in-bursts",
           .level = kWarning,
           .text = fmt::format(
               "The samples of {} come in bursts. That does no harm if two monitors log one GPU, "
               "but if they are of several GPUs, hours and energy are too low.",
               counted(pass.devices_in_bursts(), "GPU")),
           .remedy = "Name the columns of the node and the GPU in the settings, under "
                     "[sample_columns]."});
    }
    if (pass.conflicts() > 0) {
      notices_.push_back(
          {.id = "conflicting-readings",
           .level = kWarning,
           .text = fmt::format(
               "A GPU had another value for the same metric and instant in {}; one was kept.",
               counted(pass.conflicts(), "reading")),
           .remedy = "Check that the samples tell their GPUs apart, and that their times are fine "
                     "enough."});
    }
  }

  const std::vector<SampleInput>& inputs_;
  const SampleRequest& request_;
  JobTable& table_;
  samples::JobEdges& jobs_;
  bool keeps_files_apart_;
  DeviceRegistry registry_;
  SampleRules rules_;
  std::vector<InputReport> reports_;
  std::vector<Notice> notices_;
};

void note_clock(const Telemetry& telemetry, const ReadOptions& options, JobTable& table) {
  if (telemetry.has_local_times && !options.zone) note_times_read_as_utc(table);
  if (!telemetry.empty()) return;
  table.notices.push_back(
      {.id = "no-samples",
       .level = kWarning,
       .text = "The telemetry holds no samples, or none between --since and --until.",
       .remedy = "Check the period, and the time zone of the samples."});
}

Telemetry read_in_passes(const std::vector<SampleInput>& inputs, const SampleRequest& request,
                         JobTable& table) {
  samples::JobEdges jobs(table, request.site);
  for (bool keeps_files_apart = false;; keeps_files_apart = true) {
    Reading reading(inputs, request, table, jobs, keeps_files_apart);
    std::optional<Telemetry> telemetry = reading.run();
    if (!telemetry) continue;
    std::move(reading).add_to_table();
    if (telemetry->empty() && table.jobs.empty()) refuse_if_rows_were_rejected(table);
    note_clock(*telemetry, request.reading, table);
    return std::move(*telemetry);
  }
}

}  // namespace

std::int64_t window_edge_ms(double edge_s) {
  if (std::isinf(edge_s)) return edge_s < 0 ? INT64_MIN : INT64_MAX;
  return samples::to_ms(edge_s);
}

Telemetry read_samples(const std::vector<SampleInput>& inputs, const SampleRequest& request,
                       JobTable& table) {
  try {
    return read_in_passes(inputs, request, table);
  } catch (const CutsMatter&) {
    SampleRequest alone = request;
    alone.crew = nullptr;
    return read_in_passes(inputs, alone, table);
  }
}

}  // namespace gputally
