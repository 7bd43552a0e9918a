#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/maybe.hpp"
#include "base/temporary_file.hpp"
#include "base/time.hpp"
#include "launch/slurm/commands.hpp"

namespace gputally::launch::slurm {

/// slurmdbd's own key for an attempt.
struct AttemptKey {
  std::string cluster;
  std::uint32_t raw_id = 0;
  std::int64_t submit_s = 0;

  friend auto operator<=>(const AttemptKey&, const AttemptKey&) = default;
};

/// An empty list lets every job pass, except that no `clusters` means the local one.
struct JobQuery {
  /// As in `123`, `123_4` or `123+1`. They are sought at all times, whatever the window.
  std::vector<std::string> ids;
  std::vector<std::string> users;
  std::vector<std::string> accounts;
  /// Ignored if any has a comma or a quote, which sacct cannot take.
  std::vector<std::string> names;
  std::vector<std::string> nodes;
  std::vector<std::string> clusters;
  /// The jobs that were eligible or running at some time in it.
  std::optional<Period> window;
  /// The most that one call covers: a day, unless one user's jobs are sought.
  double slice_s = kDay;
  /// `Accounting::longest_query_s`.
  Maybe<> longest_query_s;
  /// Sought by id if the window does not bring them.
  std::vector<AttemptKey> refreshed;
};

/// What sacct said, with steps, and with each attempt once. It is a table that `read_jobs` takes:
/// a header, a line for each record, 0x1f between cells, and no control character in any cell.
class SacctExport {
 public:
  /// Throws `CommandError`.
  explicit SacctExport(const JobQuery& query);

  /// For `read_jobs`. It opens only in this process, while the export lives.
  [[nodiscard]] std::string path() const { return file_->path(); }
  [[nodiscard]] std::int64_t attempts() const { return attempts_; }

 private:
  std::unique_ptr<TemporaryFile> file_ = std::make_unique<TemporaryFile>();
  std::int64_t attempts_ = 0;
};

}  // namespace gputally::launch::slurm
