#include "formats/network/summary/summary.hpp"

#include "base/text.hpp"
#include "base/word_lists.hpp"
#include "formats/cells/number.hpp"
#include "formats/network/limits.hpp"

namespace gputally::predict::reading {

bool SummaryRow::is(std::initializer_list<std::string_view> words) const {
  return contains_any(type, words);
}

Maybe<> parse_count(std::string_view text) {
  std::string digits(trim(text));
  std::erase(digits, ',');
  const auto number = parse_digits(digits);
  return number ? Maybe<>(static_cast<double>(*number)) : std::nullopt;
}

Axes parse_axes(std::string_view text) {
  if (!text.starts_with('[')) return {};
  text = text.substr(0, text.find(']'));
  text.remove_prefix(text.rfind('[') + 1);
  Axes axes;
  while (!text.empty()) {
    const std::string_view cell = trim(take_until(text, ','));
    const Maybe<> size = cell == "-1" && axes.empty() ? -1 : parse_count(cell);
    if (!size || *size == 0 || *size > kLargestSize || axes.size() == kMostAxes) return {};
    axes.push_back(*size);
  }
  return axes;
}

Maybe<> footer_value(std::string_view text, std::string_view label) {
  const std::size_t at = text.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  text.remove_prefix(at + label.size());
  const auto parsed = parse_number(trim(take_until(text, '\n')), DecimalMark::kPoint);
  return parsed ? Maybe<>(parsed.value) : std::nullopt;
}

}  // namespace gputally::predict::reading
