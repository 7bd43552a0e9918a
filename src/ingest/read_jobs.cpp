#include "ingest/read_jobs.hpp"

#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "base/progress.hpp"
#include "base/text.hpp"
#include "formats/io/files.hpp"
#include "formats/jobs/column_plan.hpp"
#include "ingest/input_errors.hpp"
#include "ingest/job_loader.hpp"

namespace gputally {
namespace {

using enum Notice::Level;

std::string name_of(const InputFile& file) {
  return file.path == "-" ? "standard input" : to_clean_utf8(file.path);
}

std::vector<InputTraits> load_all(const std::vector<InputFile>& files, const ReadOptions& options,
                                  const IngestOptions& ingest, SampleFiles* samples,
                                  HostUses* hosts, JobTable& table) {
  std::uint64_t total_bytes = 0;
  for (const InputFile& file : files) total_bytes += file.bytes;
  Progress progress(total_bytes);
  std::vector<InputTraits> traits;
  std::optional<Error> first_refusal;
  for (const InputFile& file : files) {
    try {
      SampleSource source{.input = open_text(file, progress), .path = name_of(file)};
      if (samples != nullptr && samples->offer(file, source, options)) continue;
      traits.push_back(load_jobs(open_jobs(std::move(source.input), options), source.path, ingest,
                                 table, hosts));
    } catch (const WrongKindOfInput& error) {
      if (!file.is_from_folder) throw error.in_file(name_of(file));
      first_refusal = first_refusal.value_or(error.in_file(name_of(file)));
      table.notices.push_back(
          {.id = "file-skipped",
           .level = kWarning,
           .text =
               "A file in a folder was skipped, since no jobs or samples could be read from it.",
           .remedy = "Name the file alone to be told what to do.",
           .example = error.in_file(name_of(file)).what()});
    } catch (const InputError& error) {
      throw error.in_file(name_of(file));
    }
  }
  const bool has_samples = samples != nullptr && !samples->empty();
  if (traits.empty() && !has_samples && first_refusal) throw Error(*first_refusal);
  return traits;
}

void check_anything_was_read(const JobTable& table, bool has_samples) {
  if (!table.jobs.empty()) return;
  refuse_if_rows_were_rejected(table);
  if (has_samples || !table.reported_use.empty()) return;
  const auto is_list = [](const InputReport& input) { return input.steps == 0 && input.rows > 0; };
  if (!table.inputs.empty() && std::ranges::all_of(table.inputs, is_list)) {
    throw Error(
        fmt::format("{}: this is a list of machines, which gives the capacity but holds no jobs",
                    table.inputs.front().path),
        "Name an export of jobs beside it.");
  }
}

}  // namespace

JobRecords read_records(const std::vector<std::string>& paths, const ReadOptions& options,
                        const IngestOptions& ingest, SampleFiles* samples, HostUses* hosts) {
  check_mapping(options.job_columns);
  JobTable table;
  auto traits = load_all(list_files(paths, ingest.streams), options, ingest, samples, hosts, table);
  check_anything_was_read(table, samples != nullptr && !samples->empty());
  if (!options.zone && std::ranges::any_of(traits, &InputTraits::has_local_times))
    note_times_read_as_utc(table);
  return {.table = std::move(table),
          .traits = std::move(traits),
          .zone = options.zone.value_or(TimeZone{})};
}

JobTable read_jobs(const std::vector<std::string>& paths, const ReadOptions& options,
                   const IngestOptions& ingest, SampleFiles* samples, HostUses* hosts) {
  JobRecords records = read_records(paths, options, ingest, samples, hosts);
  settle_records(records);
  return std::move(records.table);
}

}  // namespace gputally
