#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "base/maybe.hpp"
#include "service/daemon/client_process.hpp"

namespace gputally::service::daemon {

/// It ends with the first of its process, its time and any of its jobs.
struct Lease {
  std::string id;
  /// A `Caller::name`.
  std::string owner;
  /// Otherwise it holds an owner's changes to one GPU that named no lease.
  bool is_named = true;
  std::shared_ptr<const ClientProcess> process;
  /// On the monotonic clock.
  Maybe<> ends_s;
  std::set<std::string> slurm_jobs;
  /// Those that it may have changed.
  std::set<int> gpus;
};

enum class Ending : std::uint8_t {
  kLapsed,
  kRevoked,  ///< It was closed, or its job has ended.
};

/// The leases that have not ended. Any thread may call. A call that names a lease throws
/// `HttpError` if there is none such, or if it is not `owner`'s.
class LeaseTable {
 public:
  static constexpr std::size_t kMostPerOwner = 128;
  using Choice = std::function<bool(const Lease&)>;

  /// Returns its id.
  std::string open(Lease lease);
  void check(const std::string& id, const std::string& owner);
  void renew(const std::string& id, const std::string& owner, double ends_s);

  /// Notes that the lease is about to change a GPU, which it may for as long as `slurm_job` runs.
  void add_gpu(const std::string& id, const std::string& owner, int gpu,
               const std::string& slurm_job);
  /// The id of the lease for a change that names none, whose time begins anew.
  std::string unnamed(const std::string& owner, int gpu, const std::string& slurm_job,
                      double ends_s);
  /// Lets the unnamed leases of a job that is still running go on.
  void prolong(const std::string& slurm_job, double ends_s);

  /// From now on none can be opened.
  void shut();
  /// Ends the leases chosen, and returns them. Whoever renews a revoked one is told not to replace
  /// it.
  std::vector<Lease> take(const Choice& choose, Ending ending);
  [[nodiscard]] std::vector<Lease> all() const;
  [[nodiscard]] bool contains(const std::string& id) const;
  [[nodiscard]] std::set<std::string> slurm_jobs() const;
  [[nodiscard]] std::size_t size() const;

 private:
  Lease& owned(const std::string& id, const std::string& owner);
  std::string add(Lease lease);

  mutable std::mutex mutex_;
  std::map<std::string, Lease> leases_;
  /// The ids of the latest.
  std::deque<std::string> revoked_;
  bool is_shut_ = false;
};

}  // namespace gputally::service::daemon
