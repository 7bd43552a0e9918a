#include "service/daemon/gate.hpp"

#include <utility>

#include <fmt/format.h>
#include <unistd.h>

#include "service/daemon/say.hpp"

namespace gputally::service::daemon {
namespace {

/// zeusd words a wrong query as plain text, unless it is a read of a device that is not there.
Response refusal_by(const Endpoint& endpoint, const HttpError& error) {
  const bool is_of_devices =
      endpoint.path.starts_with("/gpu/") || endpoint.path.starts_with("/cpu/");
  const bool reads_unknown =
      endpoint.method == "GET" && dynamic_cast<const UnknownDevice*>(&error) != nullptr;
  if (error.response().status != 400 || !is_of_devices || reads_unknown) return error.response();
  return {.status = 400, .body = error.what()};
}

}  // namespace

Gate::Gate(const Options& options, AuditLog& audit) : options_(options), audit_(audit) {
  if (options.signing_key_path.empty()) return;
  key_ = SigningKey::from_file(options.signing_key_path);
  for (const std::string& weakness : key_->weaknesses()) say("warning: " + weakness);
}

void Gate::admit(const Endpoint& endpoint, Call& call) const {
  if (!endpoint.group.empty() && !options_.enables(endpoint.group)) {
    throw HttpError(404,
                    fmt::format("API group '{}' is not enabled on this server.", endpoint.group));
  }
  Caller& caller = call.caller;
  const auto& local = caller.peer.credentials;
  caller.is_administrator = local && (local->uid == 0 || local->uid == geteuid());
  if (endpoint.token == Endpoint::Token::kNotNeeded ||
      (endpoint.token == Endpoint::Token::kNotNeededOfAdministrator && caller.is_administrator))
    return;
  if (key_) {
    caller.claims = key_->authorise(call.request, endpoint.group);
  } else if (!local && endpoint.group == kGpuControl) {
    throw unauthorised(
        "Control over TCP needs a token, and this daemon has no key to check one with. Ask the "
        "administrator to start it with --signing-key-path.");
  }
}

std::vector<Route> Gate::routes(const Endpoints& endpoints) const {
  std::vector<Route> routes;
  for (const Endpoint& endpoint : endpoints) {
    const auto answer = [this, endpoint](const Request& request, Reply reply) {
      Call call{.request = request, .caller = {.peer = request.peer}, .reply = std::move(reply)};
      try {
        admit(endpoint, call);
        endpoint.handle(call);
      } catch (const HttpError& error) {
        if (error.response().status == 401 || error.response().status == 403)
          audit_.record_refusal(call.caller, request.path + '?' + request.query, error.what());
        call.reply.send(refusal_by(endpoint, error));
      }
    };
    routes.push_back({.method = endpoint.method, .path = endpoint.path, .answer_later = answer});
  }
  return routes;
}

}  // namespace gputally::service::daemon
