#pragma once

#include <string>

#include "formats/jobs/job_reader.hpp"
#include "ingest/ingest_options.hpp"
#include "model/host_use.hpp"

namespace gputally {

/// What an input turned out to hold, for weighing it against the others.
struct InputTraits {
  Clock clock = Clock::kUnix;
  bool counts_by_tres = false;
  bool has_gpus = false;
  bool has_local_times = false;
  bool has_jobs = false;
};

/// Appends an input's jobs, its report and its notices to the table.
InputTraits load_jobs(const JobReader& reader, const std::string& name, const IngestOptions& ingest,
                      JobTable& table, HostUses* hosts = nullptr);

}  // namespace gputally
