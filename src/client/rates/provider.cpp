#include "client/rates/provider.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/limits.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

namespace gputally {
namespace {

constexpr std::size_t kAnswerBytes = 4 * limits::kMiB;

std::string option_or_variable(const std::string& option, const char* variable) {
  return std::string(trim(option.empty() ? environment_variable(variable).value_or("") : option));
}

std::string fault_of(const HttpReply& reply, const HttpRequest& request) {
  using enum HttpReply::Outcome;
  switch (reply.outcome) {
    case kUnreachable:
      return fmt::format("cannot be reached at {}", request.url.origin);
    case kUntrusted:
      return fmt::format("has no trusted certificate at {}", request.url.origin);
    case kInterrupted:
      return fmt::format("gave no whole answer within {} s", request.timeout_s);
    case kTooLarge:
      return fmt::format("sent more than {} MiB", kAnswerBytes / limits::kMiB);
    case kAnswered:
      break;
  }
  const std::string_view said = reply.location.empty() ? trim(reply.body) : reply.location;
  return fmt::format("answered with status {}{}{}", reply.status, said.empty() ? "" : ": ",
                     excerpt(said, 160));
}

std::string remedy_for(const HttpReply& reply, const Provider& provider) {
  if (reply.status == 401 || reply.status == 403)
    return fmt::format("Check {}, and what it gives access to.", provider.token_variable);
  if (reply.status == 429 || reply.status >= 500) return "Try again later.";
  if (reply.status != 0)
    return fmt::format("Check the source's name, and {} if it is set.", provider.url_variable);
  return "On a node without a network, give the rate as a number or a CSV file.";
}

}  // namespace

HttpRequest request_to(const Provider& provider, const RateOptions& options) {
  std::string token = option_or_variable(options.token, provider.token_variable);
  if (token.empty() || std::ranges::any_of(token, is_blank)) {
    throw Error(fmt::format("{} needs a token of your own, in one word", provider.name),
                fmt::format("Put it in {}.", provider.token_variable));
  }
  const std::string base = option_or_variable(options.url, provider.url_variable);
  auto url = parse_url(base.empty() ? provider.usual_url : base);
  if (!url || contains(url->path, "?")) {
    throw Error(
        fmt::format("the address given for {} is not a base URL", provider.name),
        fmt::format("Set {} to the like of {}.", provider.url_variable, provider.usual_url));
  }
  if (url->path.ends_with('/')) url->path.pop_back();
  if (const Maybe<> timeout_s = options.timeout_s; !(timeout_s > 0 && timeout_s <= kHour)) {
    throw Error(fmt::format("{} s is no time-out", options.timeout_s),
                "Give a number above 0 and up to 3600.");
  }
  return {.url = *std::move(url),
          .timeout_s = options.timeout_s,
          .max_bytes = kAnswerBytes,
          .secret = std::move(token)};
}

std::string ask(const Provider& provider, const HttpRequest& request) {
  HttpReply reply = http_send(request);
  if (reply.status == 200) return std::move(reply.body);
  throw Error(fmt::format("{} {}", provider.name, fault_of(reply, request)),
              remedy_for(reply, provider));
}

void refuse_answer(const Provider& provider, std::string_view fault) {
  throw Error(fmt::format("{}'s answer {}", provider.name, fault),
              fmt::format("Check the source's name, and {} if it is set.", provider.url_variable));
}

}  // namespace gputally
