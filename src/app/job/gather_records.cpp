#include <algorithm>
#include <deque>
#include <utility>

#include "analysis/cluster/periods.hpp"
#include "app/job/sources.hpp"
#include "base/system.hpp"
#include "history/slurm_rows.hpp"
#include "history/store_file.hpp"
#include "history/stored_jobs.hpp"
#include "ingest/read_jobs.hpp"
#include "launch/slurm/sacct.hpp"
#include "model/host_list.hpp"

namespace gputally::review {
namespace {

namespace slurm = launch::slurm;

/// A reading holds for a while, so the one before the start tells of the first moments.
constexpr double kEdgeMarginS = 5 * kMinute;
constexpr double kSacctLooksBackS = 30 * kDay;
/// Beyond this many calls, one window over them all asks less of slurmdbd.
constexpr std::size_t kMostSpells = 8;

/// What the first look at a job tells of where to look for the rest.
struct Outline {
  std::string id;
  std::string cluster;
  std::string user;
  std::string name;
  double before_s = 0;
  std::vector<Spell> spells;
};

std::optional<Outline> outline_in(const JobTable& table, Sources& sources) {
  const Subject subject =
      find_subject(table, sources.request.id, sources.request.cluster,
                   [&](const Job& job) { return sources.viewer.may_see(table, job); });
  if (subject.jobs.empty()) return std::nullopt;
  const Job& job = *subject.jobs.front();
  return Outline{.id = subject.id,
                 .cluster = std::string(table.symbols[job.cluster]),
                 .user = std::string(table.symbols[job.user]),
                 .name = std::string(table.symbols[job.name]),
                 .before_s = subject.first_start_s().or_else(job.end_s).value_or(unix_now_s()),
                 .spells = spells_of(table, subject.jobs)};
}

class Gatherer {
 public:
  explicit Gatherer(Sources& sources) : sources_(sources), request_(sources.request) {}

  Records gather() && {
    read_named_files();
    if (sources_.asks_sacct) look_in_sacct();
    if (!outline_ && !sources_.store.empty()) {
      use_store([&](store::Database& database) {
        history::StoredJobs stored(database);
        stored.add_family(request_.id);
        outline_ = outline_in(stored.table(), sources_);
      });
    }
    if (outline_) {
      found_.cluster = outline_->cluster;
      if (sources_.asks_sacct) ask_sacct_for_more();
      if (!sources_.store.empty()) use_store([&](store::Database& db) { merge_with_store(db); });
    }
    if (!is_merged_) {
      settle_records(records_);
      found_.table = std::move(records_.table);
    }
    // Of a job without GPUs, sacct cannot show that the cluster records them.
    if (!has_export_) std::erase_if(found_.table.notices, is_about_untracked_gpus);
    return std::move(found_);
  }

 private:
  static bool is_about_untracked_gpus(const Notice& notice) {
    return notice.id == "gpus-not-tracked";
  }

  void read_named_files() {
    records_ =
        read_records(request_.inputs.paths, sources_.reading, {.threads = request_.inputs.threads},
                     &sources_.sample_files, &found_.hosts);
    has_export_ = !records_.table.jobs.empty();
    if (has_export_ && request_.asks_sacct == true) {
      throw UsageError("--sacct and an export of jobs both say where the job is to be found",
                       "Give one of them.");
    }
    sources_.asks_sacct = request_.asks_sacct.value_or(!has_export_ && request_.store.empty() &&
                                                       slurm::is_installed("sacct"));
    if (!has_export_) return;
    sources_.store = request_.store;
    found_.knows_neighbours = found_.knows_all_neighbours = true;
    outline_ = outline_in(records_.table, sources_);
  }

  [[nodiscard]] slurm::JobQuery query() const {
    return {.clusters = request_.cluster.empty() ? std::vector<std::string>{}
                                                 : std::vector{request_.cluster}};
  }

  void read_answers() {
    std::vector<std::string> paths;
    for (const slurm::SacctExport& answer : answers_) {
      if (answer.attempts() > 0) paths.push_back(answer.path());
    }
    if (paths.empty()) return;
    found_.hosts.clear();
    records_ = read_records(paths, {.zone = sources_.reading.zone}, {}, nullptr, &found_.hosts);
    for (InputReport& input : records_.table.inputs) input.path = "sacct";
  }

  void ask_sacct_by_id(std::string_view id) {
    slurm::JobQuery by_id = query();
    by_id.ids = {std::string(family_of(id))};
    answers_.emplace_back(by_id);
    read_answers();
    outline_ = outline_in(records_.table, sources_);
  }

  void look_in_sacct() {
    const auto look = [&] {
      ask_sacct_by_id(request_.id);
      // A raw id brings one task, and the advice heeds its whole array.
      if (outline_ && family_of(outline_->id) != family_of(request_.id))
        ask_sacct_by_id(std::string(outline_->id));
    };
    if (family_of(request_.id).empty()) {
      sources_.asks_sacct = false;
    } else if (request_.asks_sacct == true) {
      look();
    } else {
      sources_.asks_sacct = sources_.try_source("sacct-failed", "sacct did not answer.", look);
    }
  }

