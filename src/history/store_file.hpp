#pragma once

#include <functional>
#include <string>

#include "store/database.hpp"

/// A cluster's history of jobs and telemetry, in one SQLite file.
namespace gputally::history {

/// For others to finish with the store.
inline constexpr double kUsualPatienceSeconds = 600;

/// Whether other hosts may use it, so that no lock can be trusted. Such a store is never changed,
/// only replaced, and a reader needs no lock.
bool is_on_shared_disk(const std::string& path);

/// The store as it is now, for reading only, which needs no right to write to it or its folder.
/// An import on a local disk waits until this is closed.
store::Database open_store(const std::string& path, double patience_s = kUsualPatienceSeconds);

/// An empty store that is never written to disk.
store::Database store_in_memory();

struct ChangeOptions {
  /// Otherwise a missing store is an error.
  bool creates = false;
  /// Writes the file anew afterwards, so that it shrinks and keeps no trace of deleted rows.
  bool compacts = false;
  double patience_s = kUsualPatienceSeconds;
};

/// Runs `work` as the store's only writer. However the process ends, all of it is kept or none.
void change_store(const std::string& path, const ChangeOptions& options,
                  const std::function<void(store::Database&)>& work);

}  // namespace gputally::history
