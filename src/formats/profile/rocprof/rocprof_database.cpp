// The `results.db` of rocprof's first version. `--stats` fills KERN; `--hip-trace` fills OPS, COPY
// and HIP, whose `Index` joins them; `--roctx-trace` fills rocTX.

#include <algorithm>

#include "base/text.hpp"
#include "formats/profile/format.hpp"
#include "formats/profile/profile_database.hpp"
#include "formats/profile/reading_notices.hpp"
#include "formats/profile/recorded_numbers.hpp"
#include "formats/profile/rocprof/dispatch.hpp"
#include "formats/profile/work_names.hpp"
#include "model/profile/numbering.hpp"

namespace gputally::profile {
namespace {

class ResultsDatabase {
 public:
  ResultsDatabase(const std::string& path, Timeline& timeline)
      : database_(path), timeline_(timeline), numbering_(timeline) {}

  void read() {
    // With `--sys-trace` both tables have the kernels, but only OPS tells their launches.
    add_operations("OPS", WorkKind::kKernel);
    if (timeline_.work.empty()) add_dispatches();
    add_operations("COPY", WorkKind::kCopy);
    add_calls();
    add_ranges();
    note_damage(timeline_, untimed_rows_, "");
    conclude_rocprof(timeline_);
  }

 private:
  /// Every selection begins with these.
  enum Column : std::uint8_t { kBegin, kEnd, kName, kProcess, kOthers };

  void for_each_timed(std::string_view table, ProfileDatabase::Columns columns, const auto& visit) {
    if (!database_.has_column(table, "BeginNs")) return;
    for (TableRows row = database_.select(table, columns); row.next();) {
      std::string_view name = row.bytes(kName);
      if (name.size() >= 2 && name.starts_with('"') && name.ends_with('"'))
        name = name.substr(1, name.size() - 2);
      if (row.whole(kBegin) && row.whole(kEnd) && !name.empty()) {
        visit(row, name);
      } else {
        ++untimed_rows_;
      }
    }
  }

  static std::uint32_t id_in(const TableRows& row, int column) {
    return small_id(row.whole(column));
  }

  void add_dispatches() {
    for_each_timed(
        database_.has_table("KERN") ? "KERN" : "A",
        {"BeginNs", "EndNs", "KernelName", "pid", "gpu-id", "queue-id", "grd", "wgr", "lds"},
        [&](const TableRows& row, std::string_view name) {
          const DispatchSize size{.threads = {id_in(row, kOthers + 2), 1, 1},
                                  .workgroup = {id_in(row, kOthers + 3), 1, 1},
                                  .shared_bytes = id_in(row, kOthers + 4)};
          timeline_.work.push_back({.start_ns = *row.whole(kBegin),
                                    .end_ns = *row.whole(kEnd),
                                    .name = intern_kernel_name(timeline_.names, name),
                                    .device = id_in(row, kOthers),
                                    .stream = id_in(row, kOthers + 1),
                                    .process = id_in(row, kProcess),
                                    .shape = numbering_.shape(shape_of(size))});
        });
  }

  void add_operations(std::string_view table, WorkKind kind) {
    if (database_.has_table(table) && !database_.has_column(table, "dev-id")) {
      timeline_.notices.push_back(
          {.id = "copies-without-device",
           .level = Notice::Level::kWarning,
           .text = "Left out the copies, since an HSA trace does not say which GPU made them.",
           .remedy = "Record with `--hip-trace`."});
      return;
    }
    // Older versions keep a row's number in `pid`, and the process in `proc-id` if anywhere.
    const bool has_process =
        database_.has_column(table, "proc-id") || database_.has_column(table, "__section");
    for_each_timed(
        table, {"BeginNs", "EndNs", "Name", "proc-id|pid", "dev-id", "stream-id|queue-id", "Index"},
        [&](const TableRows& row, std::string_view name) {
          if (name == "<barrier packet>" || name == "Marker") return;
          GpuWork work{.start_ns = *row.whole(kBegin),
                       .end_ns = *row.whole(kEnd),
                       .correlation = as_correlation(row.whole(kOthers + 2)),
                       .name = intern_kernel_name(timeline_.names, name),
                       .device = id_in(row, kOthers),
                       .stream = id_in(row, kOthers + 1),
                       .process = has_process ? id_in(row, kProcess) : 0,
                       .kind = kind};
          if (kind == WorkKind::kCopy) work.direction = copy_direction_in(name);
          if (kind == WorkKind::kCopy && contains(name, "Fill")) work.kind = WorkKind::kMemset;
          timeline_.work.push_back(work);
        });
  }

  void add_calls() {
    for_each_timed("HIP", {"BeginNs", "EndNs", "Name", "proc-id|pid", "tid", "Index"},
                   [&](const TableRows& row, std::string_view name) {
                     timeline_.calls.push_back(
                         {.start_ns = *row.whole(kBegin),
                          .end_ns = *row.whole(kEnd),
                          .correlation = as_correlation(row.whole(kOthers + 1)),
                          .name = intern_clean(timeline_.names, name),
                          .thread = numbering_.thread(id_in(row, kProcess), id_in(row, kOthers))});
                   });
  }

  void add_ranges() {
    for_each_timed("rocTX", {"BeginNs", "EndNs", "Name", "proc-id|pid", "tid"},
                   [&](const TableRows& row, std::string_view name) {
                     timeline_.ranges.push_back(
                         {.start_ns = *row.whole(kBegin),
                          .end_ns = *row.whole(kEnd),
                          .name = intern_clean(timeline_.names, name),
                          .thread = numbering_.thread(id_in(row, kProcess), id_in(row, kOthers))});
                   });
  }

  ProfileDatabase database_;
  Timeline& timeline_;
  Numbering numbering_;
  std::int64_t untimed_rows_ = 0;
};

bool is_rocprof_database(ProfileInput& input) {
  if (!input.is_sqlite()) return false;
  const ProfileDatabase database(input.plain_path());
  const auto is_rocpd = [](const auto& table) { return table.first.starts_with("rocpd_"); };
  if (std::ranges::any_of(database.tables(), is_rocpd)) {
    throw WrongKindOfInput("this is a rocpd database, which gputally does not read",
                           "Record with `rocprofv3 --output-format json`, or make a table of its "
                           "kernels: rocpd convert -i FILE --output-format csv");
  }
  return database.has_column("KERN", "KernelName") || database.has_column("A", "KernelName") ||
         database.has_column("OPS", "BeginNs") || database.has_column("HIP", "BeginNs");
}

}  // namespace

const ProfileFormat kRocprofDatabase{.name = "rocprof",
                                     .recognises = is_rocprof_database,
                                     .read = [](ProfileInput& input, Timeline& timeline) {
                                       ResultsDatabase(input.plain_path(), timeline).read();
                                     }};

}  // namespace gputally::profile