  void ask_sacct_for_more() {
    const bool wants_earlier = request_.earlier_runs > 0 && !outline_->name.empty();
    const bool has_node_samples = !sources_.sample_files.empty() || !sources_.store.empty() ||
                                  !sources_.prometheus_url.empty();
    const bool wants_neighbours = has_node_samples && !outline_->spells.empty();
    if (!wants_earlier && !wants_neighbours) return;
    const slurm::Accounting* accounting = sources_.viewer.accounting();
    slurm::JobQuery during = query();
    during.slice_s = kSacctLooksBackS;
    if (accounting != nullptr) during.longest_query_s = accounting->longest_query_s;
    if (wants_earlier) {
      slurm::JobQuery earlier = during;
      earlier.users = {outline_->user};
      earlier.names = {outline_->name};
      earlier.window = between(outline_->before_s - kSacctLooksBackS, outline_->before_s);
      sources_.try_source("earlier-runs-unknown",
                          "sacct did not list its earlier runs, so the advice does not heed them.",
                          [&] { answers_.emplace_back(earlier); });
    }
    if (wants_neighbours && accounting != nullptr && !accounting->hides("jobs")) {
      found_.knows_neighbours =
          sources_.try_source("neighbours-unknown", "sacct did not list the jobs beside it.", [&] {
            for (const Spell& spell : outline_->spells) {
              during.nodes = spell.nodes;
              during.window = spell.period;
              answers_.emplace_back(during);
            }
          });
    }
    read_answers();
  }

  /// One that was named must answer.
  void use_store(const std::function<void(store::Database&)>& work) {
    const auto open_and_work = [&] {
      store::Database database = history::open_store(sources_.store, kStorePatienceS);
      work(database);
    };
    if (!request_.store.empty()) {
      open_and_work();
    } else if (!sources_.try_source("store-failed", "The store was not read.", open_and_work)) {
      sources_.store.clear();
    }
  }

  /// If so, the store has the jobs beside it too.
  [[nodiscard]] bool has_all_of_the_job(const JobTable& stored) const {
    const Subject subject =
        find_subject(stored, outline_->id, outline_->cluster, [](const Job&) { return true; });
    const auto may_have_gone_on = [&](const Job* job) {
      return sources_.asks_sacct && is_unfinished(job->state);
    };
    return !subject.jobs.empty() && std::ranges::none_of(subject.jobs, may_have_gone_on);
  }

  /// As it does if it was filled by somebody from whom `PrivateData` hid them.
  [[nodiscard]] bool lacks_private_jobs(store::Database& database) const {
    for (const Spell& spell : outline_->spells) {
      for (const SlurmSite& site : history::read_slurm_sites(database, spell.period)) {
        if (!site.asked.within(spell.period).without(site.with_all_jobs).empty()) return true;
      }
    }
    return false;
  }

  void merge_with_store(store::Database& database) {
    const Outline& job = *outline_;
    history::StoredJobs stored(database);
    stored.add_family(job.id);
    found_.knows_neighbours |= has_all_of_the_job(stored.table()) && !lacks_private_jobs(database);
    if (!job.name.empty())
      stored.add_earlier_runs(job.cluster, job.user, job.name, job.before_s, request_.earlier_runs);
    for (const Spell& spell : job.spells)
      stored.add_during(spell.period, {spell.nodes.begin(), spell.nodes.end()});

    // What was said when the store's inputs were imported is about other jobs, and was said then.
    std::vector<Notice> notices = records_.table.notices;
    const std::size_t own_inputs = records_.table.inputs.size();
    JobTable& table = found_.table = stored.table(std::move(records_));
    is_merged_ = true;
    const std::size_t stored_inputs = table.inputs.size() - own_inputs;
    for (InputReport& input : std::span(table.inputs).first(stored_inputs)) {
      input.first_rejected.clear();
      input.rejected = 0;
    }
    for (Notice& notice : notices) {
      if (notice.input) *notice.input += stored_inputs;
    }
    table.notices = std::move(notices);
    const HostUses hosts = history::read_host_uses(database, table);
    found_.hosts.insert(found_.hosts.begin(), hosts.begin(), hosts.end());
  }

  Sources& sources_;
  const JobRequest& request_;
  std::deque<slurm::SacctExport> answers_;
  JobRecords records_;
  std::optional<Outline> outline_;
  Records found_;
  bool has_export_ = false;
  bool is_merged_ = false;
};

}  // namespace

std::vector<Spell> spells_of(const JobTable& table, std::span<const Job* const> jobs) {
  std::vector<const Job*> placed;
  std::ranges::copy_if(jobs, std::back_inserter(placed), [](const Job* job) {
    return job->uses_gpus() && job->start_s && job->run_s;
  });
  std::ranges::sort(placed, {}, [](const Job* job) { return *job->start_s; });
  std::vector<Spell> spells;
  for (const Job* job : placed) {
    const Period period{.begin_s = *job->start_s - kEdgeMarginS,
                        .end_s = *job->start_s + *job->run_s + kEdgeMarginS};
    if (spells.empty() ||
        (period.begin_s > spells.back().period.end_s && spells.size() < kMostSpells))
      spells.push_back({.period = period});
    Spell& spell = spells.back();
    spell.period.end_s = std::max(spell.period.end_s, period.end_s);
    for_each_host(table.symbols[job->nodes],
                  [&](std::string_view node) { spell.nodes.emplace_back(node); });
  }
  for (Spell& spell : spells) {
    std::ranges::sort(spell.nodes);
    spell.nodes.erase(std::ranges::unique(spell.nodes).begin(), spell.nodes.end());
  }
  return spells;
}

Records gather_records(Sources& sources) { return Gatherer(sources).gather(); }

}  // namespace gputally::review
