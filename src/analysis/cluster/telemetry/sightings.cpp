#include "analysis/cluster/telemetry/sightings.hpp"

#include "analysis/cluster/job_times.hpp"
#include "analysis/cluster/periods.hpp"

namespace gputally {

std::vector<Sighting> sightings_of(const JobUse& use, std::span<const Period> periods) {
  std::vector<Sighting> sightings = use.sightings;
  if (const std::optional<Period> run = run_of(*use.job); run && sightings.empty()) {
    for (const Period part : common_parts(periods, *run)) {
      sightings.push_back(
          {.period = part, .active_gpu_s = part.length_s(), .idle_gpu_s = part.length_s()});
    }
  }
  for (const auto& [figure, total_gpu_s] :
       {std::pair(&Sighting::active_gpu_s, use.split.active_s()),
        std::pair(&Sighting::idle_gpu_s, use.split.idle_s())}) {
    double sum_gpu_s = 0;
    for (const Sighting& seen : sightings) sum_gpu_s += seen.*figure;
    for (Sighting& seen : sightings) seen.*figure *= sum_gpu_s > 0 ? total_gpu_s / sum_gpu_s : 0;
  }
  return sightings;
}

}  // namespace gputally
