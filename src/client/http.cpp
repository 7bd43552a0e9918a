#include "client/http.hpp"

#include <chrono>
#include <csignal>
#include <ctime>
#include <optional>
#include <utility>

#include <httplib.h>
#include <unistd.h>

#include "base/system.hpp"
#include "base/text.hpp"
#include "base/version.hpp"

namespace gputally {
namespace {

using Outcome = HttpReply::Outcome;

constexpr int kRedirects = 5;

/// Writing to a connection that the server has closed must be an error, not the program's end.
class PipeSignalGuard {
 public:
  PipeSignalGuard() {
    sigemptyset(&pipe_);
    sigaddset(&pipe_, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_, &before_);
  }
  PipeSignalGuard(const PipeSignalGuard&) = delete;
  PipeSignalGuard& operator=(const PipeSignalGuard&) = delete;
  ~PipeSignalGuard() {
    const timespec no_wait{};
    sigtimedwait(&pipe_, nullptr, &no_wait);
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

 private:
  sigset_t pipe_{};
  sigset_t before_{};
};

Outcome outcome_of(httplib::Error error) {
  switch (error) {
    case httplib::Error::Connection:
      return Outcome::kUnreachable;
    case httplib::Error::SSLConnection:
    case httplib::Error::SSLLoadingCerts:
    case httplib::Error::SSLServerVerification:
    case httplib::Error::SSLServerHostnameVerification:
      return Outcome::kUntrusted;
    case httplib::Error::Canceled:
      return Outcome::kTooLarge;
    default:
      return Outcome::kInterrupted;
  }
}

std::string authorisation(const HttpRequest& request) {
  if (!request.bearer_token.empty()) return "Bearer " + request.bearer_token;
  if (request.url.user.empty() && request.url.password.empty()) return {};
  return httplib::make_basic_authentication_header(request.url.user, request.url.password).second;
}

/// Our OpenSSL would look where it was built, which an installed command lacks, and which has none
/// of a site's own authorities.
void trust_as_the_system_does(httplib::Client& client) {
  if (environment_variable("SSL_CERT_FILE") || environment_variable("SSL_CERT_DIR")) return;
  for (const char* bundle :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
        "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(bundle, R_OK) != 0) continue;
    client.set_ca_cert_path(bundle);
    return;
  }
}

HttpReply send_once(const HttpRequest& request, const std::string& path) {
  const PipeSignalGuard guard;
  httplib::Client client(request.url.origin);
  if (!client.is_valid()) return {.outcome = Outcome::kUnreachable};
  trust_as_the_system_does(client);
  const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(
      std::chrono::duration<double>(request.timeout_s));
  client.set_connection_timeout(timeout);
  client.set_read_timeout(timeout);
  client.set_write_timeout(timeout);
  client.set_max_timeout(timeout);
  client.set_path_encode(false);
  client.set_payload_max_length(2 * request.max_bytes);

  httplib::Request message;
  message.method = request.method;
  message.path = path.starts_with('/') ? path : '/' + path;
  message.body = request.body;
  message.headers = {request.headers.begin(), request.headers.end()};
  message.headers.emplace("User-Agent", "gputally/" + std::string(version()));
  if (!request.content_type.empty()) message.headers.emplace("Content-Type", request.content_type);
  if (std::string header = authorisation(request); !header.empty())
    message.headers.emplace("Authorization", std::move(header));
  // `send`, unlike `Get`, leaves the start of the overall time-out to its caller.
  message.start_time_ = std::chrono::steady_clock::now();
  HttpReply reply;
  message.content_receiver = [&](const char* bytes, std::size_t count, auto /*at*/, auto /*of*/) {
    reply.body.append(bytes, count);
    return reply.body.size() <= request.max_bytes;
  };
  const auto result = client.send(message);
  if (!result) return {.outcome = outcome_of(result.error())};
  reply.status = result->status;
  if (reply.status / 100 == 3) reply.location = result->get_header_value("Location");
  if (const auto seconds = parse_digits(result->get_header_value("Retry-After")))
    reply.retry_after_s = static_cast<double>(*seconds);
  return reply;
}

}  // namespace

std::string without_secrets(const HttpRequest& request, std::string text) {
  const std::string header = authorisation(request);
  for (const std::string& secret :
       {header.substr(header.find(' ') + 1), request.secret, percent_encoded(request.secret),
        request.url.password, request.url.user}) {
    if (secret.empty()) continue;
    for (auto at = text.find(secret); at != std::string::npos;
         at = text.find(secret, at + secret.size()))
      text.replace(at, secret.size(), secret.size(), '*');
  }
  return text;
}

HttpReply http_send(const HttpRequest& request) {
  HttpReply reply = send_once(request, request.url.path);
  for (int redirects = 0; !reply.location.empty(); ++redirects) {
    const bool is_path = reply.location.starts_with('/') && !reply.location.starts_with("//");
    const auto target = parse_url(is_path ? request.url.origin + reply.location : reply.location);
    const bool keeps_method = request.method == "GET" || reply.status == 307 || reply.status == 308;
    if (!target || target->origin != request.url.origin || !keeps_method ||
        redirects == kRedirects) {
      reply.location = target ? target->shown() : "";
      break;
    }
    reply = send_once(request, target->path);
  }
  if (reply.status != 200) reply.body = without_secrets(request, std::move(reply.body));
  reply.location = without_secrets(request, std::move(reply.location));
  return reply;
}

}  // namespace gputally
