#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "client/daemon/daemon_client.hpp"
#include "device/control.hpp"

namespace gputally::control {

/// What gputallyd lets this caller do to one GPU.
struct DaemonOffer {
  /// Why it may not be changed. Empty if it may.
  std::string objection;
  std::optional<std::int64_t> limit_mw;
  std::optional<device::PowerRange> range;
  std::vector<int> core_clocks_mhz;
  std::vector<int> memory_clocks_mhz;
};

/// The control routes of a gputallyd or a zeusd. Any thread may use it.
class DaemonLink {
 public:
  /// Null if none is named or installed. An `Error` if it does not answer, or controls no GPU.
  static std::shared_ptr<DaemonLink> find();
  /// `answer`, if given, takes the place of the connection.
  explicit DaemonLink(DaemonAddress address,
                      std::function<HttpReply(const DaemonRequest&)> answer = nullptr);

  [[nodiscard]] const DaemonAddress& address() const { return client_.address(); }
  /// zeusd has none, and restores nothing.
  [[nodiscard]] bool has_leases() const { return has_leases_; }

  /// The daemon's number for a GPU, if it is sure to be that one.
  [[nodiscard]] std::optional<int> id_of(const DeviceInfo& gpu) const;
  std::optional<DaemonOffer> offer(const DeviceInfo& gpu);

  struct Written {
    device::Outcome outcome;
    bool has_lease_ended = false;
  };
  Written write(const DeviceInfo& gpu, const device::Setting& setting, const std::string& lease);

  device::Answer<std::string> open_lease(int duration_s);
  Written renew_lease(const std::string& lease, int duration_s);
  device::Outcome close_lease(const std::string& lease);
  /// How many leases that ended. `kFailed` means that the daemon could not restore a GPU.
  device::Answer<std::int64_t> end_job(const std::string& job_id);

 private:
  struct Gpu {
    int id = 0;
    std::string uuid;
    std::string pci_address;
    std::string name;
  };

  HttpReply send(const char* method, std::string path);
  [[nodiscard]] device::Outcome outcome_of(const HttpReply& reply) const;

  std::mutex mutex_;
  DaemonClient client_;
  std::function<HttpReply(const DaemonRequest&)> answer_;
  std::vector<Gpu> gpus_;
  bool has_leases_ = false;
  /// For a daemon that names its GPUs by number alone: whether this process has the same numbers.
  bool shares_numbers_ = false;
};

}  // namespace gputally::control
