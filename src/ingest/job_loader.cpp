#include "ingest/job_loader.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "ingest/host_gatherer.hpp"
#include "ingest/load_chunks.hpp"
#include "ingest/reported_use.hpp"

namespace gputally {
namespace {

/// Past this, a batch forgets its symbols, so that a million distinct names are not held by each.
constexpr std::size_t kMostBatchSymbols = 50'000;

/// A doubt about this share of the GPU time is worth a warning.
constexpr double kNoticeableShare = 0.01;

bool is_ascii(std::string_view text) {
  unsigned char bits = 0;
  for (const char c : text) bits |= static_cast<unsigned char>(c);
  return bits < 0x80;
}

/// One chunk on its way from text to the table.
struct Parcel {
  Chunk chunk;
  JobBatch batch;
  /// The table's symbol for each of the batch's.
  std::vector<Symbol> table_symbols;
};

class Loader {
 public:
  Loader(const JobReader& reader, JobTable& table, HostUses* hosts)
      : table_(table),
        report_(table.inputs.back()),
        lines_(reader.lines_before),
        first_job_(table.jobs.size()),
        step_uses_(table, first_job_) {
    if (hosts != nullptr) hosts_.emplace(table, *hosts);
  }

  void commit(Parcel& parcel) {
    JobBatch& batch = parcel.batch;
    if (table_.jobs.size() + batch.jobs.size() > limits::kJobs) {
      throw InputError(fmt::format("there are more than {}", counted(limits::kJobs, "job")),
                       "Report on a shorter period.");
    }
    apply_leading_steps(batch);
    carry_symbols_over(parcel);
    adopt_ids(batch);
    for (Job& job : batch.jobs) adopt(job, parcel);
    table_.jobs.append(batch.jobs);
    adopt_reported_use(parcel);
    count(batch);
    if (batch.symbols.size() > kMostBatchSymbols) {
      batch.forget_symbols();
      parcel.table_symbols.clear();
    }
  }

  void finish() {
    step_uses_.sum_up();
    if (hosts_) hosts_->finish();
  }

  [[nodiscard]] std::int64_t lines() const { return lines_; }
  [[nodiscard]] const Oddities& oddities() const { return oddities_; }
  [[nodiscard]] bool has_gpus() const {
    return has_gpus_ || oddities_.count(Oddity::kGpusNotTotalled) > 0;
  }
  [[nodiscard]] bool has_jobs() const { return table_.jobs.size() > first_job_; }
  [[nodiscard]] bool is_total_disputed() const {
    double gpu_s = 0;
    for (std::size_t index = first_job_; index < table_.jobs.size(); ++index)
      gpu_s += (table_.jobs[index].gpus * table_.jobs[index].run_s).value_or(0);
    return disputed_gpu_s_ > kNoticeableShare * gpu_s;
  }

 private:
  void apply_leading_steps(const JobBatch& batch) {
    for (const auto& [job_id, facts] : batch.leading_steps) {
      if (has_jobs() && table_.id_of(table_.jobs.back()) == job_id)
        facts.apply_to(table_.jobs.back());
    }
  }

  void carry_symbols_over(Parcel& parcel) {
    for (auto symbol = static_cast<Symbol>(parcel.table_symbols.size());
         symbol < parcel.batch.symbols.size(); ++symbol) {
      const std::string_view text = parcel.batch.symbols[symbol];
      parcel.table_symbols.push_back(is_ascii(text) ? table_.symbols.intern(text)
                                                    : table_.symbols.intern(to_clean_utf8(text)));
    }
  }

  void adopt_ids(JobBatch& batch) {
    if (batch.jobs.empty()) return;
    const TextList& ids = batch.ids;
    // They lie end to end.
    const bool are_ascii = is_ascii({ids[0].begin(), ids[batch.jobs.back().id].end()});
    for (Job& job : batch.jobs)
      job.id = are_ascii ? table_.ids.add(ids[job.id]) : table_.ids.add(to_clean_utf8(ids[job.id]));
  }

