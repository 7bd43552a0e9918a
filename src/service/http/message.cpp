#include "service/http/message.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/json_string.hpp"
#include "base/percent_escapes.hpp"
#include "base/plain_number.hpp"
#include "base/text.hpp"

namespace gputally::service {
namespace {

/// Nothing unless the number is all of `text`.
template <typename Number>
std::optional<Number> whole_text_as(std::string_view text) {
  Number value{};
  const auto [end, fault] = std::from_chars(text.begin(), text.end(), value);
  return fault == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

std::string decoded_parameter(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '+', ' ');
  if (auto decoded = strictly_decoded(spaced)) return *std::move(decoded);
  throw HttpError(400, fmt::format("The query has a broken escape in '{}'.", excerpt(text)));
}

HttpError wrong_value(std::string_view name, std::string_view wanted, std::string_view value) {
  return {400, fmt::format("{} must be {}, not '{}'.", name, wanted, excerpt(value))};
}

}  // namespace

Response json_response(std::string json, int status) {
  return {.status = status, .content_type = "application/json", .body = std::move(json)};
}

Response json_error(int status, std::string_view text) {
  return json_response(fmt::format(R"({{"error":{}}})", json_string(text)), status);
}

std::string with_remedy(const Error& error) {
  return fmt::format("{}. {}", error.what(), error.remedy());
}

HttpError::HttpError(int status, const std::string& text)
    : HttpError(json_error(status, text), text) {}

HttpError::HttpError(Response response, const std::string& text)
    : std::runtime_error(text), response_(std::move(response)) {}

std::optional<std::string> strictly_decoded(std::string_view text) {
  for (std::size_t at = text.find('%'); at != std::string_view::npos; at = text.find('%', at + 1)) {
    if (!percent_escape_at(text.substr(at))) return std::nullopt;
  }
  return percent_decoded(text);
}

Query::Query(std::string_view text, const std::vector<std::string_view>& known) {
  while (!text.empty()) {
    std::string_view pair = take_until(text, '&');
    if (pair.empty()) continue;
    const std::string name = decoded_parameter(take_until(pair, '='));
    if (std::ranges::find(known, name) == known.end()) {
      const std::string taken = known.empty() ? "none" : fmt::to_string(fmt::join(known, ", "));
      throw HttpError(
          400, fmt::format("Unknown parameter '{}'. This route takes {}.", excerpt(name), taken));
    }
    if (!values_.emplace(name, decoded_parameter(pair)).second)
      throw HttpError(400, fmt::format("The parameter {} is given twice.", name));
  }
}

bool Query::has(std::string_view name) const { return values_.contains(name); }

const std::string& Query::text(std::string_view name) const {
  const auto found = values_.find(name);
  if (found == values_.end())
    throw HttpError(400, fmt::format("The parameter {} is missing.", name));
  return found->second;
}

std::int64_t Query::integer(std::string_view name, std::int64_t least, std::int64_t most) const {
  const auto value = whole_text_as<std::int64_t>(text(name));
  if (value && *value >= least && *value <= most) return *value;
  throw wrong_value(name, fmt::format("a whole number from {} to {}", least, most), text(name));
}

double Query::number(std::string_view name) const {
  if (const Maybe<> value = parse_finite(text(name))) return *value;
  throw wrong_value(name, "a number", text(name));
}

bool Query::flag(std::string_view name) const {
  const std::string& value = text(name);
  if (value != "true" && value != "false") throw wrong_value(name, "true or false", value);
  return value == "true";
}

std::vector<int> Query::indices(std::string_view name) const {
  constexpr std::string_view kWanted = "a list of numbers such as 0,1";
  std::vector<int> values;
  for (const std::string_view part : split(text(name), ',')) {
    const auto value = whole_text_as<int>(trim(part));
    if (!value || *value < 0) throw wrong_value(name, kWanted, text(name));
    values.push_back(*value);
  }
  if (values.empty()) throw wrong_value(name, kWanted, "");
  return values;
}

}  // namespace gputally::service
