#include "service/daemon/daemon.hpp"

#include <algorithm>
#include <csignal>
#include <iterator>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "base/text.hpp"
#include "launch/signals.hpp"
#include "service/daemon/say.hpp"

namespace gputally::service::daemon {
namespace {

/// How late a lease's end or a hung call may be noticed.
constexpr double kTickS = 0.02;

sigset_t stopping_signals() { return launch::signal_set({SIGTERM, SIGINT, SIGHUP}); }

void warn_of_weak_options(const Options& options) {
  const bool controls = options.enables(kGpuControl);
  if (controls && geteuid() != 0 && options.overrides_path.empty())
    say("warning: without root or --gpu-command-overrides, a real driver refuses every change.");
  if (!controls && !(options.overrides_path + options.policy_path).empty())
    say("warning: overrides and the policy are not read, since gpu-control is not enabled.");
  const auto& tcp = options.listening.tcp;
  if (!tcp) return;
  if (options.signing_key_path.empty()) {
    say("warning: without --signing-key-path, anybody may read over TCP and nobody may control.");
  } else if (!options.listening.tls && !tcp->is_loopback()) {
    say("warning: without --tls-cert-path, whoever sees the network can take a token.");
  }
}

}  // namespace

void prepare_process() {
  const sigset_t stopping = stopping_signals();
  pthread_sigmask(SIG_BLOCK, &stopping, nullptr);
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  // If it was inherited as ignored, no command's status could be had.
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
  // A lease takes a descriptor, as a connection does.
  allow_many_descriptors();
}

Daemon::Daemon(Options options)
    : options_(std::move(options)),
      audit_(options_.audit_log_path),
      gate_(options_, audit_),
      machine_(open_machine(options_)),
      steward_(options_.enables(kGpuControl)
                   ? std::make_unique<Steward>(options_, open_controls(machine_), audit_)
                   : nullptr),
      parts_{.options = options_,
             .machine = machine_,
             .steward = steward_.get(),
             .audit = audit_,
             .load = [this] {
               const std::scoped_lock lock(server_mutex_);
               return server_ ? server_->load() : HttpServer::Load{};
             }} {}

bool Daemon::run() {
  warn_of_weak_options(options_);
  if (steward_) steward_->start();
  audit_.flush();
  listen();

  while (!launch::take_signal(stopping_signals(), kTickS)) tend();

  std::unique_lock lock(server_mutex_);
  std::unique_ptr<HttpServer> server = std::move(server_);
  lock.unlock();
  server.reset();
  const bool is_restored = !steward_ || steward_->stop();
  audit_.flush();
  return is_restored;
}

void Daemon::listen() {
  Endpoints endpoints{metrics_endpoint(parts_)};
  for (const auto make : {read_endpoints, control_endpoints, lease_endpoints})
    std::ranges::move(make(parts_), std::back_inserter(endpoints));
  const Listening& listening = options_.listening;
  {
    const std::scoped_lock lock(server_mutex_);
    server_ = std::make_unique<HttpServer>(listening, gate_.routes(endpoints));
  }

  std::vector<std::string> places;
  if (listening.socket) places.push_back(listening.socket->path);
  if (listening.tcp)
    places.push_back((listening.tls ? "https://" : "http://") + server_->address().shown());
  say(fmt::format("serving {} for {} and {} on {}", fmt::join(options_.groups, ", "),
                  counted(std::ssize(machine_.gpus), "GPU"),
                  counted(std::ssize(machine_.cpus), "CPU"), fmt::join(places, " and ")));
}

void Daemon::tend() {
  if (steward_) steward_->tend();
  for (const auto& [id, gpu] : machine_.gpus) gpu->worker().watch();
  for (const auto& [id, cpu] : machine_.cpus) cpu->worker().watch();
}

}  // namespace gputally::service::daemon
