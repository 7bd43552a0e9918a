#include "app/slurm/resumption.hpp"

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "history/slurm_rows.hpp"
#include "history/store_file.hpp"
#include "history/stored_jobs.hpp"

namespace gputally {
namespace {

std::vector<launch::slurm::AttemptKey> unfinished_on(const std::vector<std::string>& clusters,
                                                     store::Database& database) {
  history::StoredJobs stored(database);
  stored.add_unfinished();
  const JobTable table = stored.table();
  std::vector<launch::slurm::AttemptKey> keys;
  for (const Job& job : table.jobs) {
    const auto cluster = std::ranges::find(clusters, table.symbols[job.cluster]);
    if (cluster == clusters.end() || job.raw_id == 0 || !job.submit_s) continue;
    keys.push_back({.cluster = *cluster,
                    .raw_id = job.raw_id,
                    .submit_s = static_cast<std::int64_t>(*job.submit_s)});
  }
  return keys;
}

}  // namespace

Resumption find_resumption(const std::string& store, double patience_s,
                           const std::vector<std::string>& clusters, bool sees_all) {
  std::error_code error;
  if (std::filesystem::file_size(store, error) == 0 || error) return {};
  store::Database database = history::open_store(store, patience_s);
  Resumption found{.lacks_a_cluster = false, .unfinished = unfinished_on(clusters, database)};
  for (const std::string& cluster : clusters) {
    const Maybe<> end_s = history::resume_time_s(database, cluster, sees_all);
    found.lacks_a_cluster |= !end_s;
    found.end_s = least(found.end_s, end_s ? end_s : history::last_exported_s(database));
  }
  return found;
}

}  // namespace gputally
