#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace gputally {

/// A private file of lines, added to in batches. What a full disk refuses is kept, up to a limit,
/// and tried again with the next batch.
class AppendedFile {
 public:
  explicit AppendedFile(std::string path) : path_(std::move(path)) {}

  /// Creates the file and its folder if need be. Never throws for a fault of the disk.
  void append(std::string_view lines);

  /// Why some lines are not in the file; empty if all are.
  [[nodiscard]] const std::string& fault() const { return loss_.empty() ? fault_ : loss_; }

 private:
  /// Returns `errno`, or 0.
  int write_backlog();

  std::string path_;
  std::string backlog_;
  bool has_begun_ = false;
  std::string fault_;
  /// The fault for which lines were given up.
  std::string loss_;
};

}  // namespace gputally
