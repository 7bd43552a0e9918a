#include "formats/samples/tables/reading_parser.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "formats/cells/number.hpp"
#include "formats/samples/dcgm_blank.hpp"
#include "formats/samples/tables/words.hpp"
#include "formats/table/conventions.hpp"

namespace gputally {
namespace {

/// More than a large GPU uses in a century.
constexpr double kGreatestCounterMj = 1e16;

char char_of(DecimalMark mark) {
  // No cell holds a line break, so an unsettled mark leaves every fraction to the plain way.
  if (mark == DecimalMark::kUnknown) return '\n';
  return mark == DecimalMark::kComma ? ',' : '.';
}

}  // namespace

ReadingParser::ReadingParser(Measure measure, DecimalMark mark)
    : mark_char_(char_of(mark)), mark_(mark), measure_(measure) {
  if (!measure.metric || measure.factor != 1) return;
  const MetricInfo& info = info_of(*measure.metric);
  range_.least = info.fixed(info.least);
  range_.count = info.fixed(info.greatest) - range_.least + 1;
}

Maybe<> ReadingParser::value(std::string_view cell) const {
  const NumberAndUnit parts(cell);
  const auto measure = parts.unit.empty() ? measure_ : measure_.in(parts.unit);
  if (parts.number.empty() || !measure) return {};
  const auto number = parse_number(parts.number, mark_);
  if (number.status == CellStatus::kAmbiguous) refuse_ambiguous(parts.number, 0);
  if (!number || is_dcgm_blank(number.value)) return {};
  return number.value * measure->factor;
}

Fixed ReadingParser::read(std::string_view cell) const {
  const Maybe<> number = value(cell);
  return number && measure_.metric ? info_of(*measure_.metric).fixed(*number) : kNoReading;
}

/// nvidia-smi writes ` 631.95 W`.
Fixed ReadingParser::read_quickly(std::string_view cell) const {
  cell = trim(cell);
  std::string_view number = cell;
  const std::string_view unit = measure_.metric ? info_of(*measure_.metric).unit : "";
  if (number.ends_with(unit)) number = trim(number.substr(0, number.size() - unit.size()));
  const std::uint64_t fixed = words::thousandths(number, mark_char_);
  return fixed - range_.least < range_.count ? static_cast<Fixed>(fixed) : read(cell);
}

std::int64_t ReadingParser::read_quickly(const CellList& cells, Fixed* readings) const {
  std::int64_t missing = 0;
  for (std::size_t first = 0; first < cells.count; first += kMostFixedCells) {
    CellList part = cells;
    part.offsets += first * cells.stride;
    part.count = std::min(kMostFixedCells, cells.count - first);
    auto [empty, refused] = read_fixed_cells(part, mark_char_, range_, readings + first);
    missing += empty;
    for (std::size_t at = first; refused > 0; ++at) {
      if (readings[at] != kNoReading || cells[at].empty()) continue;
      readings[at] = read_quickly(cells[at]);
      missing += readings[at] == kNoReading ? 1 : 0;
      --refused;
    }
  }
  return missing;
}

std::int64_t ReadingParser::read_counter_mj(std::string_view cell) const {
  const Maybe<> mj = value(cell);
  return mj >= 0.0 && mj <= kGreatestCounterMj ? std::llround(*mj) : -1;
}

}  // namespace gputally
