#pragma once

#include <chrono>
#include <cstdint>
#include <stop_token>

namespace gputally {

/// A one-line bar on standard error. It appears only on a terminal, and only once the work has
/// lasted long enough to need it. Use it from one thread at a time.
class Progress {
 public:
  /// `total_bytes` is 0 if unknown.
  explicit Progress(std::uint64_t total_bytes);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Lets another thread end this one's reading: once `stop` is requested, `advance` throws in
  /// each `Progress` that this thread has made since.
  static void obey(std::stop_token stop);

  void advance(std::uint64_t bytes);

 private:
  std::stop_token stop_;
  std::uint64_t total_bytes_;
  std::uint64_t done_bytes_ = 0;
  std::chrono::steady_clock::time_point next_draw_;
  bool is_terminal_;
  bool is_drawn_ = false;
};

}  // namespace gputally
