#include "formats/jobs/gpu_cells.hpp"

#include <algorithm>
#include <string>

#include "base/text.hpp"
#include "formats/cells/parsed.hpp"
#include "model/host_list.hpp"

namespace gputally {
namespace {

std::string with_commas_for(std::string_view marks, std::string_view list) {
  std::string text(list);
  std::ranges::replace_if(text, [&](char c) { return contains(marks, {&c, 1}); }, ',');
  return text;
}

}  // namespace

std::optional<CountAndModel> split_count_and_model(std::string_view cell) {
  const std::size_t end = cell.find_first_not_of("0123456789");
  const auto count = parse_digits(cell.substr(0, end));
  if (!count || end == std::string_view::npos) return std::nullopt;
  const std::string_view rest = trim(cell.substr(end));
  for (const std::string_view times : {"x", "X", "×", "*"}) {
    if (rest.starts_with(times))
      return CountAndModel{.count = static_cast<double>(*count),
                           .model = trim(rest.substr(times.size()))};
  }
  // `8 GPUs` and `4090 Ti` have no model after a count.
  if (cell[end] != ' ' || std::ranges::none_of(rest, is_digit) || !is_letter(rest.front()))
    return std::nullopt;
  return CountAndModel{.count = static_cast<double>(*count), .model = rest};
}

bool is_short_list(std::string_view cell) {
  return contains(cell, ",") && std::ranges::all_of(split(cell, ','), [](std::string_view item) {
           return trim(item).size() <= 2 && parse_digits(trim(item));
         });
}

bool is_likelier_list_than_number(std::string_view cell) {
  const auto first = parse_digits(take_until(cell, ','));
  const auto second = parse_digits(cell);
  return !first || !second || *second == *first + 1;
}

Maybe<> count_listed_gpus(std::string_view list) {
  if (equals_ignoring_case(list, "all") || equals_ignoring_case(list, "unknown")) return {};
  const std::string items = with_commas_for(" ;[]", means_nothing(list) ? "" : list);
  double gpus = 0;
  for (std::string_view item : split(items, ',')) {
    if (item.empty() || item == "-1" || item == "NoDevFiles" || item == "void") continue;
    const auto first = parse_digits(take_until(item, '-'));
    const auto last = parse_digits(item);
    if (first && last && *last < *first) return {};
    gpus += first && last ? static_cast<double>(*last - *first + 1) : 1;
  }
  return gpus;
}

Maybe<> count_nodes(std::string_view list) {
  double nodes = 0;
  for_each_host(with_commas_for(" ;+", list), [&](std::string_view /*host*/) { ++nodes; });
  return nodes > 0 ? nodes : Maybe<>{};
}

}  // namespace gputally
