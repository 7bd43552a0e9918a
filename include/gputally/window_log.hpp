#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gputally/meter.hpp>

namespace gputally {

namespace meter {
class LogWriter;
}  // namespace meter

enum class WindowLogFormat : std::uint8_t {
  kGputally,  ///< Every device, with uncertainty. It adds to a log of the same devices.
  kZeus,      ///< Zeus's columns, which hold the GPUs' energy only. It replaces the file.
};

/// Writes a CSV row for each window that ends, from a thread of its own, so no edge waits for a
/// counter or a disk. Safe across threads and `fork`. docs/window-log.md has the columns.
class WindowLog {
 public:
  /// Adds itself to `options.on_window_end`: make the meter from `options` afterwards. A file that
  /// cannot be written, now or later, is a warning on stderr and never an error.
  WindowLog(const std::string& path, MeterOptions& options,
            WindowLogFormat format = WindowLogFormat::kGputally);
  WindowLog(const WindowLog&) = delete;
  WindowLog& operator=(const WindowLog&) = delete;
  /// Flushes, as `exit` does too.
  ~WindowLog();

  /// Waits until the windows that have ended are in the file, or the disk has stalled for 5 s.
  void flush() const;
  /// Why windows are missing from the file, if any are.
  [[nodiscard]] std::optional<Warning> warning() const;

 private:
  std::shared_ptr<meter::Sampler> sampler_;
  std::shared_ptr<meter::LogWriter> writer_;
};

/// The windows of a log in either format, to be read whole or handed out as they once ended.
class WindowReplay {
 public:
  /// Throws `Error`, with the line, for a file that is no window log or has a damaged row.
  explicit WindowReplay(const std::string& path);

  /// A log tells only each one's kind and number, and whether it was simulated.
  [[nodiscard]] const std::vector<DeviceInfo>& devices() const { return devices_; }
  [[nodiscard]] const std::vector<Measurement>& windows() const { return windows_; }
  [[nodiscard]] const std::vector<Warning>& warnings() const { return warnings_; }

  /// Throws `Error` if none is left, or if `name` is given and is not the next one's.
  const Measurement& next(std::optional<std::string_view> name = std::nullopt);
  [[nodiscard]] std::size_t remaining() const { return windows_.size() - replayed_; }

 private:
  std::vector<DeviceInfo> devices_;
  std::vector<Measurement> windows_;
  std::vector<Warning> warnings_;
  std::size_t replayed_ = 0;
};

}  // namespace gputally
