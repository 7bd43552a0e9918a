#pragma once

#include <string_view>
#include <vector>

#include "base/maybe.hpp"
#include "base/time.hpp"
#include "model/slurm_site.hpp"
#include "store/database.hpp"

/// What Slurm's own commands told of each cluster, and for which times.
namespace gputally::history {

/// Adds one answer to what the store has of that cluster. To be called within a transaction.
void keep_slurm_answer(store::Database& database, const SlurmSite& answer);

/// With only the outages that reach into `window`.
std::vector<SlurmSite> read_slurm_sites(store::Database& database, Period window);

/// Up to when sacct's answers reach. For a caller who `sees_all`, partial ones do not count.
Maybe<> resume_time_s(store::Database& database, std::string_view cluster, bool sees_all);

/// The last submission in any export from sacct.
Maybe<> last_exported_s(store::Database& database);

}  // namespace gputally::history
