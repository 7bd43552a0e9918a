#include "formats/profile/nvidia/cupti.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/profile/recorded_numbers.hpp"

namespace gputally::profile {

bool is_nsys_export(const ProfileDatabase& database) {
  return std::ranges::any_of(
             std::array{"StringIds", "NVTX_EVENTS", "META_DATA_EXPORT", "EXPORT_META_DATA"},
             [&](const char* table) { return database.has_table(table); }) ||
         database.has_column("CUPTI_ACTIVITY_KIND_KERNEL", "demangledName");
}

bool is_nvprof_database(const ProfileDatabase& database) {
  return database.has_column("StringTable", "_id_") ||
         database.has_table("CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL");
}

StringTable::StringTable(TableRows ids_and_texts, Symbols& names) : names_(names) {
  while (ids_and_texts.next()) {
    if (const auto id = ids_and_texts.whole(0))
      entries_[*id].text = texts_.add(ids_and_texts.bytes(1));
  }
}

std::string_view StringTable::text(std::optional<std::int64_t> id) const {
  const auto entry = id ? entries_.find(*id) : entries_.end();
  return entry == entries_.end() ? "" : texts_[entry->second.text];
}

Symbol StringTable::symbol(std::optional<std::int64_t> id) {
  const auto found = id ? entries_.find(*id) : entries_.end();
  if (found == entries_.end()) return kNoSymbol;
  Entry& entry = found->second;
  if (entry.symbol == kNoSymbol) entry.symbol = names_.intern(to_clean_utf8(texts_[entry.text]));
  return entry.symbol;
}

bool RecordTimes::accept(std::optional<Nanoseconds> start_ns, std::optional<Nanoseconds> end_ns) {
  constexpr Nanoseconds kLatestNs = Nanoseconds{1} << 62;
  constexpr Nanoseconds kLongestNs = Nanoseconds{90} * 86'400 * 1'000'000'000;
  const bool is_sound = start_ns && end_ns && earliest_ns_ <= *start_ns && *start_ns <= *end_ns &&
                        *end_ns < kLatestNs && *end_ns - *start_ns < kLongestNs;
  refused_ += is_sound ? 0 : 1;
  return is_sound;
}

void RecordTimes::report(Timeline& timeline) const {
  if (refused_ == 0) return;
  timeline.notices.push_back(
      {.id = "untimed-records",
       .level = Notice::Level::kWarning,
       .text = fmt::format("{} had no valid times and had to be left out, so the GPU may have been "
                           "busier than it seems.",
                           counted(refused_, "record")),
       .remedy = "Record a shorter stretch, and let the program end by itself."});
}

std::optional<GpuWork> work_in(const TableRows& row, WorkKind kind, RecordTimes& times) {
  GpuWork work{.correlation = as_correlation(row.whole(4)),
               .device = small_id(row.whole(2)),
               .stream = small_id(row.whole(3)),
               .kind = kind};
  if (!times.take(row, work)) return std::nullopt;
  return work;
}

LaunchShape shape_in(const TableRows& row, int first_column) {
  const auto at = [&](int offset) { return small_id(row.whole(first_column + offset)); };
  return {.grid = {at(0), at(1), at(2)},
          .block = {at(3), at(4), at(5)},
          .registers_per_thread = at(6),
          .shared_bytes = at(7) + at(8)};
}

const CopyKind& copy_kind(std::optional<std::int64_t> number) {
  using enum CopyDirection;
  static constexpr auto kKinds = std::to_array<CopyKind>({
      // NOLINTBEGIN(modernize-use-designated-initializers): a table
      {"Unknown", "Unknown", kUnknown},
      {"HtoD", "Host-to-Device", kHostToDevice},
      {"DtoH", "Device-to-Host", kDeviceToHost},
      {"HtoA", "Host-to-Array", kHostToDevice},
      {"AtoH", "Array-to-Host", kDeviceToHost},
      {"AtoA", "Array-to-Array", kDeviceToDevice},
      {"AtoD", "Array-to-Device", kDeviceToDevice},
      {"DtoA", "Device-to-Array", kDeviceToDevice},
      {"DtoD", "Device-to-Device", kDeviceToDevice},
      {"HtoH", "Host-to-Host", kHostToHost},
      {"PtoP", "Peer-to-Peer", kPeerToPeer},
      {"Unified HtoD", "Unified Host-to-Device", kHostToDevice},
      {"Unified DtoH", "Unified Device-to-Host", kDeviceToHost},
      {"Unified DtoD", "Unified Device-to-Device", kPeerToPeer},
      // NOLINTEND(modernize-use-designated-initializers)
  });
  return number > 0 && number < std::ssize(kKinds) ? kKinds[*number] : kKinds[0];
}

MemoryKind cupti_memory_kind(std::optional<std::int64_t> number) {
  using enum MemoryKind;
  constexpr std::array kKinds{kUnknown, kPageable, kPinned, kDevice,
                              kDevice,  kManaged,  kDevice, kManaged};
  return number > 0 && number < std::ssize(kKinds) ? kKinds[*number] : kUnknown;
}

}  // namespace gputally::profile
