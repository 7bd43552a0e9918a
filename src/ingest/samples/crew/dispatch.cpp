// Every share is first read without cues. What comes back is enough to forecast them, and a share
// that needed any is read again. Then the shares are taken in turn; one whose sums do not fit is
// read here.

#include "ingest/samples/crew/dispatch.hpp"

#include <algorithm>
#include <deque>
#include <iterator>
#include <memory>
#include <numeric>
#include <utility>

#include <fmt/format.h>

#include "ingest/samples/crew/crew.hpp"
#include "ingest/samples/crew/intake.hpp"

namespace gputally {
namespace crew {
namespace {

using samples::Relay;

/// The reason and the remedy.
std::pair<const char*, const char*> words_for(Setback setback) {
  switch (setback) {
    case Setback::kNoFile:
      return {"it is no text file that a worker could open",
              "Save the samples as CSV files where the workers can read them."};
    case Setback::kOtherFile:
      return {"a worker finds no file, or another, at that path",
              "Keep the files where every worker sees them, under the same path."};
    case Setback::kUntimed:
      return {"its samples have no times, and follow on from others", "Log a timestamp too."};
    case Setback::kNames:
      return {"it names a GPU in more than one way",
              "Log the node, the index and the UUID throughout."};
    default:
      return {"its rows are too irregular or too far out of order",
              "Sort the rows by time, and log the GPUs' UUIDs."};
  }
}

/// A share, and how far it has come.
struct Errand {
  struct Sighting {
    std::uint32_t workers_number = 0;
    std::uint32_t device = 0;
    samples::Outline outline;
    bool is_untimed = false;
  };

  Task task;
  /// Set while a worker has it.
  std::optional<Crew::Ticket> ticket;
  std::uint64_t checksum = 0;
  std::unique_ptr<Intake> intake;
  /// From its first run. Without them, nothing can be told of the shares below until it is read.
  std::optional<std::vector<Sighting>> sightings;
  Setback setback = Setback::kNone;
  bool was_forecast_anew = false;
};

std::uint64_t bytes_in(const std::vector<SampleInput>& inputs) {
  return std::transform_reduce(inputs.begin(), inputs.end(), std::uint64_t{0}, std::plus{},
                               [](const SampleInput& input) { return input.bytes; });
}

class Dispatcher {
 public:
  explicit Dispatcher(const SharedPass& shared)
      : shared_(shared),
        crew_(*shared.loading.request.crew),
        pass_(shared.loading.pass),
        progress_(bytes_in(shared.inputs)) {}

  std::vector<LoadedFile> run() && {
    send_brief();
    for (Share& share : plan_shares(shared_.inputs, shared_.origins, crew_)) {
      Errand& errand = errands_.emplace_back(Errand{.task = {.share = std::move(share)}});
      if (errand.task.share.front().files.empty()) {
        errand.setback = Setback::kNoFile;
      } else {
        submit(errand);
      }
    }
    while (!errands_.empty()) {
      // Taking a share that is in hand keeps this process busy while the workers are.
      const bool is_next_in_hand = forecast_ > 0 && !errands_.front().ticket;
      const bool is_view_blocked = forecast_ > 0 && !errands_[forecast_ - 1].sightings;
      if (is_next_in_hand || is_view_blocked || forecast_ == errands_.size()) {
        take_next();
      } else {
        forecast(errands_[forecast_++]);
      }
    }
    return std::move(files_);
  }

 private:
  void send_brief() {
    const SampleRules& rules = shared_.rules;
    Brief brief{.reading = shared_.loading.request.reading,
                .rules = {.thresholds = rules.thresholds,
                          .clock = shared_.loading.clock,
                          .cut = rules.calendar.cut,
                          .since_ms = rules.since_ms,
                          .until_ms = rules.until_ms,
                          .interval_ms = rules.interval_ms,
                          .run_length = rules.run_length,
                          .doubts_indices = rules.doubts_indices},
                .jobs = shared_.jobs.extract(),
                .tangles = pass_.known_tangles()};
    wire::Writer writer("brief");
    wire::carry(writer, brief);
    wire::carry(writer, shared_.loading.registry);
    const std::string message = std::move(writer).seal();
    brief_checksum_ = wire::checksum_of(message);
    crew_.brief(message);
  }

  void recall(Errand& errand) {
    if (errand.ticket) crew_.cancel(*errand.ticket);
    errand.ticket.reset();
    errand.intake.reset();
  }

  void submit(Errand& errand) {
    recall(errand);
    wire::Writer writer("task");
    wire::carry(writer, errand.task);
    const std::string message = std::move(writer).seal();
    errand.checksum = wire::checksum_of(message);
    errand.ticket = crew_.submit(message);
  }

  /// Leaves it with an intake or a setback, or both.
  void collect(Errand& errand) {
    if (!errand.ticket) return;
    std::optional<std::string> message;
    while (!(message = crew_.collect(*errand.ticket))) progress_.advance(0);
    errand.ticket.reset();
    wire::Reader reader("sums", *message);
    Sums sums;
    wire::carry(reader, sums);
    if (sums.answers != std::array{brief_checksum_, errand.checksum})
      throw Error("a worker's answer is to another task", "Run it again, on new workers.");
    errand.setback = sums.setback;
    if (errand.setback != Setback::kNone) return;
    errand.intake = std::make_unique<Intake>(std::move(sums), shared_);
    errand.setback = errand.intake->setback();
  }

