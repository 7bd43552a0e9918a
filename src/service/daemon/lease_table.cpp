#include "service/daemon/lease_table.hpp"

#include <algorithm>
#include <random>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"
#include "service/http/message.hpp"

namespace gputally::service::daemon {
namespace {

constexpr std::size_t kMostRevoked = 1024;

}  // namespace

std::string LeaseTable::add(Lease lease) {
  if (is_shut_) throw HttpError(503, "The daemon is stopping.");
  const auto is_owners = [&](const auto& each) { return each.second.owner == lease.owner; };
  if (std::cmp_greater_equal(std::ranges::count_if(leases_, is_owners), kMostPerOwner))
    throw HttpError(429, fmt::format("You have {} leases. Close one first.", kMostPerOwner));
  // Random, so that none from before a restart names a lease after it.
  std::random_device random;
  std::string id = fmt::format("{:08x}{:08x}", random(), random());
  lease.id = id;
  leases_.emplace(id, std::move(lease));
  return id;
}

Lease& LeaseTable::owned(const std::string& id, const std::string& owner) {
  const auto found = leases_.find(id);
  if (found == leases_.end()) {
    throw HttpError(410,
                    fmt::format("Lease '{}' has ended, or never was. Open another.", excerpt(id)));
  }
  if (found->second.owner != owner)
    throw HttpError(403, fmt::format("Lease '{}' is another user's.", id));
  return found->second;
}

std::string LeaseTable::open(Lease lease) {
  const std::scoped_lock lock(mutex_);
  return add(std::move(lease));
}

void LeaseTable::check(const std::string& id, const std::string& owner) {
  const std::scoped_lock lock(mutex_);
  owned(id, owner);
}

void LeaseTable::renew(const std::string& id, const std::string& owner, double ends_s) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::count(revoked_, id) > 0)
    throw HttpError(403, fmt::format("Lease '{}' was closed, or its job has ended.", id));
  owned(id, owner).ends_s = ends_s;
}

void LeaseTable::add_gpu(const std::string& id, const std::string& owner, int gpu,
                         const std::string& slurm_job) {
  const std::scoped_lock lock(mutex_);
  Lease& lease = owned(id, owner);
  lease.gpus.insert(gpu);
  if (!slurm_job.empty()) lease.slurm_jobs.insert(slurm_job);
}

std::string LeaseTable::unnamed(const std::string& owner, int gpu, const std::string& slurm_job,
                                double ends_s) {
  Lease wanted{.owner = owner, .is_named = false, .ends_s = ends_s, .gpus = {gpu}};
  if (!slurm_job.empty()) wanted.slurm_jobs.insert(slurm_job);
  const std::scoped_lock lock(mutex_);
  for (auto& [id, lease] : leases_) {
    if (lease.is_named || lease.owner != owner || lease.gpus != wanted.gpus ||
        lease.slurm_jobs != wanted.slurm_jobs)
      continue;
    lease.ends_s = ends_s;
    return id;
  }
  return add(std::move(wanted));
}

void LeaseTable::prolong(const std::string& slurm_job, double ends_s) {
  const std::scoped_lock lock(mutex_);
  for (auto& [id, lease] : leases_) {
    if (!lease.is_named && lease.slurm_jobs.contains(slurm_job)) lease.ends_s = ends_s;
  }
}

void LeaseTable::shut() {
  const std::scoped_lock lock(mutex_);
  is_shut_ = true;
}

std::vector<Lease> LeaseTable::take(const Choice& choose, Ending ending) {
  const std::scoped_lock lock(mutex_);
  std::vector<Lease> taken;
  for (const auto& [id, lease] : leases_) {
    if (choose(lease)) taken.push_back(lease);
  }
  for (const Lease& lease : taken) {
    leases_.erase(lease.id);
    if (ending == Ending::kRevoked) revoked_.push_back(lease.id);
    if (revoked_.size() > kMostRevoked) revoked_.pop_front();
  }
  return taken;
}

std::vector<Lease> LeaseTable::all() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Lease> leases;
  leases.reserve(leases_.size());
  for (const auto& [id, lease] : leases_) leases.push_back(lease);
  return leases;
}

bool LeaseTable::contains(const std::string& id) const {
  const std::scoped_lock lock(mutex_);
  return leases_.contains(id);
}

std::set<std::string> LeaseTable::slurm_jobs() const {
  const std::scoped_lock lock(mutex_);
  std::set<std::string> jobs;
  for (const auto& [id, lease] : leases_)
    jobs.insert(lease.slurm_jobs.begin(), lease.slurm_jobs.end());
  return jobs;
}

std::size_t LeaseTable::size() const {
  const std::scoped_lock lock(mutex_);
  return leases_.size();
}

}  // namespace gputally::service::daemon
