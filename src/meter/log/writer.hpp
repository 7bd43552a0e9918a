#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <gputally/window_log.hpp>

#include "meter/log/file.hpp"
#include "meter/log/rows.hpp"

namespace gputally::meter {

/// Carries ended windows to a file on a thread, which runs only while they keep coming. What the
/// threads share is under `ProcessLocks::state`, so `fork` never copies it half changed.
class LogWriter : public std::enable_shared_from_this<LogWriter> {
 public:
  /// Writes the header, and sees to it that `exit` flushes.
  static std::shared_ptr<LogWriter> open(const std::string& path, LogRows rows, bool replaces);

  LogWriter(const std::string& path, LogRows rows, bool replaces);
  LogWriter(const LogWriter&) = delete;
  LogWriter& operator=(const LogWriter&) = delete;
  ~LogWriter();

  void add(const Window& window);
  void flush();
  [[nodiscard]] std::optional<Warning> warning() const;

 private:
  /// One process's part.
  struct Queue {
    unsigned generation = 0;
    std::deque<Window> windows;
    /// Opening the file counts as one too.
    std::int64_t added = 0;
    std::int64_t taken = 0;
    std::int64_t done = 0;
    /// Somebody waits until so many are done.
    std::int64_t wanted = 0;
    bool has_thread = false;
    std::condition_variable changed;
  };

  Queue& queue();
  void keep_running();
  void run(Queue& queue);
  void write(const std::deque<Window>& windows, Queue& queue);
  /// These two need the lock not to be held.
  void append(std::string_view lines);
  void warn(const std::string& cause, const std::string& remedy);

  LogRows rows_;
  LogFile file_;
  std::unique_ptr<Queue> queue_;
  std::optional<Warning> warning_;
};

}  // namespace gputally::meter
