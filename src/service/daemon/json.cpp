#include "service/daemon/json.hpp"

#include <cmath>

#include <fmt/format.h>

#include "base/json_string.hpp"

namespace gputally::service::daemon {

Json::Json(Maybe<> number) {
  if (number && std::isfinite(*number)) text_ = fmt::format("{}", *number);
}

Json::Json(std::string_view text) : text_(json_string(text)) {}

Json Json::object(const Members& members) {
  std::string text = "{";
  for (const auto& [key, value] : members) {
    if (text.size() > 1) text += ',';
    text += Json(key).text_ + ':' + value.text_;
  }
  return written(text + '}');
}

Json Json::written(std::string text) {
  Json json;
  json.text_ = std::move(text);
  return json;
}

}  // namespace gputally::service::daemon
