#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analysis/cluster/samples/calendar.hpp"
#include "analysis/cluster/samples/listener.hpp"
#include "base/progress.hpp"
#include "formats/samples/sample_reader.hpp"
#include "ingest/ingest_options.hpp"
#include "model/job_table.hpp"
#include "model/telemetry.hpp"

namespace gputally {

class Crew;

struct SampleFile {
  std::string path;
  std::uint64_t bytes = 0;
};

/// Telemetry that can be read more than once: a file, files to be read in step, or a server.
struct SampleInput {
  /// One for each of the reader's files.
  std::vector<std::string> names;
  std::uint64_t bytes = 0;
  std::function<SampleReader(Progress&)> open;
  /// The same files, if another process could open them too; otherwise empty.
  std::vector<SampleFile> files;
};

struct SampleRequest {
  const ReadOptions& reading;
  const Site& site;
  /// `--since` and `--until`, which mean something only once the clock is known.
  std::function<Period(Clock)> window_on;
  IngestOptions ingest;
  samples::Calendar::Cut cut = samples::Calendar::Cut::kMonths;
  /// May be null.
  samples::Listener* listener = nullptr;
  /// Other processes that share the reading. May be null, and is unused with a listener.
  Crew* crew = nullptr;
};

/// Of `--since` or `--until`, which may be infinite.
std::int64_t window_edge_ms(double edge_s);

/// Sums up all the samples, cut at the edges of the table's jobs. Their reports and notices go into
/// the table, which takes their clock if it has no jobs.
Telemetry read_samples(const std::vector<SampleInput>& inputs, const SampleRequest& request,
                       JobTable& table);

}  // namespace gputally
