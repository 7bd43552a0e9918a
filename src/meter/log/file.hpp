#pragma once

#include <string>
#include <string_view>

namespace gputally::meter {

/// A file of whole lines under one header, which several processes may add to.
class LogFile {
 public:
  LogFile(std::string path, std::string header, bool replaces)
      : path_(std::move(path)), header_(std::move(header)), replaces_(replaces) {}
  LogFile(const LogFile&) = delete;
  LogFile& operator=(const LogFile&) = delete;
  ~LogFile();

  /// Opens the file first if need be. Throws `Error` if not all of `lines` went in, and then takes
  /// back a part of a line.
  void append(std::string_view lines);

 private:
  void open();
  /// What must be written before rows can follow what the file holds.
  [[nodiscard]] std::string lead_in() const;
  void write(std::string_view lines) const;
  [[noreturn]] void fail(int error) const;

  std::string path_;
  std::string header_;
  bool replaces_;
  int descriptor_ = -1;
  bool has_header_ = false;
};

}  // namespace gputally::meter
