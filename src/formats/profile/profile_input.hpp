#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/temporary_folder.hpp"
#include "formats/io/files.hpp"
#include "formats/io/input.hpp"
#include "formats/io/open_bytes.hpp"

namespace gputally::profile {

struct ProfileOptions {
  /// 0 for as many as there are cores.
  unsigned threads = 0;
  /// Exports a `.nsys-rep` to SQLite and calls `read` with the export's path, or throws. Readers
  /// start no programs themselves.
  std::function<void(const std::string& report,
                     const std::function<void(const std::string&)>& read)>
      with_nsys_export;
};

/// One file to be read, as a stream or by name, whatever its compression.
class ProfileInput {
 public:
  ProfileInput(InputFile file, ProfileOptions options, OnRead on_read = [](std::size_t) {});
  ProfileInput(const ProfileInput&) = delete;
  ProfileInput& operator=(const ProfileInput&) = delete;

  [[nodiscard]] const InputFile& file() const { return file_; }
  [[nodiscard]] const ProfileOptions& options() const { return options_; }

  static constexpr std::size_t kHeadBytes = std::size_t{256} << 10;
  /// The first bytes, by which a format is known.
  [[nodiscard]] std::string_view head() const { return head_; }
  [[nodiscard]] bool is_sqlite() const { return head_.starts_with(kSqliteMark); }
  /// The two formats that only the profilers themselves can read.
  [[nodiscard]] bool is_nsys_report() const { return head_.starts_with(kNsysReportMark); }
  [[nodiscard]] bool is_ncu_report() const { return head_.starts_with(kNcuReportMark); }

  /// The bytes from the start; text is UTF-8. It can be taken once, and not after `plain_path`.
  /// It must not outlive this object. A compressed file that is cut short just ends, and from then
  /// on `is_cut_short` says so.
  Input take_stream();
  [[nodiscard]] bool is_cut_short() const { return is_cut_short_; }

  /// A file on disk with the plain bytes, for databases: the file itself, or else a private copy.
  /// Can be called many times.
  const std::string& plain_path();
  /// A name in a private folder under `TMPDIR`, which is removed with this object.
  std::string scratch_path(std::string_view name);

 private:
  static constexpr std::string_view kSqliteMark = "SQLite format 3";
  static constexpr std::string_view kNsysReportMark = "NVIDIA Tegra Profiler Report";
  static constexpr std::string_view kNcuReportMark{"NVR\0", 4};

  InputFile file_;
  ProfileOptions options_;
  bool is_cut_short_ = false;
  bool is_plain_file_ = false;
  Input stream_;
  std::string head_;
  std::string plain_path_;
  std::optional<TemporaryFolder> scratch_folder_;
};

}  // namespace gputally::profile
