#include "formats/samples/tables/range_count.hpp"

#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"

namespace gputally {
namespace {

/// In another unit, only the highest readings may be out of range, and the rest are then wrong too.
constexpr double kMostImpossibleShare = 0.1;

}  // namespace

void RangeCount::add(const Measure& measure, std::string_view cell, DecimalMark mark) {
  const ReadingParser parser(measure, mark == DecimalMark::kUnknown ? DecimalMark::kPoint : mark);
  if (!measure.metric || !parser.value(cell)) return;
  metric = *measure.metric;
  ++numbers;
  impossible += parser.read(cell) == kNoReading ? 1 : 0;
}

std::optional<Notice> RangeCount::warning(std::string_view name, std::string remedy) const {
  if (impossible <= kMostImpossibleShare * numbers) return std::nullopt;
  return Notice{.id = "readings-out-of-range",
                .level = Notice::Level::kWarning,
                .text = fmt::format(
                    "{}% of the first numbers of '{}' are out of range, and so count as missing.",
                    std::lround(100.0 * impossible / numbers), excerpt(name)),
                .remedy = std::move(remedy)};
}

std::vector<Notice> range_warnings(const WideFile& file, Input& input) {
  RangeCount count;
  const FirstRows first(input, file.shape, 0);
  for (std::size_t column = file.time_column + 1; column < file.shape.width(); ++column) {
    if (file.shape.header.names[column].empty()) continue;
    for (const std::string_view cell : first.cells_of(column))
      count.add(file.measure(), cell, file.stamps.conventions.decimal_mark);
  }
  auto warning = count.warning(
      info_of(file.metric).key,
      fmt::format("The file's name says: {}. Rename it if it is of another metric, or convert "
                  "it if it is in another unit.",
                  file.measure().description()));
  if (!warning) return {};
  return {std::move(*warning)};
}

}  // namespace gputally
