#include <cmath>
#include <random>

#include <gmock/gmock.h>
#include <gputally/meter.hpp>
#include <gputally/rates.hpp>
#include <gtest/gtest.h>

#include "client/rates/tariff.hpp"
#include "support/scratch.hpp"

namespace gputally {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr double kKwh = 3.6e6;
/// 2025-03-01T00:00:00Z, a Saturday.
constexpr double kMarch = 1'740'787'200;

RateStep hours(double from, double until, double per_kwh, double origin_s = kMarch) {
  return {.begin_unix_s = origin_s + (from * kHour),
          .end_unix_s = origin_s + (until * kHour),
          .per_kwh = per_kwh};
}

std::vector<RateStep> steps_in(std::string_view text, RateKind kind = RateKind::kCarbon,
                               const std::string& zone = "") {
  const testing::Scratch scratch;
  return Rates(kind, scratch.write("rates.csv", text), {.timezone = zone}).steps(0, 4e9);
}

std::string error_in(std::string_view text) {
  try {
    steps_in(text);
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

TEST(Rates, ConstantNamesItself) {
  const Rates rates(RateKind::kCarbon, "400");
  const Charge charge = rates.charge(kMarch, kMarch + 60, 2.5 * kKwh);
  EXPECT_DOUBLE_EQ(charge.amount.value(), 1000);
  EXPECT_EQ(charge.source, "constant 400");
  EXPECT_FALSE(rates.is_stale());
  EXPECT_EQ(Rates(RateKind::kPrice, "0,14").charge(kMarch, kMarch, kKwh).amount, 0.14);
}

TEST(Rates, UnknownEnergyCostsNoKnownAmount) {
  const Charge charge = Rates(RateKind::kPrice, "0.14").charge(kMarch, kMarch + 1, std::nullopt);
  EXPECT_FALSE(charge.amount);
  EXPECT_EQ(charge.reason, "The energy is unknown.");
}

TEST(Rates, RefusesWhatIsNoSource) {
  for (const char* source : {"", "-5", "nan", "1,234", "nowhere.csv", "openei:abc", "-"})
    EXPECT_THROW(Rates(RateKind::kCarbon, source), Error) << source;
  EXPECT_THROW(Rates("mine", {hours(0, 2, 1), hours(1, 3, 1)}), Error);
  EXPECT_THROW(Rates("mine", {hours(1, 1, 1)}), Error);
  EXPECT_THROW(Rates("mine", {hours(0, 1, std::nan(""))}), Error);
}

TEST(Rates, CutsEnergyWhereTheRateChanges) {
  const Rates rates("mine", {hours(0, 0.25, 100), hours(0.25, 2, 500)});
  // 4 kW for a quarter of an hour and then 1 kW for an hour are 1 kWh each.
  const std::vector<TimelinePoint> power_w{
      {.unix_s = kMarch + 900, .span_s = 5000, .value = 4000},
      {.unix_s = kMarch + 9000, .span_s = 8100, .value = 1000}};
  EXPECT_DOUBLE_EQ(rates.charge(kMarch, kMarch + 4500, 2 * kKwh, power_w).amount.value(), 600);
  // Without a timeline, a fifth of the energy falls in the first step.
  EXPECT_DOUBLE_EQ(rates.charge(kMarch, kMarch + 4500, 2 * kKwh).amount.value(), 40 + 800);
}

TEST(Rates, TimeWithoutARateIsNeverFilledIn) {
  const Rates rates("mine", {hours(0, 1, 100), hours(2, 3, 300)});
  const Charge charge = rates.charge(kMarch, kMarch + (3 * kHour), 3 * kKwh);
  EXPECT_FALSE(charge.amount);
  EXPECT_EQ(charge.reason, "No rate is known from 2025-03-01T01:00:00Z to 2025-03-01T02:00:00Z.");

  rates.add({hours(0.5, 2, 200)});
  EXPECT_THAT(rates.steps(kMarch, kMarch + (2.5 * kHour)),
              ElementsAre(hours(0, 0.5, 100), hours(0.5, 2, 200), hours(2, 2.5, 300)));
}

TEST(Rates, PartsAddUpAndSoDoAdjacentStretches) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same cases every time
  const auto up_to = [&](double most) { return std::uniform_real_distribution(0.0, most)(random); };
  for (int round = 0; round < 200; ++round) {
    std::vector<RateStep> steps;
    std::vector<TimelinePoint> power_w;
    for (int i = 0; i < 10; ++i) {
      steps.push_back(hours(i, i + 1, up_to(900)));
      power_w.push_back({.unix_s = kMarch + ((i + 1) * 3000), .span_s = 3000, .value = up_to(700)});
    }
    const Rates rates("mine", steps);
    const auto charge = [&](int from_s, int until_s) {
      double energy_j = 0;
      double expected = 0;
      for (int s = from_s; s < until_s; s += 100) {
        energy_j += 100 * power_w[s / 3000].value;
        expected += 100 * power_w[s / 3000].value / kKwh * steps[s / 3600].per_kwh;
      }
      const Charge found = rates.charge(kMarch + from_s, kMarch + until_s, energy_j, power_w);
      double parts_j = 0;
      for (const Charge::Part& part : found.parts) parts_j += part.energy_j;
      EXPECT_NEAR(parts_j, energy_j, 1e-6);
      EXPECT_NEAR(found.amount.value(), expected, 1e-6);
      return found.amount.value();
    };
    const int middle_s = 100 * static_cast<int>(up_to(300));
    EXPECT_NEAR(charge(0, middle_s) + charge(middle_s, 30'000), charge(0, 30'000), 1e-6);
  }
}

TEST(Rates, ChargesAWindowOfTheMeter) {
  const Meter meter({.devices = {.simulated_gpus = 2}});
  const Window window = meter.start("step");
  while (window.elapsed_s() < 0.2) static_cast<void>(window.read());
  window.end();
  const Measurement measured = window.read();
  const double middle_s = measured.begin_unix_s + (measured.elapsed_s / 2);
  const Rates rates("mine", {hours(-1, 0, 100, middle_s), hours(0, 1, 300, middle_s)});

  const Charge charge = rates.charge(meter, measured);
  ASSERT_EQ(charge.parts.size(), 2);
  EXPECT_NEAR(charge.parts[0].energy_j + charge.parts[1].energy_j, *measured.gpu_energy_j(), 1e-9);
  EXPECT_NEAR(charge.amount.value() * kKwh,
              (100 * charge.parts[0].energy_j) + (300 * charge.parts[1].energy_j), 1e-6);
  EXPECT_FALSE(rates.charge(meter, measured, DeviceKind::kCpu).amount);
}

TEST(RateFile, RowsLastUntilTheNextButAMissingHourIsAGap) {
  EXPECT_THAT(steps_in("time,carbon\n2025-03-01T00:00Z,1\n2025-03-01T01:00Z,2\n"
                       "2025-03-01T03:00Z,4\n2025-03-01T04:00Z,\n2025-03-01T05:00Z,6\n"),
              ElementsAre(hours(0, 1, 1), hours(1, 2, 2), hours(3, 4, 4), hours(5, 6, 6)));
  EXPECT_THAT(steps_in("start,rate\n2025-03-01 07:00,2\n2025-03-01 23:00,1\n2025-03-02 07:00,2"),
              ElementsAre(hours(7, 23, 2), hours(23, 31, 1), hours(31, 39, 2)));
}

TEST(RateFile, ReadsWhatSpreadsheetsAndMarketsWrite) {
  EXPECT_THAT(steps_in("Prices\r\n\r\nDate;From;To;Day-ahead price (EUR/MWh)\r\n"
                       "01.03.2025;01:00;02:00;-12,5\r\n01.03.2025;02:00;02:15;1.250,0\r\n",
                       RateKind::kPrice, "Europe/Oslo"),
              ElementsAre(hours(0, 1, -0.0125), hours(1, 1.25, 1.25)));
  EXPECT_THAT(steps_in("timestamp\tprice (ct/kWh)\n1740787200000\t25\n1740790800000\t50\n",
                       RateKind::kPrice),
              ElementsAre(hours(0, 1, 0.25), hours(1, 2, 0.5)));
  EXPECT_THAT(steps_in("time,kgCO2e/kWh\n2025-03-01 00:00,0.25\n2025-03-01 01:00,0.5\n"),
              ElementsAre(hours(0, 1, 250), hours(1, 2, 500)));
}

TEST(RateFile, ReadsTheHeaderWordByWord) {
  EXPECT_THAT(steps_in("Date,From (UTC+1),To (UTC+1),Price (Øre/kWh)\n"
                       "2025-03-01,23:00,00:00,−50\nAverage,,,−50\n",
                       RateKind::kPrice, "Asia/Tokyo"),
              ElementsAre(hours(22, 23, -0.5)));
  EXPECT_THAT(steps_in("start,end,Carbon UK (g/kWh)\n2025-03-01 00:00,2025-03-01 01:00,120\n"),
              ElementsAre(hours(0, 1, 120)));
  EXPECT_THAT(error_in("Hour ending,carbon\n2025-03-01 01:00,1\n2025-03-01 02:00,2\n"),
              HasSubstr("no column holds the time"));
}

TEST(RateFile, TakesUtcAndTheLifeCycleFromElectricityMapsOwnFiles) {
  EXPECT_THAT(steps_in("Datetime (UTC),Zone Id,Carbon Intensity gCO₂eq/kWh (direct),"
                       "Carbon Intensity gCO₂eq/kWh (LCA),Low Carbon Percentage\n"
                       "2025-03-01 00:00:00,DE,300,380,55\n2025-03-01 01:00:00,DE,310,390,54\n",
                       RateKind::kCarbon, "Europe/Berlin"),
              ElementsAre(hours(0, 1, 380), hours(1, 2, 390)));
}

TEST(RateFile, TellsTheRepeatedHourByItsPlace) {
  // Oslo's clocks went back at 01:00 UTC on 26 October, which is 239 days after 1 March.
  const double day_s = kMarch + (239 * kDay);
  const auto expected = ElementsAre(hours(-1, 0, 1, day_s), hours(0, 1, 2, day_s),
                                    hours(1, 2, 3, day_s), hours(2, 3, 4, day_s));
  EXPECT_THAT(steps_in("time,rate\n2025-10-26 01:00,1\n2025-10-26 02:00,2\n"
                       "2025-10-26 02:00,3\n2025-10-26 03:00,4\n",
                       RateKind::kCarbon, "Europe/Oslo"),
              expected);
  EXPECT_THAT(steps_in("time,rate\n2025-10-26 03:00,4\n2025-10-26 02:00,3\n"
                       "2025-10-26 02:00,2\n2025-10-26 01:00,1\n",
                       RateKind::kCarbon, "Europe/Oslo"),
              expected);
}

TEST(RateFile, RefusesWhatItWouldHaveToGuess) {
  EXPECT_THAT(error_in("time,carbon\n01/03/2025 00:00,1\n01/03/2025 01:00,2\n"),
              HasSubstr(":2: '01/03/2025 00:00' is ambiguous"));
  EXPECT_THAT(error_in("time,carbon\n2025-03-01 00:00,1\n2025-03-01 00:00,2\n"),
              HasSubstr(":3: this row and line 2"));
  EXPECT_THAT(error_in("time,carbon\n2025-03-01 00:00,1\n2025-03-01 01:00,high\n"),
              HasSubstr(":3: 'high' is not a rate"));
  EXPECT_THAT(error_in("time,carbon DE,carbon FR\n2025-03-01 00:00,1,2\n"),
              HasSubstr("could mean the same"));
  EXPECT_THAT(error_in("time,price\n2025-03-01 00:00,1\n"), HasSubstr("no header names"));
  EXPECT_THAT(error_in("time,carbon\n2025-03-01 00:00,1\n"), HasSubstr("one row"));
  EXPECT_THAT(error_in("hour,carbon\n1,100\n2,200\n"), HasSubstr("not a date and time"));
}

TEST(Tariff, FollowsTheLocalClockThroughDaylightSaving) {
  Tariff tariff{.zone = TimeZone::named("America/Detroit")};
  for (std::size_t month = 0; month < 12; ++month) {
    for (std::size_t hour = 0; hour < 24; ++hour) {
      tariff.weekday[month][hour] = hour >= 15 && hour < 19 ? 3 : 2;
      tariff.weekend[month][hour] = 1;
    }
  }
  // From Friday 7 March, five hours behind UTC, to Monday 10 March, four behind.
  const double friday_s = kMarch + (6 * kDay);
  EXPECT_THAT(tariff.steps({.begin_s = friday_s + (12 * kHour), .end_s = friday_s + (4 * kDay)}),
              ElementsAre(hours(12, 20, 2, friday_s), hours(20, 24, 3, friday_s),
                          hours(24, 29, 2, friday_s), hours(29, 76, 1, friday_s),
                          hours(76, 91, 2, friday_s), hours(91, 95, 3, friday_s),
                          hours(95, 96, 2, friday_s)));
}

}  // namespace
}  // namespace gputally
