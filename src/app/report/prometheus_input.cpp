#include "app/report/prometheus_input.hpp"

#include <utility>

#include "analysis/cluster/coverage.hpp"
#include "app/common/time_flag.hpp"
#include "base/error.hpp"
#include "client/prometheus.hpp"

namespace gputally {

SampleInput prometheus_input(const std::string& url, const Settings& settings,
                             const JobTable& table, const JobFilter& filter,
                             std::vector<std::string> nodes) {
  const auto covered = infer_coverage(Selection(table, {})).covered;
  const bool has_period = !covered.empty() && table.clock == Clock::kUnix;
  const Maybe<> begin_s = filter.since_s.or_else(has_period ? covered.front().begin_s : Maybe<>{});
  const Maybe<> end_s = filter.until_s.or_else(
      has_period ? covered.back().end_s : parse_time_flag("--until", "now", Clock::kUnix, {}));
  if (!(begin_s < end_s) || table.clock != Clock::kUnix) {
    throw UsageError("--prometheus needs a period",
                     "Add --since and --until, as in --since now-7days, or name an export of jobs "
                     "that has dates.");
  }
  PrometheusRequest request{.url = url,
                            .period = {.begin_s = *begin_s, .end_s = *end_s},
                            .nodes = std::move(nodes),
                            .token = settings.prometheus_token};
  request.timeout_s = settings.prometheus_timeout_s.value_or(request.timeout_s);
  return {.names = {shown_url(url)},
          .open = [request](Progress& /*progress*/) { return open_prometheus(request); }};
}

}  // namespace gputally
