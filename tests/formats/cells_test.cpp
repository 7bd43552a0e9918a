#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "formats/cells/date_time.hpp"
#include "formats/cells/duration.hpp"
#include "formats/cells/number.hpp"
#include "formats/cells/plain_clock.hpp"
#include "formats/cells/time_reader.hpp"

namespace gputally {
namespace {

using Examples = std::vector<std::pair<std::string_view, double>>;

/// `date -ud '2024-01-31 13:05:09' +%s`
constexpr double kInstant = 1'706'706'309;

TEST(Number, ReadsEverySpellingWithoutBeingTold) {
  for (const auto& [cell, value] : Examples{{"12", 12},
                                            {"-3.5", -3.5},
                                            {"+2", 2},
                                            {"1.2e3", 1200},
                                            {"12,5", 12.5},
                                            {"0,125", 0.125},
                                            {"1,234.5", 1234.5},
                                            {"1.234,5", 1234.5},
                                            {"1 234,5", 1234.5},
                                            {"1\u00a0234", 1234},
                                            {"1'234'567", 1234567},
                                            {"1.234.567", 1234567},
                                            {"1234.567", 1234.567}}) {
    const auto parsed = parse_number(cell, DecimalMark::kUnknown);
    EXPECT_TRUE(parsed) << cell;
    EXPECT_EQ(parsed.value, value) << cell;
  }
}

TEST(Number, NeedsTheMarkForThreeDigitsAfterIt) {
  EXPECT_EQ(parse_number("1,234", DecimalMark::kUnknown).status, CellStatus::kAmbiguous);
  EXPECT_EQ(parse_number("1,234", DecimalMark::kPoint).value, 1234);
  EXPECT_EQ(parse_number("1,234", DecimalMark::kComma).value, 1.234);
  EXPECT_EQ(parse_number("1.234", DecimalMark::kComma).value, 1234);
  EXPECT_EQ(decimal_mark_shown_by("12,5"), DecimalMark::kComma);
  EXPECT_EQ(decimal_mark_shown_by("1,234"), DecimalMark::kUnknown);
}

TEST(Number, RefusesWhatOnlyBeginsLikeOne) {
  for (const auto* cell :
       {"123_4", "inf", "1e999", "1,23,4", "4 5", "0x10", "about 3", "#DIV/0!"}) {
    EXPECT_EQ(parse_number(cell, DecimalMark::kPoint).status, CellStatus::kBad) << cell;
  }
  for (const auto* cell : {"", "NaN", "n/a", "\\N"}) {
    EXPECT_EQ(parse_number(cell, DecimalMark::kPoint).status, CellStatus::kBlank) << cell;
  }
}

TEST(Duration, ReadsSlurmsFormsAndOthers) {
  for (const auto& [cell, seconds] : Examples{{"3-00:00:07", 259207},
                                              {"01:02:03", 3723},
                                              {"15:30.500", 930.5},
                                              {"2-12", 216000},
                                              {"1-02:30", 95400},
                                              {"100:00:00", 360000},
                                              {"1 days 02:03:04", 93784},
                                              {"1 day, 2:03:04", 93784},
                                              {"1h30m", 5400},
                                              {"1.5 hours", 5400},
                                              {"PT1H30M", 5400},
                                              {"P1DT2H", 93600},
                                              {"90", 5400}}) {
    const auto parsed = parse_duration(cell, kMinute, DecimalMark::kPoint);
    EXPECT_TRUE(parsed) << cell;
    EXPECT_EQ(parsed.value, seconds) << cell;
  }
  EXPECT_EQ(parse_duration("Partition_Limit", 1, DecimalMark::kPoint).status, CellStatus::kBlank);
  EXPECT_EQ(parse_duration("01:75:00", 1, DecimalMark::kPoint).status, CellStatus::kBad);
}

RC_GTEST_PROP(Duration, ReadsBackWhatSlurmPrints, ()) {
  const auto seconds = *rc::gen::inRange<std::int64_t>(0, 100'000'000);
  RC_ASSERT(parse_duration(slurm_duration(seconds), 1, DecimalMark::kPoint).value ==
            static_cast<double>(seconds));
}

TEST(PlainClock, TakesOnlyWhatBelongsInEachPlace) {
  EXPECT_EQ(parse_plain_clock("13:05:09"), 47'109U);
  EXPECT_EQ(parse_plain_clock("99:59:59"), 359'999U);
  const std::string_view least = "00:00:00";
  const std::string_view most = "99:59:59";
  for (std::size_t at = 0; at < least.size(); ++at) {
    for (int byte = 0; byte < 256; ++byte) {
      for (std::string text : {std::string(least), std::string(most)}) {
        text[at] = static_cast<char>(byte);
        const bool belongs = byte >= least[at] && byte <= most[at];
        ASSERT_EQ(parse_plain_clock(text.data()).has_value(), belongs) << text;
      }
    }
  }
}

TEST(Time, ReadsEverySpellingOfOneInstant) {
  TimeReader reader({});
  for (const auto* cell : {"2024-01-31T13:05:09",
                           "2024-01-31 13:05:09",
                           "2024-01-31T13:05:09Z",
                           "2024-01-31T13:05:09.000Z",
                           "2024-01-31T18:35:09+05:30",
                           "2024-01-31 08:05:09 -0500",
                           "2024-01-31 21:05:09+08",
                           "2024/01/31 13:05:09",
                           "31/01/2024 13:05:09",
                           "1/31/2024 1:05:09 PM",
                           "1/31/24 13:05:09",
                           "31.01.2024 13:05:09",
                           "31 Jan 2024 13:05:09",
                           "31-Jan-24 13:05:09",
                           "January 31, 2024 1:05:09 pm",
                           "Wed Jan 31 13:05:09 UTC 2024",
                           "2024-01-31 05:05:09 PST",
                           "20240131T130509",
                           "1706706309",
                           "1706706309.0"}) {
    EXPECT_EQ(reader.read(cell).value.s, kInstant) << cell;
  }
  EXPECT_EQ(reader.read("1706706309000", {.unit_s = 1e-3}).value.s, kInstant);
  EXPECT_EQ(reader.read("45322.54524306", {.is_spreadsheet_days = true}).value.s, kInstant);
  EXPECT_EQ(reader.read("1/31/2024 12:05:09 AM").value.s, kInstant - (13 * kHour));
}

TEST(Time, TellsUnsetFromUnreadableFromAmbiguous) {
  TimeReader reader({});
  for (const auto* cell :
       {"Unknown", "None", "", "0", "-1", "1970-01-01T00:00:00", "1970-01-01T01:00:00"}) {
    EXPECT_EQ(reader.read(cell).status, CellStatus::kBlank) << cell;
  }
  for (const auto* cell :
       {"2024-02-30T00:00:00", "2024-01-31T25:00:00", "2024-01-31T13:05:0x", "Ystday 10:00",
        "13:05:09", "2106-02-07T06:28:15", "1.71E+09", "2024-01-31T13:0"}) {
    EXPECT_EQ(reader.read(cell).status, CellStatus::kBad) << cell;
  }
  EXPECT_EQ(reader.read("01/02/2024 10:00").status, CellStatus::kAmbiguous);
  EXPECT_EQ(date_order_shown_by("13/02/2024"), DateOrder::kDayFirst);
  EXPECT_EQ(date_order_shown_by("02/13/2024"), DateOrder::kMonthFirst);
  EXPECT_EQ(date_order_shown_by("2024-02-13"), DateOrder::kUnknown);
}

TEST(Time, KnowsTheHourThatRepeats) {
  TimeReader reader({.zone = TimeZone::named("Europe/Oslo")});
  const Moment moment = reader.read("2024-10-27T02:30:00").value;
  EXPECT_EQ(moment.s, 1'729'989'000.0);  // 00:30 UTC
  EXPECT_EQ(moment.repeat_s, 3600);
}

RC_GTEST_PROP(Time, TheFastPathAgreesWithTheGeneralOne, ()) {
  static TimeReader reader({.zone = TimeZone::named("America/New_York")});
  const std::string date = fmt::format("{}-{:02}-{:02}", *rc::gen::inRange(2023, 2026),
                                       *rc::gen::element(1, 3, 7, 11), *rc::gen::inRange(1, 15));
  const std::string time =
      fmt::format("{:02}:{:02}:07", *rc::gen::inRange(0, 24), *rc::gen::inRange(0, 60));
  const Moment fast = reader.read(date + "T" + time).value;
  const Moment general = reader.read(date + "  " + time).value;
  RC_ASSERT(fast.s.value_or(0) == general.s.value_or(1));
  RC_ASSERT(fast.repeat_s == general.repeat_s);
}

}  // namespace
}  // namespace gputally