  void adopt(Job& job, const Parcel& parcel) {
    job.input = static_cast<std::uint16_t>(table_.inputs.size() - 1);
    for (const auto member : kJobSymbols) job.*member = parcel.table_symbols[job.*member];
    report_.extent.add(job);
    has_gpus_ |= job.uses_gpus();
    if (std::exchange(last_cluster_, job.cluster) != job.cluster)
      table_.simulated |= table_.symbols[job.cluster] == kSimulatedCluster;
  }

  void adopt_reported_use(const Parcel& parcel) {
    const std::size_t earlier_jobs = table_.jobs.size() - parcel.batch.jobs.size();
    for (const auto& [job_id, jobs_before, use] : parcel.batch.using_steps)
      step_uses_.add(job_id, earlier_jobs + jobs_before, use);
    for (const HostRow& row : parcel.batch.host_rows) hosts_->add(row, earlier_jobs);
    for (ReportedUse use : parcel.batch.reported_use) {
      use.job_id = parcel.table_symbols[use.job_id];
      use.node = parcel.table_symbols[use.node];
      table_.reported_use.push_back(use);
    }
  }

  void count(const JobBatch& batch) {
    report_.rows += batch.rows();
    report_.steps += batch.steps;
    report_.rejected += batch.rejected;
    for (RejectedRow row : batch.first_rejected) {
      row.line += lines_;
      if (report_.first_rejected.size() < JobBatch::kRejectedRowsKept)
        report_.first_rejected.push_back(row);
    }
    oddities_.append(batch.oddities, lines_);
    lines_ += batch.lines;
    disputed_gpu_s_ += batch.disputed_gpu_s;
  }

  JobTable& table_;
  InputReport& report_;
  std::int64_t lines_;
  std::size_t first_job_;
  StepUses step_uses_;
  std::optional<HostGatherer> hosts_;
  Oddities oddities_;
  double disputed_gpu_s_ = 0;
  Symbol last_cluster_ = kNoSymbol;
  bool has_gpus_ = false;
};

Notice nothing_to_count(const InputReport& report) {
  return {.id = report.rows == 0 ? "no-rows" : "only-steps",
          .level = Notice::Level::kWarning,
          .text = report.rows == 0 ? "The export holds no jobs. Without -a and -S, sacct shows "
                                     "only your own since midnight."
                                   : "The export holds only steps, and not the rows of their jobs, "
                                     "so nothing was counted.",
          .remedy = "Export again:",
          .command = kSacctCommand};
}

}  // namespace

InputTraits load_jobs(const JobReader& reader, const std::string& name, const IngestOptions& ingest,
                      JobTable& table, HostUses* hosts) {
  table.inputs.push_back({.path = name,
                          .format = reader.format,
                          .rows = reader.listed_rows,
                          .columns = reader.columns});
  if (!reader.read_chunk) {
    table.pools.insert(table.pools.end(), reader.pools.begin(), reader.pools.end());
    return {};
  }
  Loader loader(reader, table, hosts);
  const auto make_parcel = [hosts] {
    auto parcel = std::make_shared<Parcel>();
    parcel->batch.keeps_host_rows = hosts != nullptr;
    return parcel;
  };
  load_chunks(reader, ingest, make_parcel, loader);
  loader.finish();

  std::vector<Notice> notices = loader.oddities().notices();
  if (loader.has_jobs()) {
    notices.insert(notices.begin(), reader.notices.begin(), reader.notices.end());
  } else if (table.inputs.back().rows == table.inputs.back().steps) {
    notices.push_back(nothing_to_count(table.inputs.back()));
  }
  for (Notice& notice : notices) {
    if (notice.id == "elapsed-differs" && loader.is_total_disputed())
      notice.level = Notice::Level::kWarning;
    notice.input = table.inputs.size() - 1;
    table.notices.push_back(std::move(notice));
  }
  return {.clock = reader.clock,
          .counts_by_tres = reader.counts_by_tres,
          .has_gpus = loader.has_gpus(),
          .has_local_times = loader.oddities().count(Oddity::kLocalTime) > 0,
          .has_jobs = loader.has_jobs()};
}

}  // namespace gputally
