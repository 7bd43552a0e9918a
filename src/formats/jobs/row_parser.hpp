#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/text_memo.hpp"
#include "formats/cells/time_reader.hpp"
#include "formats/jobs/column_plan.hpp"
#include "formats/jobs/job_cells.hpp"
#include "formats/jobs/job_draft.hpp"
#include "formats/jobs/layout.hpp"
#include "formats/jobs/slurm_id.hpp"
#include "formats/jobs/tres.hpp"
#include "formats/table/row_reader.hpp"

namespace gputally {

/// All that is known about a table of jobs once its top has been looked at.
struct JobTableSpec {
  TableShape shape;
  Layout layout;
  ColumnPlan plan;
  TimeConventions conventions;
  const ReadOptions& options;
};

/// Turns the rows of a table into jobs. Each thread needs its own.
class RowParser {
 public:
  explicit RowParser(const JobTableSpec& spec);

  void parse(const Chunk& chunk, JobBatch& batch);

 private:
  /// What a row lists as allocated, or as requested. It lasts until the next row.
  struct Listed {
    const Resources& resources;
    GpuCount gpus;
  };

  std::string_view read_id();
  bool read_step(std::string_view id);
  void read_job(std::string_view id);
  void read_identity(std::string_view id, JobDraft& draft);
  void read_step_use(const StepId& id);
  void read_host_step(const StepId& id);
  void read_times(JobDraft& draft);
  void read_times_of_day(JobDraft& draft);
  State read_state();

  // These are in row_gpus.cpp.
  void read_gpus(JobDraft& draft);
  void read_counted_gpus(JobDraft& draft);
  GpuCount read_gpu_count(Field field, const JobDraft& draft, Resources& resources);
  void refuse_if_list(std::string_view cell) const;
  bool add_gres(std::string_view list, bool is_per_node, const JobDraft& draft,
                Resources& resources);
  double nodes_of(const JobDraft& draft);
  Listed read_resources(Field tres, Field gres, const JobDraft& draft);

  const JobTableSpec& spec_;
  const ColumnPlan& plan_;
  decltype(Layout::amend) amend_;
  RowReader rows_;
  JobCells cells_;
  HostColumns host_columns_;
  TextMemo<std::optional<State>, 4096> states_;
  // Apart, since a draft views an entry of each.
  TextMemo<Parsed<Resources>> allocations_;
  TextMemo<Parsed<Resources>> requests_;
  // What no list of TRES gives as it stands.
  Resources allocation_;
  Resources request_;
  std::string model_;
  JobDraft draft_;
  JobBatch* batch_ = nullptr;
};

}  // namespace gputally
