#pragma once

#include <string>
#include <string_view>

#include <gputally/rates.hpp>

#include "client/http.hpp"

namespace gputally {

/// A service that publishes rates.
struct Provider {
  const char* name;
  const char* usual_url;
  const char* url_variable;
  const char* token_variable;
};

/// A request to the provider's base URL, whose `secret` is the user's token. Throws `Error` if
/// there is no token, or an option is unusable.
HttpRequest request_to(const Provider& provider, const RateOptions& options);

/// The body of the answer. Throws `Error` for anything but success.
std::string ask(const Provider& provider, const HttpRequest& request);

/// Throws the `Error` for an answer that is not as the provider documents it.
[[noreturn]] void refuse_answer(const Provider& provider, std::string_view fault);

}  // namespace gputally
