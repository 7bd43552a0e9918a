#pragma once

#include <filesystem>
#include <string_view>

namespace gputally {

/// A private folder, for files that another program or SQLite opens by name. It goes, with all that
/// it holds, when this object does or a signal ends the program.
class TemporaryFolder {
 public:
  /// Under `TMPDIR`.
  TemporaryFolder();
  /// For a file that is to be renamed into `parent`. Its name begins with `prefix`.
  TemporaryFolder(const std::filesystem::path& parent, std::string_view prefix);
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace gputally
