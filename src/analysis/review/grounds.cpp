#include "analysis/review/grounds.hpp"

#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "analysis/review/subject.hpp"
#include "base/figures.hpp"
#include "base/text.hpp"
#include "model/host_list.hpp"

namespace gputally::review {
namespace {

/// Empty if it ended well.
std::string mishap_of(const Run& run) {
  switch (run.job->state) {
    case State::kCompleted:
      break;
    case State::kUnknown:
      return "has no outcome on record";
    case State::kPending:
    case State::kRunning:
    case State::kSuspended:
      return "has not ended";
    case State::kRequeued:
      return "was requeued";
    case State::kFailed:
      return "failed";
    case State::kCancelled:
      return "was cancelled";
    case State::kTimeout:
      return "timed out";
    case State::kOutOfMemory:
      return "ran out of memory";
    default:
      return "was cut short";
  }
  if (run.host.has_failed_step || run.host.ran_out_of_memory) return "had a step that failed";
  if (run.job->launch == Launch::kInteractive) return "was interactive";
  return run.seen.split.seconds(Part::kNeverUsed) > 0 ? "showed no GPU work" : "";
}

std::string doubt_of(const Grounds& grounds) {
  if (grounds.all.empty()) return "it has not run, and no earlier run like it is on record";
  for (const Run* run : grounds.deciding) {
    std::string name = grounds.name(*run);
    name.front() = to_lower(name.front());
    if (const std::string mishap = mishap_of(*run); !mishap.empty())
      return fmt::format("{} {}", name, mishap);
  }
  // The lines are the whole array's, and the tasks that need least end first.
  if (grounds.asked.has_incomplete_siblings) return "not all of its array's tasks have completed";
  const auto was_resized = [&](const Run& run) {
    return run.id == grounds.asked.id && run.job->state == State::kResized;
  };
  if (Grounds::first(grounds.all, was_resized) != nullptr) return "it was resized";
  const auto run_s = [](const Run& run) { return run.job->run_s; };
  if (!(Grounds::most(grounds.deciding, run_s) >= kShortestTellingS))
    return "a run of under 5 min shows too little";
  if (!grounds.asked.job->started && !grounds.is_established())
    return "fewer than 3 earlier runs completed";
  return "";
}

}  // namespace

Grounds::Grounds(const JobTable& job_table, std::span<const Run* const> own,
                 std::span<const Run* const> others, Room its_room)
    : table(job_table), room(std::move(its_room)), asked(*own.back()) {
  for (const Run* run : own) {
    if (deciding.empty() || deciding.back()->id != run->id) deciding.push_back(run);
    if (run->job->started) deciding.back() = run;
    if (run->job->started) all.push_back(run);
  }
  if (all.empty() && !others.empty()) deciding = {others.front()};
  all.insert(all.end(), others.begin(), others.end());

  std::map<std::string_view, double> run_s_by_id;
  for (const Run* run : all) {
    longest_s = std::max(longest_s, run_s_by_id[run->id] += run->job->run_s.value_or(0));
    completed += mishap_of(*run).empty() && run->job->run_s >= kShortestTellingS ? 1 : 0;
  }
  jobs = std::ssize(run_s_by_id);
  doubt = doubt_of(*this);
}

bool Grounds::try_slowing(double more) {
  const Maybe<> limit_s = asked.job->limit_s.widened().or_else(room.longest_s);
  if (longest_s * (slowdown + more) >= limit_s * kNearLimit) return false;
  slowdown += more;
  return true;
}

std::string Grounds::name(const Run& run) const {
  if (run.id == asked.id && deciding.size() == 1) return "It";
  const bool is_sibling = !family_of(run.id).empty() && family_of(run.id) == family_of(asked.id);
  return fmt::format("{} {}", is_sibling ? "Task" : "Job", excerpt(run.id));
}

std::string Grounds::the(std::string_view superlative) const {
  return jobs == 1 ? name(*all.front()) : fmt::format("The {} of {} runs", superlative, jobs);
}

std::string memory_in_words(Maybe<> mib) {
  return mib < 1024.0 ? readable_number(mib) + " MiB" : readable_number(mib / 1024.0) + " GiB";
}

std::string_view name_of(Verdict verdict) {
  constexpr std::array kVerdicts{"cannot tell", "keep", "lower", "raise", "set"};
  return kVerdicts.at(static_cast<std::size_t>(verdict));
}

Room room_in_pools(const Site& site, const JobTable& table, const Job& job) {
  std::set<std::string, std::less<>> nodes;
  for_each_host(table.symbols[job.nodes], [&](std::string_view node) { nodes.emplace(node); });
  Room room;
  for (const GpuPool& pool : site.pools) {
    if (!pool.until_s && pool.gpus > 0) {
      const Maybe<> count = pool.nodes.empty() ? Maybe<>{} : static_cast<double>(pool.nodes.size());
      room.offers.push_back({.model = pool.model,
                             .gpus = Maybe<>(pool.gpus) / count,
                             .cpus = pool.cpus_per_node,
                             .memory_mib = pool.memory_mib_per_node,
                             .nodes = count});
    }
    if (std::ranges::none_of(pool.nodes, [&](const auto& node) { return nodes.contains(node); }))
      continue;
    room.node_cpus = least(room.node_cpus, pool.cpus_per_node);
    room.node_memory_mib = least(room.node_memory_mib, pool.memory_mib_per_node);
  }
  return room;
}

Request advise(const JobTable& table, std::span<const Run* const> own,
               std::span<const Run* const> others, const Room& room) {
  Grounds grounds(table, own, others, room);
  const Advice gpus = advise_gpus(grounds);
  const Advice cpus = advise_cpus(grounds, gpus);
  Request request{.component = std::string(component_of(grounds.asked.id)),
                  .advice = {advise_time(grounds), gpus, advise_memory(grounds, gpus, cpus), cpus}};
  std::erase_if(request.advice, [](const Advice& advice) { return advice.reason.empty(); });
  return request;
}

}  // namespace gputally::review
