#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <gputally/window_log.hpp>

/// The text of a window log.
namespace gputally::meter {

inline constexpr int kWindowLogSchema = 1;

class LogRows {
 public:
  LogRows(std::vector<DeviceInfo> devices, WindowLogFormat format)
      : devices_(std::move(devices)), format_(format) {}

  [[nodiscard]] std::string header() const;
  void append_row(const Measurement& window, std::string& text) const;

 private:
  void append_zeus_row(const Measurement& window, std::string& text) const;

  std::vector<DeviceInfo> devices_;
  WindowLogFormat format_;
};

/// Writes as `%XX` each byte that a reader would trim, recode, or take for a new line or a formula.
std::string escaped_name(std::string_view name);
/// Text that `escaped_name` could not have written is left as it is, since Zeus escapes nothing.
std::string unescaped_name(std::string_view cell);

}  // namespace gputally::meter
