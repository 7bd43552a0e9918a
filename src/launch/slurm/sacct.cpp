#include "launch/slurm/sacct.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <set>
#include <span>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"

namespace gputally::launch::slurm {
namespace {

constexpr char kUnitSeparator = '\x1f';
constexpr double kShortestSliceS = kMinute;
constexpr std::size_t kIdsInCall = 500;
/// Slurm takes a submit line of up to 1 MiB.
constexpr std::size_t kMostRecordBytes = std::size_t{16} << 20U;
constexpr std::size_t kKeptLineBytes = 4096;
constexpr std::size_t kWriteBytes = std::size_t{1} << 20U;

/// Every version has these, which come first, in the order of `Cell`.
constexpr std::string_view kKeyFields = "JobID,JobIDRaw,Cluster,Submit,State,Start,End";
enum Cell : std::uint8_t { kId, kRawId, kCluster, kSubmit, kState, kStart, kEnd };
/// GRES went in 20.11, and before it may be all that tells of GPUs. The use of TRES came in 18.08,
/// and the submit line in 21.08.
constexpr std::string_view kOtherFields =
    "User,Account,Partition,QOS,Eligible,Elapsed,Timelimit,NodeList,NNodes,NTasks,"
    "ReqTRES,AllocTRES,ReqGRES,AllocGRES,ExitCode,TotalCPU,MaxRSS,ConsumedEnergyRaw,TRESUsageInTot,"
    "AdminComment,SubmitLine,JobName";

/// Vendors patch fields in and out, so its own list is surer than its version.
std::vector<std::string> fields_to_ask() {
  std::string listed = ' ' + lower(ask({"sacct", "--helpformat"})) + ' ';
  std::ranges::replace_if(listed, is_blank, ' ');
  std::vector<std::string> fields;
  for (const std::string_view field : split(kKeyFields, ',')) fields.emplace_back(field);
  for (const std::string_view field : split(kOtherFields, ',')) {
    if (contains(listed, ' ' + lower(field) + ' ')) fields.emplace_back(field);
  }
  if (std::ranges::count(fields, "AllocTRES") > 0) return fields;
  throw CommandError("this sacct has no field AllocTRES", "It takes Slurm 17.11 or later.");
}

std::vector<std::string> selection_of(const JobQuery& query) {
  std::vector<std::string> words;
  const auto add = [&](const char* flag, const std::vector<std::string>& values) {
    if (!values.empty()) words.push_back(fmt::format("--{}={}", flag, fmt::join(values, ",")));
  };
  add("user", query.users);
  add("accounts", query.accounts);
  add("nodelist", query.nodes);
  add("clusters", query.clusters);
  const auto is_plain = [](const std::string& name) {
    return name.find_first_of(",'\"`\\") == std::string::npos;
  };
  if (std::ranges::all_of(query.names, is_plain)) add("name", query.names);
  if (query.users.empty()) words.emplace_back("--allusers");
  if (query.clusters.empty()) words.emplace_back("--local");
  return words;
}

/// Makes the calls, and copies each attempt once, with all its steps. Asked about a time, sacct
/// shows and adds up only the steps of that time, so a run that reaches out of its slice is sought
/// by id.
class Copier {
 public:
  Copier(const JobQuery& query, TemporaryFile& file)
      : file_(file), fields_(fields_to_ask()), words_(selection_of(query)) {
    words_.insert(words_.begin(), {"sacct", "--duplicates", "--noconvert", "--noheader",
                                   "--parsable", "--delimiter=" + delimiter_,
                                   fmt::format("--format={}", fmt::join(fields_, ","))});
    lines_ = fmt::format("{}\n", fmt::join(fields_, std::string(1, kUnitSeparator)));
    unseen_.insert(query.refreshed.begin(), query.refreshed.end());
  }

  void copy_ids(std::span<const std::string> ids) {
    for (std::size_t i = 0; i < ids.size(); i += kIdsInCall) {
      const auto some = ids.subspan(i, std::min(kIdsInCall, ids.size() - i));
      call({fmt::format("--jobs={}", fmt::join(some, ","))});
    }
  }

  void copy_window(Period window, double slice_s) {
    // sacct leaves out what became eligible in the last second itself.
    const double last_s = std::floor(window.end_s) + 1;
    for (double begin_s = std::max(std::floor(window.begin_s), kDay); begin_s < last_s;) {
      const double end_s = std::min(begin_s + std::floor(slice_s), last_s);
      try {
        slice_ = Period{.begin_s = begin_s, .end_s = end_s};
        call({"--starttime=" + time_argument(begin_s), "--endtime=" + time_argument(end_s)});
      } catch (const CommandError& error) {
        // Both refusals come before any record.
        const bool is_too_much =
            contains(error.what(), "Too wide") || contains(error.what(), "exceeds size limit");
        slice_s = (end_s - begin_s) / 2;
        if (!is_too_much || slice_s < kShortestSliceS) throw;
        continue;
      }
      copy_sought();
      begin_s = end_s;
      // An attempt is in every slice from its first to its last, so older keys can go.
      earlier_ = std::exchange(seen_, {});
    }
  }

  void copy_unseen() {
    for (const AttemptKey& key : unseen_) sought_[key];
    copy_sought();
  }

