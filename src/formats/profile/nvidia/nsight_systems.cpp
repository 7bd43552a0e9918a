#include <string>

#include "base/text.hpp"
#include "formats/profile/format.hpp"
#include "formats/profile/nvidia/complaints.hpp"
#include "formats/profile/nvidia/nsys_export.hpp"

namespace gputally::profile {
namespace {

bool left_cuda_untraced(const ProfileDatabase& database) {
  bool lists_traces = false;
  for (TableRows rows = database.select("META_DATA_CAPTURE", {"name", "value"}); rows.next();) {
    if (rows.bytes(0) != "CAPTURE_EVENT_TYPE") continue;
    if (starts_ignoring_case(rows.bytes(1), "cuda")) return false;
    lists_traces = true;
  }
  return lists_traces;
}

void judge_nsys_capture(const ProfileDatabase& database, Timeline& timeline) {
  if (timeline.work.empty() && timeline.calls.empty() && left_cuda_untraced(database)) {
    timeline.failure = Notice{.id = "cuda-not-traced",
                              .level = Notice::Level::kWarning,
                              .text = "nsys was not asked to trace CUDA.",
                              .remedy = "Record again with --trace=cuda,nvtx."};
    return;
  }
  Complaints complaints;
  for (TableRows rows = database.select("DIAGNOSTIC_EVENT", {"severity", "text"}); rows.next();) {
    const bool is_warning_or_error = rows.whole(0) == 2 || rows.whole(0) == 3;
    if (is_warning_or_error) complaints.hear(rows.bytes(1));
  }
  complaints.report(timeline, !timeline.work.empty());
}

void read_nsys_database(const std::string& path, Timeline& timeline) {
  // Some events come a little before the capture's start.
  constexpr Nanoseconds kEarliestNs = -(Nanoseconds{1} << 50);
  const ProfileDatabase database(path);
  NsysReading reading{.database = database,
                      .timeline = timeline,
                      .strings = {database.select("StringIds", {"id", "value"}), timeline.names},
                      .numbering = Numbering(timeline),
                      .times = RecordTimes(kEarliestNs)};
  timeline.platform = Platform::kCuda;
  read_nsys_events(reading);
  read_nsys_ranges(reading);
  read_nsys_target(reading);
  reading.times.report(timeline);
  judge_nsys_capture(database, timeline);
}

bool recognises_nsight_systems(ProfileInput& input) {
  return input.is_nsys_report() ||
         (input.is_sqlite() && is_nsys_export(ProfileDatabase(input.plain_path())));
}

void read_nsight_systems(ProfileInput& input, Timeline& timeline) {
  const auto read = [&](const std::string& path) { read_nsys_database(path, timeline); };
  if (input.is_sqlite()) {
    read(input.plain_path());
  } else if (input.options().with_nsys_export) {
    input.options().with_nsys_export(input.plain_path(), read);
  } else {
    throw InputError("only nsys can read this report",
                     "Run `nsys export --type sqlite` on it, and give the result.");
  }
}

}  // namespace

const ProfileFormat kNsightSystems{
    .name = "nsight-systems", .recognises = recognises_nsight_systems, .read = read_nsight_systems};

}  // namespace gputally::profile
