// The routes of gputallyd, on simulated GPUs, of the tuning server and of `watch`. Each file of a
// case is one request, which goes from its bytes to those of its answer without a socket.

#include <algorithm>
#include <array>
#include <chrono>
#include <iterator>
#include <thread>

#include <fmt/format.h>
#include <unistd.h>

#include "base/text.hpp"
#include "formats/json/value.hpp"
#include "harness.hpp"
#include "service/daemon/endpoints.hpp"
#include "service/http/mailbox.hpp"
#include "service/http/routes.hpp"
#include "service/http/wire.hpp"
#include "service/metrics/scrape_endpoint.hpp"
#include "service/tuning/batch_routes.hpp"
#include "service/tuning/pipeline_jobs.hpp"
#include "service/tuning/pipeline_routes.hpp"

namespace gputally::fuzz {
namespace {

using namespace service;

template <typename Condition>
void wait_while(Condition holds) {
  while (holds()) std::this_thread::sleep_for(std::chrono::microseconds(200));
}

/// A client. In its requests, `$ID` stands for the job or lease that it was last given.
class Client {
 public:
  Client(const std::vector<Route>& routes, Peer peer) : routes_(routes), peer_(std::move(peer)) {}

  [[nodiscard]] const std::string& id() const { return id_; }

  /// `may_wait` says, again and again, whether an answer that is owed is still on its way.
  void send(std::string_view written, const std::function<bool()>& may_wait) {
    const ServerLimits limits;
    RequestReader reader(limits);
    std::string bytes = completed(std::string(written));
    try {
      auto progress = reader.take_from(bytes);
      if (progress == RequestReader::Progress::kAwaitsLeave) progress = reader.take_from(bytes);
      if (progress != RequestReader::Progress::kWhole) return;
    } catch (const HttpError& refusal) {
      check(refusal.response(), {});
      return;
    }
    const Manner manner = reader.manner();
    Request request = reader.release();
    request.peer = peer_;

    const auto mailbox = std::make_shared<Mailbox>(
        Mailbox::Hooks{.wake = [] {}, .claim_stream = [] { return std::optional<Response>(); }},
        limits.stream_bytes);
    dispatch(routes_, std::move(request), Mailbox::reply_to(mailbox));
    wait_while([&] { return may_wait() && mailbox->state() == Mailbox::State::kOwed; });
    const Mailbox::Mail mail = mailbox->collect();
    mailbox->detach();
    if (mail.response) check(*mail.response, manner);
  }

 private:
  /// Adds a length that is left out, since a changed body would seldom match its own.
  [[nodiscard]] std::string completed(std::string request) const {
    constexpr std::string_view kMark = "$ID";
    for (std::size_t at = 0; (at = request.find(kMark, at)) != std::string::npos; at += id_.size())
      request.replace(at, kMark.size(), id_);
    const std::size_t end = request.find("\r\n\r\n");
    if (end != std::string::npos && !contains(request, "-Length") && !contains(request, "chunked"))
      request.insert(end, fmt::format("\r\nContent-Length: {}", request.size() - end - 4));
    return request;
  }

  void check(const Response& response, Manner manner) {
    expect(response.body != own_fault().body, "a route threw, or forgot to answer");
    bytes_of(response, manner);
    if (!response.content_type.starts_with("application/json")) return;
    expect_json(response.body);
    const JsonValue body = parser_.parse(response.body).value_or(JsonValue());
    const std::string_view given = body.is_object() ? body["lease"].text() : body.text();
    if (!given.empty()) id_ = given;
  }

  const std::vector<Route>& routes_;
  Peer peer_;
  JsonParser parser_;
  std::string id_;
};

/// What `Daemon` puts together, less the server. One gate has a key, and the other has none.
struct Gputallyd {
  Gputallyd() {
    steward.start();
    daemon::Endpoints endpoints{metrics_endpoint(parts)};
    for (const auto make :
         {daemon::read_endpoints, daemon::control_endpoints, daemon::lease_endpoints})
      std::ranges::move(make(parts), std::back_inserter(endpoints));
    open_routes = open_gate.routes(endpoints);
    keyed_routes = keyed_gate.routes(endpoints);
  }

  daemon::Options options{.driver_timeout_s = 600, .state_folder = scratch_path("daemon")};
  daemon::Options keyed{.signing_key_path = save("key", "a key that only these cases ever use")};
  daemon::AuditLog audit{"/dev/null"};
  daemon::Gate open_gate{options, audit};
  daemon::Gate keyed_gate{keyed, audit};
  daemon::Machine machine = open_machine(options);
  daemon::Steward steward{options, open_controls(machine), audit};
  daemon::Parts parts{
      .options = options, .machine = machine, .steward = &steward, .audit = audit, .load = [] {
        return HttpServer::Load{};
      }};
  std::vector<Route> open_routes;
  std::vector<Route> keyed_routes;
};

/// Neither the daemon's own user nor a caller over TCP makes it ask Slurm.
void ask_daemon(const Case& input) {
  // Like the real one, it is never destroyed.
  static auto& server = *new Gputallyd;
  const Peer own_user{.credentials =
                          Credentials{.pid = getpid(), .uid = geteuid(), .gid = getegid()}};
  Client client(input.has("key") ? server.keyed_routes : server.open_routes,
                input.has("tcp") ? Peer{.address = "127.0.0.1"} : own_user);
  for (const std::string_view request : input.files) {
    client.send(request, [] {
      server.steward.tend();
      return true;
    });
  }
  server.steward.end_leases([](const auto& /*lease*/) { return true; }, "the case is over");
  wait_while([] {
    server.steward.tend();
    return !server.steward.unsettled_gpus().empty();
  });
}

void ask_pipeline_server(const Case& input) {
  PipelineJobs jobs({});
  const std::vector<Route> routes = pipeline_routes(jobs);
  Client client(routes, {.address = "127.0.0.1"});
  for (const std::string_view request : input.files) {
    client.send(request, [] { return false; });
    wait_while([&] { return !client.id().empty() && jobs.job(client.id()).is_planning; });
  }
}

void ask_batch_server(const Case& input) {
  const std::vector<Route> routes = batch_routes("");
  Client client(routes, {.address = "127.0.0.1"});
  for (const std::string_view request : input.files) client.send(request, [] { return false; });
}

void ask_watch(const Case& input) {
  ScrapePage page;
  if (!input.has("stale")) page.publish("up 1\n", 600);
  const std::vector<Route> routes = page.routes();
  Client client(routes, {.address = "127.0.0.1"});
  for (const std::string_view request : input.files) client.send(request, [] { return false; });
}

constexpr auto kHttpReaders = std::to_array<Reader>({
    {.family = "http", .name = "daemon", .read = ask_daemon},
    {.family = "http", .name = "pipeline-server", .read = ask_pipeline_server},
    {.family = "http", .name = "batch-server", .read = ask_batch_server},
    {.family = "http", .name = "watch", .read = ask_watch},
});

}  // namespace

std::span<const Reader> http_readers() { return kHttpReaders; }

}  // namespace gputally::fuzz
