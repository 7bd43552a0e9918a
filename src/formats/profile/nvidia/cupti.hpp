#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "formats/profile/profile_database.hpp"
#include "model/profile/timeline.hpp"

/// What the databases of Nsight Systems and nvprof share, since both hold CUPTI's records.
namespace gputally::profile {

bool is_nsys_export(const ProfileDatabase& database);
bool is_nvprof_database(const ProfileDatabase& database);

/// A table of texts that other tables refer to by number.
class StringTable {
 public:
  StringTable(TableRows ids_and_texts, Symbols& names);

  /// Empty if there is none.
  [[nodiscard]] std::string_view text(std::optional<std::int64_t> id) const;
  /// Adds the text to the timeline's names when it is first asked for.
  Symbol symbol(std::optional<std::int64_t> id);

 private:
  struct Entry {
    std::uint32_t text = 0;
    Symbol symbol = kNoSymbol;
  };

  Symbols& names_;
  TextList texts_;
  std::unordered_map<std::int64_t, Entry> entries_;
};

/// Takes records' times, and counts those that have none that can be believed.
class RecordTimes {
 public:
  /// nvprof gives a record that it could not time a start of 0.
  explicit RecordTimes(Nanoseconds earliest_ns) : earliest_ns_(earliest_ns) {}

  template <typename Record>
  bool take(std::optional<Nanoseconds> start_ns, std::optional<Nanoseconds> end_ns,
            Record& record) {
    if (!accept(start_ns, end_ns)) return false;
    record.start_ns = *start_ns;
    record.end_ns = *end_ns;
    return true;
  }
  /// From the first two columns.
  template <typename Record>
  bool take(const TableRows& row, Record& record) {
    return take(row.whole(0), row.whole(1), record);
  }

  /// Warns if any record was left out.
  void report(Timeline& timeline) const;

 private:
  bool accept(std::optional<Nanoseconds> start_ns, std::optional<Nanoseconds> end_ns);

  Nanoseconds earliest_ns_;
  std::int64_t refused_ = 0;
};

/// From the start, end, device, stream and correlation, which are the first five columns.
std::optional<GpuWork> work_in(const TableRows& row, WorkKind kind, RecordTimes& times);

/// From the grid, the block, the registers, and static and dynamic shared memory: nine columns.
LaunchShape shape_in(const TableRows& row, int first_column);

/// CUPTI's kinds of copy, which Nsight Systems extends by three for unified memory.
struct CopyKind {
  std::string_view short_name;
  std::string_view long_name;
  CopyDirection direction = CopyDirection::kUnknown;
};
const CopyKind& copy_kind(std::optional<std::int64_t> number);

/// `CUpti_ActivityMemoryKind`.
MemoryKind cupti_memory_kind(std::optional<std::int64_t> number);

}  // namespace gputally::profile
