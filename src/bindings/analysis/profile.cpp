#include <filesystem>
#include <functional>
#include <memory>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "app/profile/load_profiles.hpp"
#include "app/profile/report_command.hpp"
#include "bindings/analysis/analysis.hpp"
#include "bindings/analysis/arrow_table.hpp"

// python/gputally/_profile.py gives this its public form.
namespace gputally::profile {
namespace {

using bindings::ArrowTable;
using rows::Cell;
using rows::text_cell;

Cell whole_if(bool is_known, std::integral auto number) {
  return is_known ? Cell(static_cast<std::int64_t>(number)) : Cell();
}
Cell whole_of(std::integral auto number) { return whole_if(true, number); }
template <typename Whole>
Cell whole_of(std::optional<Whole> number) {
  return whole_if(number.has_value(), number.value_or(0));
}

Cell time_of(const Timeline& timeline, Nanoseconds time_ns) {
  if (!timeline.origin_unix_ns) return {};
  const Nanoseconds microseconds = (*timeline.origin_unix_ns + time_ns) / 1000;
  return static_cast<double>(microseconds) / 1e6;
}

/// The names are in the order of the enumeration.
Cell word_of(auto kind, std::initializer_list<std::string_view> names) {
  return text_cell(std::data(names)[static_cast<std::size_t>(kind)]);
}

/// One kind of record, from all the captures.
template <typename Record>
class RecordTable {
 public:
  using CellOf = std::function<Cell(const Timeline&, const Record&)>;

  RecordTable(const Profiles& profiles, const auto& records_of) {
    for (const Timeline& timeline : profiles.timelines) {
      for (const Record& record : std::invoke(records_of, timeline))
        records_.emplace_back(&timeline, &record);
    }
    table = ArrowTable(records_.size());
    names("capture", [](auto& in, auto&) { return text_cell(in.path); });
    whole("rank", [](auto& in, auto&) { return whole_of(in.rank); });
  }

  void add(const char* name, rows::Type type, const CellOf& cell_of) {
    table.add(name, type, by_row(cell_of));
  }
  void whole(const char* name, const CellOf& cell_of) { add(name, rows::Type::kWhole, cell_of); }
  void names(const char* name, const CellOf& cell_of) { table.add_names(name, by_row(cell_of)); }

  ArrowTable table{0};

 private:
  [[nodiscard]] ArrowTable::CellAt by_row(const CellOf& cell_of) const {
    return [&](std::size_t row) { return cell_of(*records_[row].first, *records_[row].second); };
  }

