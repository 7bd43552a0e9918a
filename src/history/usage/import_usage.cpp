#include <algorithm>
#include <filesystem>
#include <limits>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "history/cells.hpp"
#include "history/stored_jobs.hpp"
#include "history/usage/keeper.hpp"
#include "history/usage/rows.hpp"
#include "history/usage/stored_usage.hpp"

namespace gputally::history {
namespace {

/// Enough to have been on every node, and few enough to cost an import nothing.
constexpr std::int64_t kRecentAttempts = 20'000;

std::vector<Keeper::Source> sources_in(const std::vector<SampleInput>& inputs) {
  std::vector<Keeper::Source> sources;
  for (const SampleInput& input : inputs) {
    for (const std::string& name : input.names) {
      std::error_code failure;
      const bool is_file = std::filesystem::exists(name, failure);
      std::string path = to_clean_utf8(
          is_file ? std::filesystem::absolute(name, failure).lexically_normal().string() : name);
      std::ranges::replace(path, '\n', ' ');
      sources.push_back({.name = name, .path = std::move(path)});
    }
  }
  return sources;
}

/// Hands the samples to a keeper, and takes back what that wrote whenever the reading starts over.
class UsageListener final : public samples::Listener {
 public:
  UsageListener(store::Database& database, const Site& site, const JobTable& table,
                const std::vector<Keeper::Source>& sources, Clock clock)
      : database_(database),
        table_(table),
        jobs_(table, site),
        sources_(sources),
        first_input_(table.inputs.size()),
        clock_(clock) {}

  void begin_pass(const std::vector<Owner>& owners) override {
    database_.handle().run_script("ROLLBACK TO usage_pass");
    keeper_.emplace(database_, jobs_, sources_, owners);
  }

  void add(const samples::JudgedWindow& judged) override {
    // Rows that were sorted on disk have lost their input.
    const std::size_t source = std::max(judged.input, first_input_) - first_input_;
    check_clock(judged.device, sources_[source].name);
    keeper().add(judged, source);
  }

  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): every reading begins with a pass
  Keeper& keeper() { return *keeper_; }

 private:
  void check_clock(const Device& device, const std::string& name) const {
    if (device.has_times && device.is_dated && table_.clock == clock_) return;
    if (clock_ == Clock::kRelative) {
      throw Error(
          fmt::format("{}: its samples are not on the store's clock, which has no dates", name),
          "Nothing was imported. Give them a store of their own.");
    }
    throw Error(
        fmt::format(
            "{}: its samples have no {}, so a store cannot tell them from those that it holds",
            name, device.has_times ? "dates" : "times"),
        "Nothing was imported. Log the date and time with each sample, or give the file to "
        "`gputally report`. For a trace without dates, import its jobs first.");
  }

  store::Database& database_;
  const JobTable& table_;
  samples::JobEdges jobs_;
  const std::vector<Keeper::Source>& sources_;
  std::size_t first_input_;
  Clock clock_;
  std::optional<Keeper> keeper_;
};

Notice other_machine_notice() {
  return {.id = "files-are-machines",
          .level = Notice::Level::kWarning,
          .text =
              "A file that names no node gives other readings than the store holds for the same "
              "time, so it was taken for a machine of its own.",
          .remedy = "Give --node NAME, name each file after its node, or log the GPUs' UUIDs."};
}

Notice unlike_notice(std::int64_t samples) {
  return {.id = "samples-unlike-stored",
          .level = Notice::Level::kWarning,
          .text = fmt::format("At least {} left out, since the store holds other readings of the "
                              "same GPU for that time.",
                              counted(samples, "sample") + (samples == 1 ? " was" : " were")),
          .remedy =
              "That does no harm if two monitors log one GPU. Otherwise check the time zone, "
              "and that the samples tell their GPUs apart, as UUIDs do."};
}

/// Marks them, and says whether any is news.
bool set_apart(const std::set<std::size_t>& machines, std::vector<Keeper::Source>& sources) {
  bool is_news = false;
  for (const std::size_t source : machines)
    is_news |= !std::exchange(sources[source].is_machine, true);
  return is_news;
}

}  // namespace

JobTable recent_placements(store::Database& database) {
  JobTable table;
  const std::optional<Clock> clock = clock_of(database);
  if (!clock) return table;
  table.clock = *clock;
  // Without any job, the table would take the samples' clock.
  table.jobs.push_back({});
  database.for_each_row(
      "SELECT DISTINCT nodes, gpu_models FROM "
      "(SELECT nodes, gpu_models, gpus, start_s FROM attempts ORDER BY attempt DESC LIMIT ?) "
      "WHERE gpus > 0 AND start_s NOT NULL",
      {kRecentAttempts}, [&](const store::Statement& row) {
        CellReader cells(row);
        table.jobs.push_back({.start_s = 0.0,
                              .gpus = 1.0,
                              .id = table.ids.add(""),
                              .nodes = table.symbols.intern(cells.view()),
                              .gpu_models = table.symbols.intern(cells.view())});
      });
  return table;
}

UsageImport import_usage(store::Database& database, const std::vector<SampleInput>& inputs,
                         const SampleRequest& request, JobTable& table) {
  UsageFacts facts = read_facts(database).value_or(
      UsageFacts{.thresholds = request.site.thresholds,
                 .clock = table.jobs.empty() ? Clock::kUnix : table.clock});
  Site site = request.site;
  adopt_thresholds(facts, site.thresholds, table);
  site.pools.push_back(decoy_nodes());
  std::vector<Keeper::Source> sources = sources_in(inputs);
  UsageListener listener(database, site, table, sources, facts.clock);
  constexpr double kEver = std::numeric_limits<double>::infinity();
  const SampleRequest listening{
      .reading = request.reading,
      .site = site,
      .window_on = [](Clock /*clock*/) { return Period{.begin_s = -kEver, .end_s = kEver}; },
      .ingest = request.ingest,
      .listener = &listener};

  database.handle().run_script("SAVEPOINT usage_pass");
  const std::size_t inputs_before = table.inputs.size();
  const std::size_t notices_before = table.notices.size();
  Telemetry telemetry = read_samples(inputs, listening, table);
  if (set_apart(listener.keeper().other_machines(), sources)) {
    table.inputs.resize(inputs_before);
    table.notices.resize(notices_before);
    telemetry = read_samples(inputs, listening, table);
    table.notices.push_back(other_machine_notice());
  }
  listener.keeper().finish(telemetry);
  database.handle().run_script("RELEASE usage_pass");

  const SampleTally tally = listener.keeper().tally();
  if (tally.unlike > 0) table.notices.push_back(unlike_notice(tally.unlike));
  facts.has_local_times |= telemetry.has_local_times;
  facts.is_simulated |= table.simulated;
  if (tally.added > 0) write_facts(database, facts);
  return {.samples_added = tally.added,
          .samples_skipped = tally.skipped,
          .period = listener.keeper().period()};
}

}  // namespace gputally::history
