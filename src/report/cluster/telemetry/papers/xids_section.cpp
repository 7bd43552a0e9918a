#include <cstdint>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "analysis/cluster/telemetry/papers/xids.hpp"
#include "base/text.hpp"
#include "report/cluster/telemetry/papers/parts.hpp"
#include "report/cluster/withholding.hpp"

namespace gputally::papers {
namespace {

constexpr const char* kLowerBound =
    "The gauge keeps its last code, so an error counts where the code changes and repeats are "
    "missed.";

Table code_table(const Xids& xids) {
  Table table{.key = "xids.by_code",
              .title = "Errors by code",
              .note =
                  "NVIDIA's Xid catalogue explains each code. Some are faults of the job, not "
                  "of the GPU.",
              .columns = {{"code", "Xid", Unit::kCount},
                          {"errors", "Errors", Unit::kCount},
                          {"gpus", "GPUs", Unit::kCount}}};
  for (const XidCode& code : xids.by_code)
    table.rows.push_back({code.code, code.errors, code.gpus});
  return table;
}

Table gpu_table(const ClusterContext& context, const Xids& xids) {
  Table table{.key = "xids.by_gpu",
              .title = "Errors by GPU",
              .columns = gpu_columns(),
              .prominence = Prominence::kDetail};
  table.columns.insert(table.columns.end(), {{"code", "Xid", Unit::kCount},
                                             {"errors", "Errors", Unit::kCount},
                                             {"last", "Last", Unit::kTime}});
  for (const auto& [gpu, xid] : xids.by_gpu) {
    std::vector<Value>& row = table.rows.emplace_back(gpu_cells(context, *gpu));
    const bool is_dated = gpu->has_times && gpu->is_dated;
    row.insert(row.end(), {xid.code, xid.times, is_dated ? xid.last_s : Maybe<>{}});
  }
  return table;
}

std::string lead_of(const Xids& xids) {
  std::string lead =
      xids.errors == 0
          ? "No GPU was seen to report a new driver error."
          : fmt::format("{} reported at least {}. The commonest was Xid {}.",
                        counted(xids.gpus, "GPU"), counted(xids.errors, "driver error"),
                        xids.by_code.front().code);
  if (xids.gpus_with_older_errors > 0) {
    lead += fmt::format(" {} showed the code of an error from before the samples.",
                        counted(xids.gpus_with_older_errors, xids.gpus > 0 ? "other GPU" : "GPU"));
  }
  return fmt::format("{} {}", lead, kLowerBound);
}

Fact count_fact(std::string key, std::string label, std::int64_t count) {
  return {.key = std::move(key),
          .label = std::move(label),
          .unit = Unit::kCount,
          .value = count,
          .prominence = Prominence::kData};
}

}  // namespace

Section xids_section(const ClusterContext& context, const Survey& survey) {
  const Xids xids = count_xids(*context.telemetry);
  Section section{.key = "xids",
                  .title = "GPU errors",
                  .lead = lead_of(xids),
                  .facts = {count_fact("xids.errors", "Xid errors, at least", xids.errors),
                            count_fact("xids.gpus", "GPUs with errors", xids.gpus),
                            count_fact("xids.gpus_with_older_errors", "GPUs with older errors only",
                                       xids.gpus_with_older_errors)},
                  .tables = {code_table(xids), gpu_table(context, xids)}};
  if (survey.of(Metric::kXid).count > 0) return section;
  section = withheld(section, "The samples have no Xid gauge. DCGM's XID_ERRORS tells.");
  section.unanswered.clear();
  return section;
}

}  // namespace gputally::papers
