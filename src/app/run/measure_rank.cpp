#include "app/run/measure_rank.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <thread>
#include <utility>

#include <unistd.h>

#include "app/run/discovery.hpp"
#include "app/run/gauge.hpp"
#include "app/run/node_host.hpp"
#include "app/run/site_knowledge.hpp"
#include "app/run/wire.hpp"
#include "launch/meeting_point.hpp"

namespace gputally::run {
namespace {

using launch::Link;
using launch::MeetingPoint;

/// A host can leave between refusing us its place and admitting us.
constexpr int kMeetingAttempts = 100;
constexpr std::chrono::milliseconds kMeetingPause{10};
/// The host admits one rank at a time, and a slow driver can hold up each.
constexpr double kAdmissionS = 30;

void sample_for_host(const Run& run, const Link& host, Gauge& gauge) {
  SiteKnowledge site(run.request, SiteKnowledge::Needs::kThresholds);
  while (!host.has_news(Gauge::kDrainS)) gauge.drain(site.thresholds());
  gauge.end();
  // If the host has died, the recording is still worth finishing.
  const Period job = host.receive_value<Period>(0).value_or(Period{});
  host.send(encode(gauge.finish(job, site.thresholds())));
}

/// False if no host admitted it.
bool visit(const Run& run, const std::string& meeting, Link& waiter, device::Found& found) {
  const Link host = MeetingPoint::visit(meeting);
  const Arrival arrival = arrival_of(run, found);
  host.send(encode(arrival), &waiter);
  const auto reply = host.receive(kAdmissionS);
  if (!reply) return false;

  const std::vector<std::string> left = decode<std::vector<std::string>>(*reply);
  std::optional<Gauge> gauge;
  if (auto own = take_devices(found, left); !own.empty())
    gauge.emplace(run, std::move(own), arrival.slices);
  waiter.send(kReady);
  waiter = {};
  if (gauge) sample_for_host(run, host, *gauge);
  return true;
}

}  // namespace

void measure_rank(const Run& run, Link waiter, Devices devices) {
  // Out of the job's session, Ctrl-Z does not stop the sampling, nor does KILL of the group lose
  // it.
  setsid();
  device::Found found = devices == Devices::kFind ? find_own_devices(run, waiter) : lost_in_crash();

  MeetingPoint point;
  if (run.job && run.shares_its_node()) {
    const std::string meeting = run.job->step_key() + '/' + run.node;
    for (int attempt = 0; attempt < kMeetingAttempts; ++attempt) {
      point = MeetingPoint::host(meeting);
      if (point) break;
      // Destructors would call the driver.
      if (visit(run, meeting, waiter, found)) std::_Exit(EXIT_SUCCESS);
      std::this_thread::sleep_for(kMeetingPause);
    }
  }
  NodeHost host(run, std::move(point));
  host.serve(std::move(waiter), std::move(found));
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace gputally::run
