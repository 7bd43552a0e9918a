#pragma once

#include <functional>
#include <string>

#include "service/http/message.hpp"

namespace gputally::service {

/// The status and the body of the refusal, or nothing.
inline std::string refusal_of(const std::function<void()>& attempt) {
  try {
    attempt();
  } catch (const HttpError& error) {
    return std::to_string(error.response().status) + " " + error.response().body;
  }
  return "";
}

}  // namespace gputally::service
