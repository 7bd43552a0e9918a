#pragma once

#include <cstdint>
#include <future>
#include <optional>
#include <vector>

#include <gputally/rates.hpp>

#include "analysis/job/job_use.hpp"
#include "app/run/run_command.hpp"

namespace gputally::run {

/// The settings and rates, which are loaded in the background. If they are bad, or lie on a mount
/// that hangs, the defaults stand in and the summary says so.
class SiteKnowledge {
 public:
  enum class Needs : std::uint8_t { kThresholds, kRatesToo };

  /// `request` must outlive every thread.
  SiteKnowledge(const RunRequest& request, Needs needs);

  /// These two never wait.
  const Thresholds& thresholds();
  void keep_rates_fresh();

  /// Prices the devices' energy. Waits some seconds at most for files and providers.
  void charge(job::JobUse& use);
  [[nodiscard]] const Settings& settings() const { return known_.settings; }

 private:
  struct Known {
    Settings settings;
    std::optional<Rates> price;
    std::optional<Rates> carbon;
    std::vector<Notice> notices;
  };

  static Known load(const RunRequest& request, Needs needs);
  /// Whether they are loaded.
  bool await_loading(double wait_s);

  std::future<Known> loading_;
  Known known_;
  std::future<void> refreshing_;
  double next_refresh_s_ = 0;
};

}  // namespace gputally::run
