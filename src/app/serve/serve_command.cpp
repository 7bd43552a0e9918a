#include "app/serve/serve_command.hpp"

#include <csignal>
#include <cstdio>
#include <utility>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "launch/signals.hpp"
#include "service/http/tokens.hpp"
#include "service/tuning/batch_routes.hpp"
#include "service/tuning/pipeline_routes.hpp"

namespace gputally {
namespace {

constexpr std::string_view kTuningScope = "tune";
/// The daemon's, except that a profile is large and every rank of a job waits at once.
constexpr service::ServerLimits kTuningLimits{.connections = 4'096, .body_bytes = 2 * limits::kMiB};

void announce(const std::string& line) {
  static_cast<void>(std::fputs(fmt::format("gputally: {}\n", line).c_str(), stderr));
}

service::Listening listening_for(const ServeRequest& request) {
  service::Listening listening{.tcp = service::parse_address(request.address)};
  if (!listening.tcp) {
    throw UsageError(fmt::format("'{}' is not an address", excerpt(request.address)),
                     "Give --listen a port, or HOST:PORT.");
  }
  if (!request.certificate_path.empty())
    listening.tls = {.certificate_file = request.certificate_path,
                     .key_file = request.tls_key_path};
  if (listening.tcp->is_loopback()) return listening;
  if (request.signing_key_path.empty()) {
    announce("warning: without --signing-key-path, whoever reaches the port can change any job.");
  } else if (!listening.tls) {
    announce("warning: without --tls-cert-path, whoever sees the network can take a token.");
  }
  return listening;
}

std::optional<PipelinePlan> plan_to_serve(const ServeRequest& request) {
  if (!request.plan_path.empty()) return read_pipeline_plan(request.plan_path);
  if (request.profile_path.empty()) return std::nullopt;
  return plan_pipeline(read_pipeline_profile(request.profile_path), request.options);
}

service::Route behind_token(service::Route route, const service::SigningKey& key) {
  const auto answer = [route, &key](const service::Request& request, const service::Reply& reply) {
    key.authorise(request, kTuningScope);
    if (route.answer) {
      reply.send(route.answer(request));
    } else {
      route.answer_later(request, reply);
    }
  };
  return {.method = std::move(route.method), .path = std::move(route.path), .answer_later = answer};
}

}  // namespace

void run_serve(const ServeRequest& request) {
  const service::Listening listening = listening_for(request);
  std::optional<service::SigningKey> key;
  if (!request.signing_key_path.empty()) {
    key = service::SigningKey::from_file(request.signing_key_path);
    for (const std::string& weakness : key->weaknesses()) announce("warning: " + weakness);
  }
  service::PipelineJobs jobs(
      {.state_path = request.state_path, .plan = plan_to_serve(request), .idle_s = request.idle_s});
  std::vector<service::Route> routes = service::batch_routes(request.state_path);
  for (service::Route& route : service::pipeline_routes(jobs)) routes.push_back(std::move(route));
  if (key) {
    for (service::Route& route : routes) route = behind_token(std::move(route), *key);
  }

  const sigset_t endings = launch::signal_set({SIGINT, SIGTERM});
  pthread_sigmask(SIG_BLOCK, &endings, nullptr);
  service::allow_many_descriptors();
  const service::HttpServer server(listening, std::move(routes), kTuningLimits);
  announce(fmt::format("serving at {}://{}, with the state in {}", listening.tls ? "https" : "http",
                       server.address().shown(), excerpt(request.state_path, 300)));
  int received = 0;
  sigwait(&endings, &received);
  // A second signal need not wait for a plan that is being made.
  pthread_sigmask(SIG_UNBLOCK, &endings, nullptr);
}

}  // namespace gputally
