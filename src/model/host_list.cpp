#include "model/host_list.hpp"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>

#include <fmt/format.h>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace gputally {
namespace {

using Visitor = std::function<void(std::string_view)>;

constexpr auto kMostHosts = static_cast<std::int64_t>(limits::kHostsInList);
constexpr int kMostBracketsInName = 8;
/// That of a name in DNS.
constexpr std::size_t kLongestHostBytes = 255;

struct Range {
  std::int64_t first;
  std::int64_t last;
  std::size_t width;
};

std::optional<Range> take_range(std::string_view& ranges) {
  const std::string_view text = take_until(ranges, ',');
  const std::size_t dash = text.find('-');
  const std::string_view first_text = text.substr(0, dash);
  const auto first = parse_digits(first_text);
  const auto last = dash == std::string_view::npos ? first : parse_digits(text.substr(dash + 1));
  if (!first || !last || *last < *first) return std::nullopt;
  return Range{.first = *first, .last = *last, .width = first_text.size()};
}

/// Removes and returns the text up to the first comma outside brackets.
std::string_view take_pattern(std::string_view& list) {
  std::size_t end = 0;
  for (bool in_brackets = false; end < list.size() && (in_brackets || list[end] != ','); ++end) {
    if (list[end] == '[' || list[end] == ']') in_brackets = list[end] == '[';
  }
  const std::string_view pattern = list.substr(0, end);
  list.remove_prefix(std::min(end + 1, list.size()));
  return trim(pattern);
}

std::optional<std::int64_t> count_hosts(std::string_view pattern) {
  std::int64_t hosts = 1;
  std::size_t name_bytes = 0;
  for (int brackets = 0; contains(pattern, "["); ++brackets) {
    const std::string_view stem = take_until(pattern, '[');
    if (contains(stem, "]")) return std::nullopt;
    if (!contains(pattern, "]") || brackets == kMostBracketsInName) return std::nullopt;
    std::int64_t choices = 0;
    std::size_t width = 0;
    for (std::string_view ranges = take_until(pattern, ']'); !ranges.empty();) {
      const auto range = take_range(ranges);
      if (!range) return std::nullopt;
      width = std::max(width, range->width);
      choices += range->last - range->first + 1;
      if (choices > kMostHosts) return std::nullopt;
    }
    hosts *= choices;
    name_bytes += stem.size() + width;
    if (hosts == 0 || hosts > kMostHosts) return std::nullopt;
  }
  if (name_bytes > 0 && name_bytes + pattern.size() > kLongestHostBytes) return std::nullopt;
  return contains(pattern, "]") ? std::nullopt : std::optional(hosts);
}

// NOLINTNEXTLINE(misc-no-recursion): at most kMostBracketsInName deep
void expand(std::string& name, std::string_view pattern, const Visitor& visit) {
  const bool has_brackets = contains(pattern, "[");
  name += take_until(pattern, '[');
  if (!has_brackets) {
    visit(name);
    return;
  }
  const std::size_t stem = name.size();
  std::string_view ranges = take_until(pattern, ']');
  while (const auto range = take_range(ranges)) {
    for (std::int64_t number = range->first; number <= range->last; ++number) {
      name.resize(stem);
      fmt::format_to(std::back_inserter(name), "{:0{}}", number, range->width);
      expand(name, pattern, visit);
    }
  }
}

}  // namespace

bool for_each_host(std::string_view list, const Visitor& visit) {
  std::int64_t hosts = 0;
  for (std::string_view rest = list; !rest.empty();) {
    const auto count = count_hosts(take_pattern(rest));
    hosts += count.value_or(0);
    if (!count || hosts > kMostHosts) return false;
  }
  std::string name;
  while (!list.empty()) {
    name.clear();
    if (const auto pattern = take_pattern(list); !pattern.empty()) expand(name, pattern, visit);
  }
  return true;
}

}  // namespace gputally
