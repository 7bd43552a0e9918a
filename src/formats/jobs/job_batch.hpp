#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/symbols.hpp"
#include "base/text_memo.hpp"
#include "formats/jobs/oddity.hpp"
#include "formats/jobs/reported/host_rows.hpp"
#include "formats/jobs/reported/step_use.hpp"
#include "model/job_table.hpp"

namespace gputally {

/// What a step tells about its job.
struct StepFacts {
  Launch launch = Launch::kUnknown;

  void apply_to(Job& job) const;
};

/// A job's name, or its partition's.
struct JobName {
  Symbol symbol = kNoSymbol;
  bool looks_interactive = false;
};

/// Quicker ways to the symbols that each column has held lately.
struct RecentTexts {
  static constexpr std::size_t kMany = 4096;

  TextMemo<Symbol> clusters;
  TextMemo<Symbol, kMany> users;
  TextMemo<Symbol> accounts;
  TextMemo<JobName> partitions;
  TextMemo<Symbol> qos;
  TextMemo<JobName, kMany> names;
  TextMemo<Symbol, kMany> nodes;
  TextMemo<Symbol> gpu_models;
};

/// What one chunk of an input held. Its lines count from the start of the chunk.
struct JobBatch {
  static constexpr std::size_t kRejectedRowsKept = 5;

  /// A step that comes before any job, and so may belong to the last job of the chunk before.
  struct LeadingStep {
    std::string job_id;
    StepFacts facts;
  };

  /// A step's use of GPUs, read when the batch held `jobs_before` jobs.
  struct UsingStep {
    std::string job_id;
    std::size_t jobs_before = 0;
    StepUse use;
  };

  /// Their `id` and symbols refer to the two members below.
  std::vector<Job> jobs;
  TextList ids;
  /// Outlives `clear`, so that each text has to be carried over to the table only once.
  Symbols symbols;
  RecentTexts recent;
  std::vector<LeadingStep> leading_steps;
  std::vector<UsingStep> using_steps;
  /// With the batch's symbols.
  std::vector<ReportedUse> reported_use;
  /// Whether to fill `host_rows`, with one for each job and step. It outlives `clear`.
  bool keeps_host_rows = false;
  std::vector<HostRow> host_rows;

  std::int64_t lines = 0;
  std::int64_t steps = 0;
  /// Rows that hold only figures for a job.
  std::int64_t figure_rows = 0;
  std::int64_t rejected = 0;
  /// Attempts that came from the same record as the one before.
  std::int64_t shared_records = 0;
  /// By how much the recorded durations differ from the runs that were counted.
  double disputed_gpu_s = 0;
  std::vector<RejectedRow> first_rejected;
  Oddities oddities;

  /// The record in hand, to which the functions below refer.
  std::int64_t line = 0;
  std::string_view record;

  [[nodiscard]] std::int64_t rows() const {
    return std::ssize(jobs) + steps + figure_rows + rejected - shared_records;
  }
  void add_step(std::string_view job_id, const StepFacts& facts);
  void add_step_use(std::string_view job_id, const StepUse& use) {
    using_steps.push_back({.job_id = std::string(job_id), .jobs_before = jobs.size(), .use = use});
  }
  void reject(std::string_view reason);
  void note(Oddity oddity) { oddities.add(oddity, line, record); }
  void note(Oddity oddity, std::string_view cell) { oddities.add(oddity, line, cell); }
  void clear();
  void forget_symbols();
};

}  // namespace gputally
