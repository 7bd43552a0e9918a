#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "formats/io/open_bytes.hpp"

namespace gputally {

/// A file that holds its text as `open_text` gives it, so that any range can be read alone.
/// Offsets count from after a byte-order mark.
class PlainText {
 public:
  /// Nothing if the file is compressed, or in another encoding.
  static std::optional<PlainText> of(const std::string& path, std::uint64_t file_bytes);

  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  [[nodiscard]] Input open(std::uint64_t begin, std::uint64_t end, OnRead on_read = {}) const;
  /// That share of the way from `begin` to the end.
  [[nodiscard]] std::uint64_t offset_at(double share, std::uint64_t begin) const;
  /// Where the line after the one that holds `offset` begins, or else the end.
  [[nodiscard]] std::uint64_t line_after(std::uint64_t offset) const;

 private:
  std::string path_;
  std::uint64_t mark_bytes_ = 0;
  std::uint64_t bytes_ = 0;
};

}  // namespace gputally
