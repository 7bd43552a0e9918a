#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include <gputally/devices.hpp>

#include "client/url.hpp"

namespace gputally::service {

/// `/metrics/job/JOB/LABEL/VALUE...`, which names a group. Without a `job` it is `gputally`.
std::string group_path(std::map<std::string, std::string> key);

/// The gateway's root. Throws `UsageError` if `text` is no such URL.
Url gateway_url(const std::string& text);

/// Replaces one group of a Pushgateway, from a thread of its own.
class Pusher {
 public:
  Pusher(Url gateway, const std::map<std::string, std::string>& key);
  Pusher(const Pusher&) = delete;
  Pusher& operator=(const Pusher&) = delete;
  ~Pusher() { finish(); }

  /// Never waits. It takes the place of a text that has not left yet.
  void push(std::string text);
  /// Waits until the last text has been tried.
  void finish();
  /// If the latest try failed.
  [[nodiscard]] std::optional<Warning> warning() const;
  [[nodiscard]] const std::string& shown_url() const { return shown_url_; }

 private:
  void run(const Url& group);

  std::string shown_url_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<std::string> pending_;
  std::string fault_;
  bool is_finishing_ = false;
  std::thread thread_;
};

}  // namespace gputally::service