  std::vector<std::pair<const Timeline*, const Record*>> records_;
};

template <typename Span>
void add_name_and_times(RecordTable<Span>& spans) {
  spans.names("name", [](auto& in, auto& span) { return text_cell(in.names[span.name]); });
  spans.add("start_time", rows::Type::kTime,
            [](auto& in, auto& span) { return time_of(in, span.start_ns); });
  spans.whole("start_ns", [](auto&, auto& span) { return span.start_ns; });
  spans.whole("end_ns", [](auto&, auto& span) { return span.end_ns; });
  spans.whole("duration_ns", [](auto&, auto& span) { return span.duration_ns(); });
}

Cell correlation_of(const Timeline& /*in*/, const auto& record) {
  return whole_if(record.correlation != kNoCorrelation, record.correlation);
}

template <typename Span>
RecordTable<Span> host_spans(const Profiles& profiles, BigVector<Span> Timeline::* list) {
  RecordTable<Span> spans(profiles, list);
  add_name_and_times(spans);
  spans.whole("process", [](auto& in, auto& span) {
    const std::uint32_t process = in.threads[span.thread].process;
    return whole_if(process != 0, process);
  });
  spans.whole("thread", [](auto& in, auto& span) { return in.threads[span.thread].id; });
  return spans;
}

Cell memory_word(MemoryKind kind) {
  return word_of(kind, {"", "pageable", "pinned", "device", "managed"});
}

void add_launch_shapes(RecordTable<GpuWork>& works) {
  const auto add = [&](const std::string& name, const auto& number_of) {
    works.whole(name.c_str(), [&](const Timeline& in, const GpuWork& work) {
      const std::uint32_t number = work.shape == kNoIndex ? 0 : number_of(in.shapes[work.shape]);
      return whole_if(number != 0, number);
    });
  };
  for (std::size_t axis = 0; axis < 3; ++axis)
    add(std::string("grid_") + "xyz"[axis], [&](auto& shape) { return shape.grid.at(axis); });
  for (std::size_t axis = 0; axis < 3; ++axis)
    add(std::string("block_") + "xyz"[axis], [&](auto& shape) { return shape.block.at(axis); });
  add("registers_per_thread", [](auto& shape) { return shape.registers_per_thread; });
}

ArrowTable work_table(const Profiles& profiles) {
  RecordTable<GpuWork> works(profiles, &Timeline::work);
  works.whole("device", [](auto&, auto& work) { return whole_of(work.device); });
  works.whole("stream",
              [](auto&, auto& work) { return whole_if(work.stream != kNoStream, work.stream); });
  works.names("kind", [](auto&, auto& work) {
    return word_of(work.kind, {"kernel", "copy", "memset", "graph"});
  });
  add_name_and_times(works);
  works.whole("process",
              [](auto&, auto& work) { return whole_if(work.process != 0, work.process); });
  works.whole("correlation", correlation_of<GpuWork>);
  works.whole("bytes",
              [](auto&, auto& work) { return whole_if(work.bytes != kUnknownBytes, work.bytes); });
  works.names("direction", [](auto&, auto& work) {
    return word_of(work.direction, {"", "host-to-device", "device-to-host", "device-to-device",
                                    "peer-to-peer", "host-to-host"});
  });
  works.names("source", [](auto&, auto& work) { return memory_word(work.source); });
  works.names("destination", [](auto&, auto& work) { return memory_word(work.destination); });
  add_launch_shapes(works);
  return works.table;
}

ArrowTable calls_table(const Profiles& profiles) {
  auto calls = host_spans(profiles, &Timeline::calls);
  calls.whole("correlation", correlation_of<ApiCall>);
  return calls.table;
}

ArrowTable ranges_table(const Profiles& profiles) {
  auto ranges = host_spans(profiles, &Timeline::ranges);
  ranges.names("domain", [](auto& in, auto& range) { return text_cell(in.names[range.domain]); });
  ranges.names("kind", [](auto&, auto& range) {
    return word_of(range.kind, {"push-pop", "start-end", "mark"});
  });
  ranges.add("has_ended", rows::Type::kFlag,
             [](auto&, auto& range) { return whole_of(range.has_ended); });
  return ranges.table;
}

template <BigVector<HostSpan> Timeline::* kList>
ArrowTable plain_spans_table(const Profiles& profiles) {
  return host_spans(profiles, kList).table;
}

ArrowTable devices_table(const Profiles& profiles) {
  RecordTable<Device> gpus(profiles, &Timeline::devices);
  gpus.names("host", [](auto& in, auto&) { return text_cell(in.host); });
  gpus.whole("device", [](auto&, auto& gpu) { return whole_of(gpu.id); });
  gpus.names("name", [](auto&, auto& gpu) { return text_cell(gpu.name); });
  gpus.names("uuid", [](auto&, auto& gpu) { return text_cell(gpu.uuid); });
  gpus.whole("multiprocessors", [](auto&, auto& gpu) { return whole_of(gpu.multiprocessors); });
  gpus.whole("memory_bytes", [](auto&, auto& gpu) { return whole_of(gpu.memory_bytes); });
  return gpus.table;
}

using MakeTable = ArrowTable (*)(const Profiles&);

const std::map<std::string, MakeTable>& table_makers() {
  static const std::map<std::string, MakeTable> makers{
      {"work", work_table},
      {"calls", calls_table},
      {"ranges", ranges_table},
      {"operators", plain_spans_table<&Timeline::operators>},
      {"python_frames", plain_spans_table<&Timeline::python_frames>},
      {"os_calls", plain_spans_table<&Timeline::os_calls>},
      {"devices", devices_table}};
  return makers;
}

}  // namespace
}  // namespace gputally::profile

namespace gputally::bindings {
namespace {

/// nanobind copies whatever claims that it can be copied, as even a vector of timelines does.
struct HeldProfiles {
  std::unique_ptr<const profile::Profiles> profiles;
};

}  // namespace

void bind_profile(nb::module_& module) {
  using namespace nb::literals;
  using Files = std::vector<std::filesystem::path>;
  using Patterns = std::vector<std::string>;
  nb::class_<HeldProfiles>(module, "Profiles")
      .def("tables",
           [](const HeldProfiles& held) {
             return without_gil([&] {
               std::map<std::string, ArrowTable> tables;
               for (const auto& [name, make] : profile::table_makers())
                 tables.emplace(name, make(*held.profiles));
               return tables;
             });
           })
      .def(
          "report",
          [](const HeldProfiles& held, const Files& recordings, const std::string& step,
             const Patterns& loaders, const Patterns& collectives, bool for_page) {
            const profile::ProfileRequest request{
                .recordings = {recordings.begin(), recordings.end()},
                .options = {.collectives = collectives, .loaders = loaders, .step = step},
                .output = {.html_path = for_page ? "-" : ""}};
            return interruptibly([&] { return profile_document(*held.profiles, request); });
          },
          "recordings"_a, "step"_a, "loaders"_a, "collectives"_a, "for_page"_a);
  module.def(
      "read_profiles",
      [](const Files& paths) {
        return interruptibly([&] {
          return HeldProfiles{.profiles = std::make_unique<profile::Profiles>(
                                  profile::load_profiles({paths.begin(), paths.end()}))};
        });
      },
      "paths"_a);
}

}  // namespace gputally::bindings