  std::int64_t finish() {
    file_.append(std::as_bytes(std::span(lines_)));
    lines_.clear();
    return attempts_;
  }

 private:
  void copy_sought() {
    std::set<std::string> ids;
    for (const auto& [key, line] : sought_) ids.insert(std::to_string(key.raw_id));
    slice_.reset();
    takes_only_sought_ = true;
    copy_ids(std::vector(ids.begin(), ids.end()));
    takes_only_sought_ = false;
    for (const auto& [key, line] : std::exchange(sought_, {})) {
      lines_ += line;
      attempts_ += line.empty() ? 0 : 1;
    }
  }

  void call(const std::vector<std::string>& more) {
    std::vector<std::string> words = words_;
    words.insert(words.end(), more.begin(), more.end());
    std::string unread;
    stream(words, [&](std::string_view piece) {
      unread += piece;
      std::string_view rest = unread;
      while (take_record(rest)) copy_record();
      unread.erase(0, unread.size() - rest.size());
      if (unread.size() > kMostRecordBytes) refuse(unread);
    });
    if (!trim(unread).empty()) refuse(unread);
  }

  [[noreturn]] static void refuse(std::string_view text) {
    throw CommandError(
        fmt::format("sacct printed '{}', which is not what it was asked for", excerpt(trim(text))),
        "If `sacct` is a wrapper here, put Slurm's own first on the PATH.");
  }

  /// Moves one into `cells_`, if all of it has come.
  bool take_record(std::string_view& text) {
    std::string_view rest = text;
    cells_.clear();
    while (cells_.size() < fields_.size()) {
      const std::size_t end = rest.find(delimiter_);
      if (end == std::string_view::npos) return false;
      cells_.push_back(rest.substr(0, end));
      rest.remove_prefix(end + delimiter_.size());
    }
    cells_[kId].remove_prefix(cells_[kId].rfind('\n') + 1);
    text = rest;
    return true;
  }

  bool is_new_attempt() {
    const auto raw_id = parse_digits(cells_[kRawId]);
    const auto submit_s = parse_digits(cells_[kSubmit]);
    if (!raw_id || (!submit_s && contains(cells_[kSubmit], ":")))
      refuse(cells_[raw_id ? kSubmit : kRawId]);
    // In a federation, the clusters that did not get a job keep such a record of it.
    if (cells_[kState] == "REVOKED") return false;
    const AttemptKey key{.cluster = std::string(cells_[kCluster]),
                         .raw_id = static_cast<std::uint32_t>(*raw_id),
                         .submit_s = submit_s.value_or(0)};
    if (takes_only_sought_) return sought_.erase(key) > 0;
    unseen_.erase(key);
    if (!seen_.insert(key).second || earlier_.contains(key)) return false;
    if (!reaches_out_of_slice()) return true;
    write_record(sought_[key]);
    return false;
  }

  [[nodiscard]] bool reaches_out_of_slice() const {
    const auto start_s = parse_digits(cells_[kStart]);
    const auto end_s = parse_digits(cells_[kEnd]);
    return slice_ && start_s &&
           (static_cast<double>(*start_s) <= slice_->begin_s || !end_s ||
            static_cast<double>(*end_s) >= slice_->end_s);
  }

  void write_record(std::string& lines) const {
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      const std::size_t kept = fields_[i] == "SubmitLine" ? kKeptLineBytes : kMostRecordBytes;
      for (const char c : cells_[i].substr(0, kept)) lines += is_blank(c) ? ' ' : c;
      lines += i + 1 < cells_.size() ? kUnitSeparator : '\n';
    }
  }

  void copy_record() {
    if (!contains(cells_[kRawId], ".")) {
      is_copying_ = is_new_attempt();
      attempts_ += is_copying_ ? 1 : 0;
    }
    if (is_copying_) write_record(lines_);
    if (lines_.size() >= kWriteBytes) finish();
  }

  TemporaryFile& file_;
  std::vector<std::string> fields_;
  std::vector<std::string> words_;
  /// sacct escapes nothing, so it is one that no job's name can have foreseen.
  std::string delimiter_ = fmt::format("|{:08x}|", std::random_device{}());
  std::vector<std::string_view> cells_;
  std::string lines_;
  std::set<AttemptKey> seen_;
  std::set<AttemptKey> earlier_;
  /// Those to be refreshed that no slice has shown.
  std::set<AttemptKey> unseen_;
  /// With what a slice showed of each, which stands if its id brings nothing.
  std::map<AttemptKey, std::string> sought_;
  std::optional<Period> slice_;
  std::int64_t attempts_ = 0;
  bool takes_only_sought_ = false;
  bool is_copying_ = false;
};

}  // namespace

SacctExport::SacctExport(const JobQuery& query) {
  Copier copier(query, *file_);
  copier.copy_ids(query.ids);
  if (query.ids.empty() && query.window) {
    const double slice_s = least(query.longest_query_s, query.slice_s).value_or(kDay);
    copier.copy_window(*query.window, std::max(slice_s, kShortestSliceS));
  }
  copier.copy_unseen();
  attempts_ = copier.finish();
}

}  // namespace gputally::launch::slurm
