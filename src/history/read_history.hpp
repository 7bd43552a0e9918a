#pragma once

#include "base/time.hpp"
#include "ingest/job_records.hpp"
#include "store/database.hpp"

namespace gputally::history {

/// The jobs that a report on `window` needs, merged with `beside`, and the store's inputs of that
/// time. The cost follows the window's length, and not the store's.
JobTable read_history(store::Database& database, Period window, JobRecords beside = {});

}  // namespace gputally::history
