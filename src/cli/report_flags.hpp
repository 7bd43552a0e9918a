#pragma once

#include <CLI/CLI.hpp>

#include "app/report/load_cluster.hpp"

/// The flags of every command that reads a cluster's jobs and telemetry.
namespace gputally {

void add_reading_flags(CLI::App& app, ClusterRequest& request);
void add_price_flags(CLI::App& app, PriceFlags& prices);
void add_filter_flags(CLI::App& app, ClusterRequest& request);

}  // namespace gputally
