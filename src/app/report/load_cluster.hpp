#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/cluster/context.hpp"
#include "analysis/cluster/samples/calendar.hpp"
#include "formats/io/streams.hpp"
#include "model/read_options.hpp"
#include "settings/settings.hpp"

namespace gputally {

class Crew;

/// Each takes the place of the settings'.
struct PriceFlags {
  Maybe<> per_gpu_hour;
  Maybe<> per_kwh;
  Maybe<> carbon_g_per_kwh;

  void apply_to(Site& site) const;
};

/// Where a cluster's jobs and telemetry come from, and which of them count.
struct ClusterRequest {
  std::vector<std::string> paths;
  Streams streams;
  /// Whether to ask Slurm for the jobs, the capacity and the outages.
  bool sacct = false;
  /// Each is empty for none.
  std::string store;
  std::string prometheus_url;
  SettingsFlags settings;
  /// What the flags say about the inputs. The zone and the mappings come from the settings.
  ReadOptions reading;
  /// Without its times, which can be read only once the inputs' clock is known.
  JobFilter filter;
  std::string since;
  std::string until;
  std::string as_of;
  Maybe<> gpus;
  PriceFlags prices;
  bool anonymise = false;
  unsigned threads = 1;
  /// Other processes that share the reading of samples; may be null.
  std::shared_ptr<Crew> crew;
  samples::Calendar::Cut cut = samples::Calendar::Cut::kMonths;
};

/// All that the analyses of a cluster refer to.
struct ClusterParts {
  JobTable table;
  std::optional<Telemetry> telemetry;
  JobFilter filter;
  Site site;
  TimeZone zone;
  std::shared_ptr<const Names> names;
  bool as_published = false;
};

/// The parts, and the context that points at them. So it can be neither copied nor moved.
class LoadedCluster {
 public:
  explicit LoadedCluster(ClusterParts parts);
  LoadedCluster(const LoadedCluster&) = delete;
  LoadedCluster& operator=(const LoadedCluster&) = delete;

  [[nodiscard]] const ClusterParts& parts() const { return parts_; }
  [[nodiscard]] const ClusterContext& context() const { return context_; }

 private:
  ClusterParts parts_;
  Selection selection_;
  ClusterContext context_;
};

/// The flags' options, completed by the settings.
ReadOptions reading_of(const ClusterRequest& request, const Settings& settings);

/// The request's filter, with the times of `since` and `until`.
JobFilter filter_of(const ClusterRequest& request, Clock clock, const ReadOptions& reading);

/// Reads the jobs, and then the samples, cut at their edges.
ClusterParts load_cluster(ClusterRequest request, const Settings& settings);

}  // namespace gputally
