#include "app/profile/diff_command.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "analysis/profile/comparison.hpp"
#include "app/profile/load_profiles.hpp"
#include "base/error.hpp"
#include "base/plain_number.hpp"
#include "base/text.hpp"

namespace gputally::profile {
namespace {

bool has_timed_work(const Timeline& timeline) {
  return !timeline.work.empty() ||
         std::ranges::any_of(timeline.counters.totals, [](const PrintedTotal& total) {
           return total.kind == PrintedTotal::Kind::kKernel && total.total_ns;
         });
}

Profiles load_compared(const std::string& path) {
  Profiles profiles = load_profiles({path});
  if (std::ranges::any_of(profiles.timelines, has_timed_work)) return profiles;
  const std::optional<Notice>& failure = profiles.timelines.front().failure;
  throw Error(fmt::format("{}: there is no timed GPU work to compare. {}", path,
                          failure ? failure->text : "The profiler only counted launches."),
              failure ? failure->remedy : "Record a timeline, without counters.");
}

}  // namespace

void add_growth_limit(std::string_view text, GrowthLimits& limits) {
  std::string_view number = text;
  const std::string_view name = trim(take_until(number, '='));
  number = trim(number);
  const bool is_percent = number.ends_with('%');
  if (is_percent) number.remove_suffix(1);
  const Maybe<> limit = parse_finite(number);
  // A bare 5 is more likely a slip for 5% than a wish for 500%.
  if ((name != "time" && name != "busy-time") || !limit || (!is_percent && std::abs(*limit) >= 1)) {
    throw UsageError(fmt::format("--fail-on cannot take '{}'", excerpt(text)),
                     "Write time=5% or time=0.05, or the same for busy-time.");
  }
  (name == "time" ? limits.time : limits.busy_time) = is_percent ? *limit / 100 : *limit;
}

void run_profile_diff(const DiffRequest& request) {
  if (request.before == "-" && request.after == "-")
    throw UsageError("only one of the captures can come from standard input", "Name a file.");
  check_outputs(request.output, {request.before, request.after});
  const Profiles before = load_compared(request.before);
  const Profiles after = load_compared(request.after);
  const Diagnosis first = diagnose(before.timelines, request.options);
  const Diagnosis second = diagnose(after.timelines, request.options);
  const ProfileComparison comparison = compare_profiles(first, second, request.options);
  if (!comparison.time_ns.difference()) {
    throw Error("some of the kernels were counted but not timed",
                "Leave out the files that hold only metrics.");
  }
  Document document = diff_report(first, second, comparison, request.limits);
  for (const Profiles* side : {&before, &after})
    document.notices.insert(document.notices.end(), side->notices.begin(), side->notices.end());
  publish(document, request.output);
}

}  // namespace gputally::profile