  void take_sight_of(Errand& errand) {
    collect(errand);
    if (!errand.intake) return;
    const auto is_cut = [](const Part& part) { return part.range.begin || part.range.end; };
    if (errand.intake->has_aliases() && std::ranges::any_of(errand.task.share, is_cut)) {
      note_slow_path(errand, Setback::kNames);
      for (Errand& each : errands_) recall(each);
      throw CutsMatter();
    }
    std::vector<Errand::Sighting>& sightings = errand.sightings.emplace();
    for (const LaneSums& lane : errand.intake->lanes()) {
      auto outline = lane.leg.outline();
      if (!outline) continue;
      sightings.push_back({.workers_number = lane.number,
                           .device = errand.intake->device_of(lane),
                           .outline = std::move(*outline),
                           .is_untimed = lane.next_untimed_ms > 0});
    }
  }

  void forecast(Errand& errand) {
    if (!errand.sightings) take_sight_of(errand);
    if (!errand.sightings) return;
    Cues cues;
    for (const Errand::Sighting& sighting : *errand.sightings) {
      samples::Heading& heading = heading_of(sighting.device);
      if (sighting.is_untimed && heading.cue.rows_in_window > 0) errand.setback = Setback::kUntimed;
      if (auto cue = Relay::forecast(heading, sighting.outline))
        cues.emplace(sighting.workers_number, std::move(*cue));
    }
    if (errand.setback != Setback::kNone) {
      recall(errand);
    } else if (cues != errand.task.cues) {
      errand.task.cues = std::move(cues);
      submit(errand);
    }
  }

  /// One that no share in the forecast has moved is where its track is.
  samples::Heading& heading_of(std::uint32_t device) {
    const auto [heading, is_new] = headings_.try_emplace(device);
    if (is_new) {
      const Pass::Lane& lane = pass_.lane_of(device);
      heading->second = Relay::heading_of(lane.track, lane.region, waste_);
    }
    return heading->second;
  }

  void drop_forecast() {
    forecast_ = 0;
    headings_.clear();
  }

  void take_next() {
    Errand& errand = errands_.front();
    collect(errand);
    const bool may_be_mended = errand.setback == Setback::kNone;
    const Setback setback = may_be_mended ? errand.intake->obstacle() : errand.setback;
    if (setback == Setback::kNone) {
      auto files = std::move(*errand.intake).take();
      for (std::size_t at = 0; at < errand.task.share.size(); ++at) {
        add_files(errand.task.share[at], std::move(files.at(at)));
        progress_.advance(errand.task.share[at].bytes());
      }
      --forecast_;
    } else if (may_be_mended && !std::exchange(errand.was_forecast_anew, true)) {
      drop_forecast();
      return;
    } else {
      drop_forecast();
      read_here(errand, setback);
    }
    shared_.loading.registry.close_inputs_before(errand.task.share.back().origin.input);
    errands_.pop_front();
  }

  void note_slow_path(const Errand& errand, Setback setback) {
    const auto [reason, remedy] = words_for(setback);
    crew_.note_slow_path(errand.task.share.front().names.front(), reason, remedy);
  }

  void read_here(Errand& errand, Setback setback) {
    Share& share = errand.task.share;
    if (setback != Setback::kFault) note_slow_path(errand, setback);
    // Only a worker that reached a cut has shown that the rows below can be read alone.
    if (!errand.sightings && share.back().range.end) take_rest_of_input(share.back());
    for (Part& part : share) {
      if (part.range.begin) {
        std::ranges::transform(std::span(files_).last(part.names.size()),
                               part.range.lines_before.begin(), &LoadedFile::lines);
      }
      const auto open = [&] {
        SampleReader reader = shared_.inputs[part.input].open(progress_);
        confine_to(part, reader, [this](std::size_t bytes) { progress_.advance(bytes); });
        return reader;
      };
      try {
        add_files(part, load_samples(part.names, open, part.origin, shared_.loading));
      } catch (const BadCut&) {
        throw Error(fmt::format("{}: it changed while it was read", part.names.front()),
                    "Report on a copy of the files.");
      }
    }
  }

  void take_rest_of_input(Part& part) {
    part.range.end.reset();
    for (auto next = std::next(errands_.begin()); next != errands_.end(); ++next) {
      Share& share = next->task.share;
      if (share.front().input != part.input) break;
      share.erase(share.begin());
      recall(*next);
      if (!share.empty()) submit(*next);
    }
    // From the back, which leaves the first errand where it is.
    const auto is_emptied = [](const Errand& errand) { return errand.task.share.empty(); };
    errands_.erase(std::remove_if(std::next(errands_.begin()), errands_.end(), is_emptied),
                   errands_.end());
  }

  void add_files(const Part& part, std::vector<LoadedFile> files) {
    if (!part.range.begin) {
      std::ranges::move(files, std::back_inserter(files_));
      return;
    }
    const auto wholes = std::span(files_).last(files.size());
    for (std::size_t file = 0; file < files.size(); ++file) {
      InputReport& report = files[file].report;
      const std::int64_t lines_before = part.range.lines_before[file];
      for (RejectedRow& row : report.first_rejected) row.line -= lines_before;
      wholes[file].add({.rows = report.rows,
                        .lines = files[file].lines - lines_before,
                        .rejected = report.rejected,
                        .first_rejected = std::move(report.first_rejected)});
    }
  }

  const SharedPass& shared_;
  Crew& crew_;
  Pass& pass_;
  Progress progress_;
  std::uint64_t brief_checksum_ = 0;
  /// Those that are not taken yet. The first `forecast_` of them have moved `headings_`.
  std::deque<Errand> errands_;
  std::size_t forecast_ = 0;
  std::map<std::uint32_t, samples::Heading> headings_;
  Telemetry waste_;
  std::vector<LoadedFile> files_;
};

}  // namespace
}  // namespace crew

std::vector<LoadedFile> load_with_crew(const SharedPass& shared) {
  return crew::Dispatcher(shared).run();
}

}  // namespace gputally
