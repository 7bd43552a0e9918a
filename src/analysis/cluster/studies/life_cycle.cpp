#include "analysis/cluster/studies/life_cycle.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "analysis/cluster/id_hash.hpp"
#include "analysis/cluster/prefetched.hpp"
#include "analysis/cluster/sieve.hpp"

namespace gputally::studies {
namespace {

constexpr double kLongestDroppedRunS = 30;

/// The places of all hashes that repeat, and of about one in a hundred besides. Telling apart only
/// these spares a table of a million ids.
std::vector<std::size_t> suspects_of_repeating(std::span<const std::uint32_t> hashes) {
  Sieve seen(hashes.size());
  std::vector<std::uint32_t> seen_before;
  for (const std::uint32_t hash : hashes) {
    if (seen.may_hold(hash)) seen_before.push_back(hash);
    seen.add(hash);
  }
  Sieve repeated(4 * seen_before.size());
  for (const std::uint32_t hash : seen_before) repeated.add(hash);
  std::vector<std::size_t> suspects;
  for (std::size_t place = 0; place < hashes.size(); ++place) {
    if (repeated.may_hold(hashes[place])) suspects.push_back(place);
  }
  return suspects;
}

/// The places of the GPU attempts that share their cluster and id with another, some twice.
std::vector<std::size_t> repeated_attempts(const Selection& selection,
                                           std::span<const std::uint32_t> id_hashes) {
  Symbols ids;
  std::vector<std::pair<std::uint64_t, std::size_t>> keyed;
  for (const std::size_t place : suspects_of_repeating(id_hashes)) {
    const Job& job = *selection.gpu_attempts[place].job;
    const Symbol id = ids.intern(selection.table.id_of(job));
    if (id != kNoSymbol) keyed.emplace_back((std::uint64_t{job.cluster} << 32) | id, place);
  }
  std::ranges::sort(keyed);
  std::vector<std::size_t> repeated;
  for (std::size_t i = 1; i < keyed.size(); ++i) {
    if (keyed[i - 1].first != keyed[i].first) continue;
    repeated.insert(repeated.end(), {keyed[i - 1].second, keyed[i].second});
  }
  return repeated;
}

}  // namespace

std::vector<bool> kept_by_supercloud(const Selection& selection) {
  std::vector<bool> kept(selection.gpu_attempts.size());
  BigVector<std::uint32_t> id_hashes;
  id_hashes.reserve(kept.size());
  for (const GpuAttempt& attempt : prefetched(selection.gpu_attempts)) {
    kept[id_hashes.size()] = attempt.job->run_s > kLongestDroppedRunS;
    id_hashes.push_back(static_cast<std::uint32_t>(hash_id(selection.table.id_of(*attempt.job))));
  }
  for (const std::size_t place : repeated_attempts(selection, id_hashes)) {
    if (selection.gpu_attempts[place].job->state != State::kCompleted) kept[place] = false;
  }
  return kept;
}

}  // namespace gputally::studies
