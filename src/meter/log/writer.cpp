#include "meter/log/writer.hpp"

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <tuple>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <unistd.h>

#include "base/quiet_thread.hpp"
#include "base/text.hpp"
#include "meter/process_locks.hpp"

namespace gputally::meter {
namespace {

/// A window lies this long before it is written, so that `add_units` can follow its end.
constexpr std::chrono::milliseconds kLinger{200};
constexpr std::chrono::seconds kLongestIdle{2};
/// Longer than `Window::read` waits for a driver that hangs.
constexpr std::chrono::seconds kLongestStall{5};
constexpr std::int64_t kMostWaiting = 1'000'000;
constexpr std::size_t kBytesInWrite = std::size_t{64} << 10;

/// Under `ProcessLocks::state`, and never destroyed.
struct OpenLogs {
  std::vector<std::weak_ptr<LogWriter>> writers;
  bool is_exiting = false;
};

OpenLogs& open_logs() {
  static auto& logs = *new OpenLogs;
  return logs;
}

void flush_all() {
  std::unique_lock lock(process_locks().state);
  open_logs().is_exiting = true;
  const auto writers = open_logs().writers;
  lock.unlock();
  for (const auto& each : writers) {
    if (const auto writer = each.lock()) writer->flush();
  }
}

/// The job may change its folder before a retry opens the file.
std::string absolute_path(const std::string& path) {
  std::error_code error;
  const auto absolute = std::filesystem::absolute(path, error);
  return error ? path : absolute.string();
}

}  // namespace

std::shared_ptr<LogWriter> LogWriter::open(const std::string& path, LogRows rows, bool replaces) {
  // Registered after the sampler's handler, and so run while it still reads the counters.
  [[maybe_unused]] static const int registered = std::atexit(flush_all);
  auto writer = std::make_shared<LogWriter>(path, std::move(rows), replaces);
  {
    const std::scoped_lock lock(process_locks().state);
    std::erase_if(open_logs().writers, [](const auto& each) { return each.expired(); });
    open_logs().writers.push_back(writer);
    ++writer->queue().added;
  }
  writer->flush();
  return writer;
}

LogWriter::LogWriter(const std::string& path, LogRows rows, bool replaces)
    : rows_(std::move(rows)), file_(absolute_path(path), rows_.header(), replaces) {}

LogWriter::~LogWriter() {
  if (queue_ && queue_->generation != process_locks().generation) std::ignore = queue_.release();
}

LogWriter::Queue& LogWriter::queue() {
  const unsigned generation = process_locks().generation;
  if (!queue_ || queue_->generation != generation) {
    // The parent writes its own windows, and a condition with its waiters cannot be destroyed.
    std::ignore = queue_.release();
    queue_ = std::make_unique<Queue>();
    queue_->generation = generation;
  }
  return *queue_;
}

void LogWriter::keep_running() {
  Queue& own = queue();
  if (own.has_thread) return;
  try {
    quiet_thread([self = shared_from_this(), &own] { self->run(own); }).detach();
    own.has_thread = true;
  } catch (const std::system_error&) {
    own.has_thread = false;  // Out of threads. The windows wait, and the next one tries again.
  }
}

void LogWriter::add(const Window& window) {
  std::unique_lock lock(process_locks().state);
  Queue& own = queue();
  if (own.added - own.done >= kMostWaiting) {
    lock.unlock();
    warn(fmt::format("{} wait for the disk", counted(kMostWaiting, "window")),
         "Log to a faster disk, or end fewer windows.");
    return;
  }
  own.windows.push_back(window);
  if (own.added++ == own.done) own.changed.notify_all();
  keep_running();
  // A static object's destructor ended it, and nothing will flush again.
  const bool is_last_chance = open_logs().is_exiting;
  lock.unlock();
  if (is_last_chance) flush();
}

void LogWriter::flush() {
  std::unique_lock lock(process_locks().state);
  Queue& own = queue();
  const std::int64_t wanted = own.wanted = own.added;
  if (own.done == wanted) return;
  keep_running();
  own.changed.notify_all();
  while (own.has_thread && own.done < wanted) {
    const std::int64_t before = own.done;
    if (!own.changed.wait_for(lock, kLongestStall, [&] { return own.done > before; })) break;
  }
  if (own.done >= wanted) return;
  lock.unlock();
  warn("writing has stalled", "Log to a local disk.");
}

void LogWriter::run(Queue& queue) {
  pthread_setname_np(pthread_self(), "gputally-log");
  std::unique_lock lock(process_locks().state);
  while (queue.changed.wait_for(lock, kLongestIdle, [&] { return queue.added > queue.taken; })) {
    std::deque<Window> windows = std::exchange(queue.windows, {});
    queue.taken = queue.added;
    queue.changed.wait_for(lock, kLinger, [&] { return queue.wanted > queue.done; });
    lock.unlock();
    write(windows, queue);
    windows.clear();  // The last of them may close the devices, which is no work for the lock.
    lock.lock();
    queue.done = queue.taken;
    queue.changed.notify_all();
  }
  queue.has_thread = false;
}

void LogWriter::write(const std::deque<Window>& windows, Queue& queue) {
  std::string lines;
  std::int64_t count = 0;
  for (const Window& each : windows) {
    rows_.append_row(each.read(), lines);
    ++count;
    if (lines.size() < kBytesInWrite) continue;
    append(std::exchange(lines, {}));
    const std::scoped_lock lock(process_locks().state);
    queue.done += std::exchange(count, 0);
    queue.changed.notify_all();
  }
  append(lines);
}

void LogWriter::append(std::string_view lines) {
  try {
    file_.append(lines);
  } catch (const Error& error) {
    warn(error.what(), error.remedy());
  }
}

void LogWriter::warn(const std::string& cause, const std::string& remedy) {
  std::unique_lock lock(process_locks().state);
  if (warning_) return;
  warning_ = {.id = "window-log-incomplete",
              .text = fmt::format("The window log is incomplete: {}.", cause),
              .remedy = remedy};
  const std::string line = fmt::format("gputally: {} {}\n", warning_->text, remedy);
  lock.unlock();
  std::ignore = ::write(STDERR_FILENO, line.data(), line.size());
}

std::optional<Warning> LogWriter::warning() const {
  const std::scoped_lock lock(process_locks().state);
  return warning_;
}

}  // namespace gputally::meter
