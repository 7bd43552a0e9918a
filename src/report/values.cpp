#include "report/values.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <stdexcept>

#include <fmt/compile.h>
#include <fmt/format.h>

#include "base/figures.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace gputally {
namespace {

/// Up to here a double holds every whole number.
constexpr double kLargestExact = 9e15;

std::string readable_time(double time_s, const Document& document) {
  if (!document.relative_clock) return document.zone.readable(time_s);
  const double day = std::floor(time_s / kDay);
  const auto minute = static_cast<int>((time_s - (day * kDay)) / kMinute);
  return fmt::format("day {:.0f} {:02}:{:02}", day, minute / 60, minute % 60);
}

/// In the first of `symbols` that keeps the figure under 1,000. Each is `factor` times the last.
std::string scaled(Maybe<> number, double factor, std::initializer_list<std::string_view> symbols) {
  if (!number) return "unknown";
  double figure = *number;
  const auto* symbol = symbols.begin();
  for (; std::abs(figure) >= 999.5 && symbol + 1 != symbols.end(); ++symbol) figure /= factor;
  return fmt::format("{} {}", readable_number(figure), *symbol);
}

/// A short job costs less than a cent, which is not nothing.
std::string readable_price(double amount, std::string_view currency) {
  if (amount <= 0 || amount >= 0.01) return readable_money(amount, currency);
  const int decimals = 1 - static_cast<int>(std::floor(std::log10(amount)));
  return std::string(trim(fmt::format("{:.{}f} {}", amount, decimals, currency)));
}

}  // namespace

std::string readable_energy(Maybe<> joules) {
  if (joules > 0.0 && joules < 0.1) return scaled(joules * 1e6, 1000, {"µJ", "mJ"});
  return scaled(joules, 1000, {"J", "kJ", "MJ", "GJ"});
}

std::string readable_power(Maybe<> watts) { return scaled(watts, 1000, {"W", "kW", "MW"}); }

std::string readable_memory(Maybe<> mebibytes) {
  return scaled(mebibytes, 1024, {"MiB", "GiB", "TiB"});
}

std::string readable_timing(Maybe<> seconds) {
  if (!seconds) return "unknown";
  if (*seconds > 0 && *seconds < 0.9995) return scaled(seconds * 1e6, 1000, {"µs", "ms"});
  if (*seconds < 99.5) return readable_number(seconds) + " s";
  const std::int64_t whole_s = std::llround(*seconds);
  if (whole_s < 3600) return fmt::format("{} min {} s", whole_s / 60, whole_s % 60);
  const std::int64_t minutes = std::llround(*seconds / kMinute);
  return fmt::format("{} h {} min", minutes / 60, minutes % 60);
}

std::vector<Size> sizes_of(const Finding& finding) {
  constexpr double kSmall = 0.1;
  std::vector<Size> sizes;
  const auto add = [&](Maybe<> figure, std::string_view symbol, std::string_view name) {
    sizes.push_back({.figure = readable_number(figure), .symbol = symbol, .name = name});
  };
  if (finding.recoverable_s >= 1.0) {
    add(finding.recoverable_s, "s", "seconds");
  } else if (finding.recoverable_s) {
    add(finding.recoverable_s * 1000.0, "ms", "milliseconds");
  } else if (finding.gpu_hours >= kSmall) {
    add(finding.gpu_hours, "GPU-h", "GPU-hours");
  } else if (finding.gpu_hours > 0) {
    add(finding.gpu_hours * kHour, "GPU-s", "GPU-seconds");
  }
  if (finding.saved_gpu_kwh >= kSmall) {
    add(finding.saved_gpu_kwh, "GPU kWh", "GPU kWh");
  } else if (finding.saved_gpu_kwh) {
    add(finding.saved_gpu_kwh * (kJoulesPerKwh / 1000), "GPU kJ", "GPU kJ");
  }
  return sizes;
}

Maybe<> number_in(const Value& value) {
  if (const auto* whole = std::get_if<std::int64_t>(&value.data())) {
    return static_cast<double>(*whole);
  }
  const auto* number = std::get_if<double>(&value.data());
  return number != nullptr && std::isfinite(*number) ? Maybe<>(*number) : Maybe<>();
}

