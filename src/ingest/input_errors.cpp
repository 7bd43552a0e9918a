#include "ingest/input_errors.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/jobs/job_reader.hpp"

namespace gputally {

void refuse_if_rows_were_rejected(const JobTable& table) {
  for (const InputReport& input : table.inputs) {
    if (input.rejected == 0 || (input.holds_samples && input.rejected < input.rows)) continue;
    std::string cause =
        fmt::format("{}: no {} could be read, and {} {} rejected", input.path,
                    input.holds_samples ? "sample" : "job", counted(input.rejected, "row"),
                    input.rejected == 1 ? "was" : "were");
    for (const RejectedRow& row : input.first_rejected)
      cause += fmt::format("\n  line {}: {}: {}", row.line, row.reason, row.excerpt);
    const std::string remedy = "Check that the columns are named rightly.";
    throw Error(cause, input.holds_samples ? remedy : remedy + ' ' + export_remedy());
  }
}

void note_times_read_as_utc(JobTable& table) {
  const Notice notice{
      .id = "times-read-as-utc",
      .text = "Times that carry no zone were read as UTC.",
      .remedy = "If the cluster keeps another, add --timezone, as in --timezone Europe/Oslo."};
  if (!has_notice(table, notice.id)) table.notices.push_back(notice);
}

}  // namespace gputally
