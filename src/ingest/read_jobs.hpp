#pragma once

#include <string>
#include <vector>

#include "ingest/ingest_options.hpp"
#include "ingest/job_records.hpp"
#include "ingest/samples/sample_files.hpp"
#include "model/host_use.hpp"
#include "model/job_table.hpp"
#include "model/read_options.hpp"

namespace gputally {

/// Reads files, folders and `-` into one table in which each attempt stands once. Those that
/// hold telemetry go to `samples`, to be read next; without that they are refused. What the steps
/// tell of CPUs and memory is read only if there are `hosts`.
JobTable read_jobs(const std::vector<std::string>& paths, const ReadOptions& options,
                   const IngestOptions& ingest = {}, SampleFiles* samples = nullptr,
                   HostUses* hosts = nullptr);

/// The first half of `read_jobs`, of which `settle_records` is the second.
JobRecords read_records(const std::vector<std::string>& paths, const ReadOptions& options,
                        const IngestOptions& ingest = {}, SampleFiles* samples = nullptr,
                        HostUses* hosts = nullptr);

}  // namespace gputally
