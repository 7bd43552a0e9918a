#include "app/common/time_flag.hpp"

#include <cmath>
#include <string>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "formats/cells/duration.hpp"
#include "formats/cells/time_reader.hpp"

namespace gputally {
namespace {

Maybe<> span_s(std::string_view text) {
  const auto span = parse_duration(text, 1, DecimalMark::kPoint);
  return span ? span.value : Maybe<>{};
}

Maybe<> from_now(std::string_view text, const TimeZone& zone) {
  const double now_s = std::floor(unix_now_s());
  if (text == "today" || text == "midnight")
    return zone.to_unix(wall_s_of(date_of(zone.to_wall_s(now_s)))).earlier_s;
  if (text == "now") return now_s;
  return text.starts_with("now-") ? now_s - span_s(text.substr(4)) : Maybe<>{};
}

Maybe<> on_calendar(std::string text, const ReadOptions& options) {
  if (text.size() == 4 && parse_digits(text)) text += "-01";
  if (text.size() == 7 && text[4] == '-') text += "-01";
  if (text.size() == 8 && text.starts_with("20") && parse_digits(text)) text += "T000000";
  TimeReader reader({.zone = options.zone.value_or(TimeZone{}), .date_order = options.date_order});
  return reader.read(text, {.is_zero_unset = false}).value.s;
}

}  // namespace

Maybe<> parse_time_flag(std::string_view flag, std::string_view text, Clock clock,
                        const ReadOptions& options) {
  if (text.empty()) return {};
  if (clock == Clock::kRelative) {
    if (const Maybe<> offset_s =
            contains(text, "-") && !contains(text, ":") ? Maybe<>{} : span_s(text))
      return offset_s;
    throw UsageError(
        fmt::format(
            "{} is '{}', but the input has no dates: its times count from an unknown origin", flag,
            excerpt(text)),
        "Give the time since that origin, as in 30d.");
  }
  if (const Maybe<> time_s = from_now(text, options.zone.value_or(TimeZone{}))
                                 .or_else(on_calendar(std::string(text), options)))
    return time_s;
  throw UsageError(
      fmt::format("{} is '{}', which is not a time, or could be two", flag, excerpt(text)),
      "Write it as 2025-03-01, 2025-03-01T08:00, 2025-03 or now-30days.");
}

}  // namespace gputally
