#include <algorithm>
#include <deque>
#include <set>
#include <system_error>
#include <tuple>

#include <fmt/format.h>
#include <gputally/power_streams.hpp>
#include <unistd.h>

#include "base/text.hpp"
#include "base/within.hpp"
#include "client/daemon/subscription.hpp"

namespace gputally {
namespace {

constexpr std::size_t kMostEndpoints = 1024;

void check_streams(const std::vector<PowerEndpoint>& endpoints, const PowerStreamOptions& options) {
  check_within("the number of endpoints", static_cast<double>(endpoints.size()), 0, kMostEndpoints);
  check_within("reconnect_s", options.reconnect_s, 0.01, 3600);
  check_within("stale_s", options.stale_s, 0.1, 3600);
  check_within("merge_s", options.merge_s, 0, 60);
  check_within("capacity", static_cast<double>(options.capacity), 1, 1e8);
  std::set<std::string> seen;
  for (const PowerEndpoint& endpoint : endpoints) {
    if (seen.insert(daemon_at(endpoint.address).shown()).second) continue;
    throw Error(fmt::format("the daemon at {} is given twice", excerpt(endpoint.address)),
                "Give it once, or its power would count twice.");
  }
}

}  // namespace

struct PowerStreams::State {
  explicit State(const PowerStreamOptions& options) : ledger(options) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { ledger.stop(); }

  pid_t maker = getpid();
  PowerLedger ledger;
  std::deque<Subscription> subscriptions;
};

PowerStreams::PowerStreams(const std::vector<PowerEndpoint>& endpoints,
                           const PowerStreamOptions& options)
    : state_(std::make_unique<State>(options)) {
  check_streams(endpoints, options);
  for (std::size_t place = 0; place < endpoints.size(); ++place) {
    const PowerEndpoint& endpoint = endpoints[place];
    DaemonAddress address = daemon_at(endpoint.address);
    if (!endpoint.token.empty()) address.token = endpoint.token;
    if (!endpoint.ca_file.empty()) address.ca_file = endpoint.ca_file;
    for (const DeviceKind kind : {DeviceKind::kGpu, DeviceKind::kCpu}) {
      const Subscription::Subject subject{
          .endpoint = endpoint.address,
          .place = place,
          .address = address,
          .kind = kind,
          .wanted = kind == DeviceKind::kGpu ? endpoint.gpus : endpoint.cpus};
      try {
        state_->subscriptions.emplace_back(subject, options, state_->ledger);
      } catch (const std::system_error&) {
        throw Error("cannot start two threads for each daemon", "Raise `ulimit -u`.");
      }
    }
  }
  for (const Subscription& each : state_->subscriptions) std::ignore = each.status();
}

PowerStreams::~PowerStreams() {
  // A forked child has none of the threads, and the connections are its parent's.
  if (state_->maker != getpid()) std::ignore = state_.release();
}

PowerStreams::State& PowerStreams::state() const {
  if (state_->maker == getpid()) return *state_;
  throw Error("these power streams belong to the parent process", "Open new ones after a fork.");
}

std::vector<PowerReading> PowerStreams::latest() const { return state().ledger.latest(); }

bool PowerStreams::wait(double timeout_s) const { return state().ledger.wait_for_news(timeout_s); }

std::optional<PowerReading> PowerStreams::next(double timeout_s) {
  return state().ledger.take_next(timeout_s);
}

std::int64_t PowerStreams::dropped() const { return state().ledger.dropped(); }

std::optional<double> PowerStreams::clock_offset_s(const std::string& endpoint) const {
  for (const Subscription& each : state().subscriptions) {
    if (each.endpoint() != endpoint) continue;
    if (const Maybe<> offset_s = each.status().clock_offset_s) return *offset_s;
  }
  return std::nullopt;
}

std::vector<Warning> PowerStreams::warnings() const {
  std::vector<Warning> all;
  for (const Subscription& each : state().subscriptions) {
    const auto trouble = each.status().trouble;
    if (trouble && std::ranges::count(all, trouble->text, &Warning::text) == 0)
      all.push_back(*trouble);
  }
  return all;
}

void PowerStreams::stop() {
  if (state_->maker != getpid()) return;
  state_->ledger.stop();
  for (Subscription& each : state_->subscriptions) each.end();
}

bool PowerStreams::is_stopped() const { return state().ledger.stops_within(0); }

}  // namespace gputally
