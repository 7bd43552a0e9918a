#include "app/run/node_host.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include <fmt/format.h>

#include "app/run/conclusion.hpp"
#include "base/system.hpp"
#include "client/url.hpp"
#include "client/work/server.hpp"
#include "launch/launcher_line.hpp"

namespace gputally::run {
namespace {

using launch::Link;

constexpr double kArrivalS = 2;
constexpr double kHelperS = 15;

/// Most users may not read these, so on every run a warning would be noise.
bool is_about_cpus(const Warning& warning) { return warning.id.starts_with("rapl-"); }

bool is_on_this_machine(const std::string& address) {
  return is_loopback_host(host_of(work::metrics_url(address).origin));
}

}  // namespace

NodeHost::NodeHost(const Run& run, launch::MeetingPoint point)
    : run_(run), point_(std::move(point)), site_(run.request, SiteKnowledge::Needs::kRatesToo) {
  const RunRequest& request = run.request;
  if (auto notice = launch::unmeasured_nodes(run.job, request.flags, request.command))
    notices_.push_back(std::move(*notice));
  try {
    if (!request.counter.url.empty()) counter_.emplace(request.counter);
  } catch (const Error& error) {
    notices_.push_back(notice_of({.id = "work-uncounted",
                                  .text = fmt::format("No work was counted: {}.", error.what()),
                                  .remedy = error.remedy()}));
  }
}

void NodeHost::serve(Link own_waiter, device::Found own_devices) {
  const Arrival own = arrival_of(run_, own_devices);
  Rank& first = add_rank(own, std::move(own_waiter));
  if (!claim(own).empty())
    first.gauge = std::make_unique<Gauge>(run_, std::move(own_devices.devices));
  first.period.begin_s = monotonic_s();
  first.waiter.send(kReady);

  const Rank& last = wait_for_last_rank();
  // A rank that comes after this hosts the node anew.
  point_ = {};
  job::JobUse use = collect();
  site_.charge(use);
  count_work(use);
  const Terminal terminal = last.end ? last.end->terminal : Terminal{};
  last.waiter.send(std::string(kFarewell) +
                   conclude(run_, std::move(use), site_.settings(), terminal));
}

NodeHost::Rank& NodeHost::add_rank(const Arrival& arrival, Link waiter) {
  for (const Warning& warning : arrival.warnings) {
    Notice& notice = notices_.emplace_back(notice_of(warning));
    if (is_about_cpus(warning)) notice.level = Notice::Level::kNote;
  }
  return ranks_.emplace_back(Rank{.number = arrival.rank, .waiter = std::move(waiter)});
}

std::vector<std::string> NodeHost::claim(const Arrival& arrival) {
  const auto is_claimed = [this](const std::string& name) { return claims_.contains(name); };
  std::vector<std::string> names;
  for (const DeviceInfo& device : arrival.devices) {
    if (is_claimed(device.uuid)) continue;
    if (device.share == 1 && std::ranges::none_of(device.parts, is_claimed)) {
      names.push_back(device.uuid);
    } else {
      std::ranges::remove_copy_if(device.parts, std::back_inserter(names), is_claimed);
    }
  }
  claims_.insert(names.begin(), names.end());
  return names;
}

void NodeHost::admit(Link visitor) {
  Link waiter;
  const auto message = visitor.receive(kArrivalS, &waiter);
  if (!message || !waiter) return;
  const auto arrival = decode<Arrival>(*message);
  // That is the rank's next run, which is no part of this one.
  if (std::ranges::find(ranks_, arrival.rank, &Rank::number) != ranks_.end()) return;
  Rank& rank = add_rank(arrival, std::move(waiter));
  if (arrival.outputs != outputs_of(run_.request)) {
    notices_.push_back(
        notice_of({.id = "outputs-differ",
                   .text = "The ranks name different files, and only one rank's were written.",
                   .remedy = "They hold every rank's figures. Give all ranks the same names."}));
  }

  // What a cgroup hides from us is left to the rank.
  std::vector<std::string> left = claim(arrival);
  if (!left.empty()) {
    if (!node_devices_) node_devices_ = find_node_devices(run_);
    DeviceList reached = take_devices(run_, *node_devices_, left);
    for (const auto& device : reached) device->info.ordinals.clear();
    if (!reached.empty()) rank.gauge = std::make_unique<Gauge>(run_, std::move(reached));
  }
  visitor.send(encode(left));
  rank.period.begin_s = monotonic_s();
  if (!left.empty()) rank.helper = std::move(visitor);
}

NodeHost::Rank* NodeHost::hear_ends() {
  for (Rank& rank : ranks_) {
    if (rank.has_ended || !rank.waiter.has_news()) continue;
    rank.has_ended = true;
    rank.end = rank.waiter.receive_value<JobEnd>(0);
    rank.period.end_s = monotonic_s();
    if (rank.end) rank.period = rank.end->period;
    if (std::ranges::all_of(ranks_, &Rank::has_ended)) return &rank;
    std::exchange(rank.waiter, {}).send(kFarewell);
  }
  return nullptr;
}

NodeHost::Rank& NodeHost::wait_for_last_rank() {
  for (;;) {
    std::vector<int> watched{point_.descriptor()};
    for (const Rank& rank : ranks_) watched.push_back(rank.waiter.descriptor());
    launch::wait_for_input(watched, Gauge::kDrainS);
    while (Link visitor = point_.admit()) admit(std::move(visitor));
    if (Rank* last = hear_ends()) return *last;
    for (const Rank& rank : ranks_) {
      if (rank.gauge) rank.gauge->drain(site_.thresholds());
    }
    site_.keep_rates_fresh();
  }
}

job::JobUse NodeHost::collect() {
  if (counter_) counter_->refresh();
  for (const Rank& rank : ranks_) {
    if (rank.gauge) rank.gauge->end();
    rank.helper.send_value(rank.period);
  }
  const double offset_s = unix_now_s() - monotonic_s();
  std::vector<job::JobUse> parts;
  for (const Rank& rank : ranks_) {
    job::RankEnd end{.rank = rank.number, .node = run_.node};
    if (rank.end) end.exit_code = rank.end->status.exit_code;
    if (rank.end) end.signal = rank.end->status.signal;
    parts.push_back({.period = {.begin_s = rank.period.begin_s + offset_s,
                                .end_s = rank.period.end_s + offset_s},
                     .ranks = {end}});
    if (rank.gauge) parts.push_back(rank.gauge->finish(rank.period, site_.thresholds()));
    if (!rank.helper) continue;
    if (const auto helped = rank.helper.receive(kHelperS)) {
      parts.push_back(decode<job::JobUse>(*helped));
    } else {
      notices_.push_back(
          notice_of({.id = "measuring-died",
                     .text = fmt::format("The devices that only rank {} could reach are missing.",
                                         rank.number)}));
    }
  }
  // A warning about `GPU 0` must say whose.
  for (job::JobUse& part : parts) {
    for (Notice& notice : part.notices) {
      if (run_.job && run_.job->nodes > 1)
        notice.text = fmt::format("{}: {}", run_.node, notice.text);
    }
  }
  parts.front().notices = notices_;
  return job::combine(std::move(parts));
}

void NodeHost::count_work(job::JobUse& use) const {
  if (!counter_) return;
  if (const auto units = counter_->between(use.period.begin_s, use.period.end_s))
    (is_on_this_machine(run_.request.counter.url) ? use.local_units : use.shared_units) = *units;
  use.unit_name = counter_->unit();
  for (const Warning& warning : counter_->warnings()) use.notices.push_back(notice_of(warning));
}

}  // namespace gputally::run
