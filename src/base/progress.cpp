#include "base/progress.hpp"

#include <cstdio>
#include <string>
#include <utility>

#include <fmt/format.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/interruption.hpp"
#include "base/text.hpp"

namespace gputally {
namespace {

using namespace std::chrono_literals;

/// A line that wraps cannot be redrawn, so it fits 40 columns.
constexpr std::uint64_t kBarWidth = 12;
constexpr const char* kClearLine = "\r\x1b[K";

std::stop_token& stop_of_this_thread() {
  thread_local std::stop_token stop;
  return stop;
}

void throw_if_requested(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Error("the reading was interrupted", "");
}

}  // namespace

void throw_if_interrupted() { throw_if_requested(stop_of_this_thread()); }

Progress::Progress(std::uint64_t total_bytes)
    : stop_(stop_of_this_thread()),
      total_bytes_(total_bytes),
      next_draw_(std::chrono::steady_clock::now() + 400ms),
      is_terminal_(isatty(STDERR_FILENO) == 1) {}

Progress::~Progress() {
  if (is_drawn_) static_cast<void>(std::fputs(kClearLine, stderr));
}

void Progress::obey(std::stop_token stop) { stop_of_this_thread() = std::move(stop); }

void Progress::advance(std::uint64_t bytes) {
  throw_if_requested(stop_);
  done_bytes_ += bytes;
  if (!is_terminal_ || std::chrono::steady_clock::now() < next_draw_) return;
  next_draw_ = std::chrono::steady_clock::now() + 100ms;
  is_drawn_ = true;

  std::string line =
      fmt::format("{}Reading {} MB", kClearLine,
                  with_thousands(static_cast<std::int64_t>(done_bytes_ / 1'000'000)));
  if (total_bytes_ >= done_bytes_ && total_bytes_ > 0) {
    line += fmt::format(" [{:<{}}] {}%", std::string(kBarWidth * done_bytes_ / total_bytes_, '#'),
                        kBarWidth, 100 * done_bytes_ / total_bytes_);
  }
  static_cast<void>(std::fputs(line.c_str(), stderr));
}

}  // namespace gputally