std::string readable(const Value& value, Unit unit, const Document& document) {
  if (const auto* text = std::get_if<std::string>(&value.data())) return *text;
  if (const auto* flag = std::get_if<bool>(&value.data())) return *flag ? "yes" : "no";
  const Maybe<> number = number_in(value);
  if (!number) return "unknown";
  switch (unit) {
    case Unit::kText:
      return fmt::to_string(*number);
    case Unit::kSeconds:
      return (*number < 0 ? "-" : "") + readable_duration(std::abs(*number));
    case Unit::kFraction:
      return readable_share(number);
    case Unit::kMoney:
      return readable_price(*number, document.currency);
    case Unit::kTime:
      return readable_time(*number, document);
    case Unit::kTiming:
      return readable_timing(number);
    case Unit::kJoules:
      return readable_energy(number);
    case Unit::kWatts:
      return readable_power(number);
    case Unit::kMebibytes:
      return readable_memory(number);
    case Unit::kCelsius:
      return readable_number(number) + " °C";
    case Unit::kMegahertz:
      return readable_number(number) + " MHz";
    case Unit::kGrams:
      return scaled(number, 1000, {"g", "kg", "t"});
    case Unit::kNanoseconds:
      return scaled(number, 1000, {"ns", "µs", "ms", "s"});
    case Unit::kBytes:
      return scaled(number, 1000, {"B", "kB", "MB", "GB", "TB"});
    default:
      return readable_number(number);
  }
}

std::string readable(const Fact& fact, const Document& document) {
  std::string text = readable(fact.value, fact.unit, document);
  const Maybe<> number = number_in(fact.value);
  if (!number) return text;
  if (fact.unit == Unit::kGpuHours && !contains(fact.label, "GPU-h")) return text + " GPU-h";
  if (fact.unit == Unit::kGpus && !contains(fact.label, "GPU")) {
    return text + (*number == 1 ? " GPU" : " GPUs");
  }
  return text;
}

Value exported(const Value& value, Unit unit, const Document& document) {
  const Maybe<> number = number_in(value);
  if (!number) return value;
  if (unit == Unit::kTime && !document.relative_clock) return document.zone.iso(*number);
  const bool is_whole = unit == Unit::kCount || unit == Unit::kNanoseconds || unit == Unit::kBytes;
  if (is_whole && std::abs(*number) < kLargestExact && *number == std::floor(*number)) {
    return static_cast<std::int64_t>(*number);
  }
  return value;
}

bool append_literal(std::string& text, const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value.data())) {
    text += *flag ? "true" : "false";
    return true;
  }
  if (const auto* whole = std::get_if<std::int64_t>(&value.data())) {
    text += fmt::format_int(*whole).c_str();
    return true;
  }
  const Maybe<> number = number_in(value);
  if (!number) return false;
  const std::string digits = fmt::format(FMT_COMPILE("{}"), *number);
  text += digits;
  // A column keeps one type for its readers, even where its figures happen to be whole.
  if (digits.find_first_of(".e") == std::string::npos) text += ".0";
  return true;
}

std::size_t column_index(const Table& table, std::string_view key) {
  const auto column = std::ranges::find(table.columns, key, &Column::key);
  if (column == table.columns.end()) {
    throw std::logic_error(fmt::format("table {} has no column {}", table.key, key));
  }
  return column - table.columns.begin();
}

void check_shape(const Table& table) {
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    if (const std::string& key = table.columns[i].key; column_index(table, key) != i) {
      throw std::logic_error(fmt::format("table {} has two columns called {}", table.key, key));
    }
  }
  const auto fits = [&](const auto& row) { return row.size() == table.columns.size(); };
  if (!std::ranges::all_of(table.rows, fits)) {
    throw std::logic_error(fmt::format("a row of table {} does not fit its columns", table.key));
  }
}

std::string in_words(std::span<const std::string> items, std::string_view conjunction) {
  std::string words;
  for (const std::string& item : items) {
    if (&item != &items.front())
      words += &item == &items.back() ? fmt::format(" {} ", conjunction) : ", ";
    words += item;
  }
  return words;
}

}  // namespace gputally
