#include "client/work/selector.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gputally::work {
namespace {

bool take(std::string_view& text, std::string_view sign) {
  text = trim(text);
  if (!text.starts_with(sign)) return false;
  text.remove_prefix(sign.size());
  return true;
}

std::string take_name(std::string_view& text) {
  const auto is_of_name = [](char c) { return is_alphanumeric(c) || c == '_' || c == ':'; };
  text = trim(text);
  std::string name(text.begin(), std::ranges::find_if_not(text, is_of_name));
  text.remove_prefix(name.size());
  return name;
}

std::optional<Selector::Matcher> take_matcher(std::string_view& text) {
  Selector::Matcher matcher{.label = take_name(text)};
  matcher.is_negated = take(text, "!=");
  const bool has_operator = matcher.is_negated || take(text, "=");
  if (matcher.label.empty() || !has_operator || !take(text, "\"")) return std::nullopt;
  while (text.size() >= 2 && text.front() != '"') {
    const bool is_escape = text.front() == '\\';
    matcher.value += text.starts_with("\\n") ? '\n' : text[is_escape ? 1 : 0];
    text.remove_prefix(is_escape ? 2 : 1);
  }
  return take(text, "\"") ? std::optional(matcher) : std::nullopt;
}

}  // namespace

bool Selector::matches_labels_of(std::string_view series) const {
  if (matchers.empty()) return true;
  const std::vector<Matcher> labels = parse_selector(series).value_or(Selector{}).matchers;
  return std::ranges::all_of(matchers, [&](const Matcher& wanted) {
    const auto found = std::ranges::find(labels, wanted.label, &Matcher::label);
    const bool is_equal =
        found == labels.end() ? wanted.value.empty() : found->value == wanted.value;
    return is_equal != wanted.is_negated;
  });
}

std::optional<Selector> parse_selector(std::string_view text) {
  Selector selector{.name = take_name(text)};
  if (take(text, "{")) {
    while (!take(text, "}")) {
      const auto matcher = take_matcher(text);
      if (!matcher || !(take(text, ",") || text.starts_with('}'))) return std::nullopt;
      selector.matchers.push_back(*matcher);
    }
  }
  return trim(text).empty() ? std::optional(selector) : std::nullopt;
}

}  // namespace gputally::work
