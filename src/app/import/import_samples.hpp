#pragma once

#include <vector>

#include "app/report/load_cluster.hpp"
#include "history/usage/stored_usage.hpp"
#include "report/document.hpp"

namespace gputally {

/// What an import did with its telemetry.
struct KeptSamples {
  history::UsageImport counts;
  /// Holds the inputs, and what was noticed in them.
  JobTable read;
};

/// The server's samples from `--since`, or else from where the last import of them ended, or else
/// for the period of `jobs`.
SampleInput prometheus_to_import(store::Database& database, const ClusterRequest& request,
                                 const Settings& settings, const JobTable& jobs);

/// To be called within a transaction, once its jobs are kept.
KeptSamples keep_samples(store::Database& database, const std::vector<SampleInput>& inputs,
                         const ClusterRequest& request, const Settings& settings);

/// Adds to the document of the import's jobs.
void tell_of_samples(const KeptSamples& kept, Document& document);

}  // namespace gputally
