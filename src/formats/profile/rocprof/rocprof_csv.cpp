// The tables of kernels that rocprof's three versions write, and their summaries.

#include <algorithm>
#include <array>
#include <filesystem>

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/profile/format.hpp"
#include "formats/profile/json_scanner.hpp"
#include "formats/profile/reading_notices.hpp"
#include "formats/profile/recorded_numbers.hpp"
#include "formats/profile/rocprof/dispatch.hpp"
#include "formats/profile/work_names.hpp"
#include "formats/table/chunks.hpp"
#include "formats/table/header.hpp"
#include "model/profile/numbering.hpp"

namespace gputally::profile {
namespace {

/// The places of columns. Each is given by its `folded` names, of which the first found counts.
class RocprofColumns {
 public:
  using Place = std::optional<std::size_t>;

  explicit RocprofColumns(const std::vector<std::string>& header) {
    const auto find = [&](std::initializer_list<std::string_view> names) -> Place {
      for (const std::string_view wanted : names) {
        const auto found = std::ranges::find(header, wanted, folded);
        if (found != header.end()) return found - header.begin();
      }
      return std::nullopt;
    };
    kernel = find({"kernelname"});
    start = find({"beginns", "starttimestamp"});
    end = find({"endns", "endtimestamp"});
    gpu = find({"gpuid", "agentid"});
    stream = find({"streamid", "queueid"});
    process = find({"pid", "processid"});
    threads = {find({"gridsizex", "gridsize", "grd"}), find({"gridsizey"}), find({"gridsizez"})};
    workgroup = {find({"workgroupsizex", "workgroupsize", "wgr"}), find({"workgroupsizey"}),
                 find({"workgroupsizez"})};
    shared_bytes = find({"ldsblocksize", "groupsegmentsize", "ldsperworkgroup", "lds"});
    counter = find({"countername"});
    name = find({"name"});
    calls = find({"calls"});
    total = find({"totaldurationns"});
    min = find({"minns"});
    max = find({"maxns"});
  }

  [[nodiscard]] bool is_trace() const { return kernel && (gpu || (start && end)); }
  [[nodiscard]] bool is_summary() const { return name && calls && total; }

  Place kernel, start, end, gpu, stream, process, shared_bytes, counter;
  std::array<Place, 3> threads, workgroup;
  Place name, calls, total, min, max;
};

bool is_rocprof_column(std::string_view name) {
  constexpr std::array<std::string_view, 11> kTelling{
      "kernelname", "beginns", "endns", "starttimestamp", "endtimestamp",   "gpuid",
      "agentid",    "queueid", "name",  "calls",          "totaldurationns"};
  return std::ranges::find(kTelling, folded(name)) != kTelling.end();
}

std::optional<Header> rocprof_header(const ProfileInput& input) {
  if (input.is_sqlite()) return std::nullopt;
  std::optional<Header> header = find_header(input.head(), is_rocprof_column, "");
  if (!header) return std::nullopt;
  const RocprofColumns columns(header->names);
  return columns.is_trace() || columns.is_summary() ? header : std::nullopt;
}

std::optional<std::int64_t> whole_in(const Row& row, RocprofColumns::Place column) {
  if (!column) return std::nullopt;
  std::string_view cell = row[*column];
  // `Agent 2`, or `GPU 0`.
  if (cell.starts_with("Agent ") || cell.starts_with("GPU ")) take_until(cell, ' ');
  return std::ranges::all_of(cell, is_digit) ? parse_scaled(cell, 0) : std::nullopt;
}

bool add_dispatch_row(const Row& row, const RocprofColumns& columns, Numbering& numbering,
                      Timeline& timeline) {
  const auto start_ns = whole_in(row, columns.start);
  const auto end_ns = whole_in(row, columns.end);
  const auto gpu = columns.gpu ? whole_in(row, columns.gpu) : 0;
  if (!start_ns || !end_ns || !gpu || row[*columns.kernel].empty()) return false;

  DispatchSize size{.shared_bytes = whole_in(row, columns.shared_bytes).value_or(0)};
  for (std::size_t axis = 0; axis < size.threads.size(); ++axis) {
    // Older versions give only the product of the three sizes.
    const std::int64_t absent = axis > 0 && columns.threads[0] ? 1 : 0;
    size.threads[axis] = whole_in(row, columns.threads[axis]).value_or(absent);
    size.workgroup[axis] = whole_in(row, columns.workgroup[axis]).value_or(absent);
  }
  timeline.work.push_back({.start_ns = *start_ns,
                           .end_ns = *end_ns,
                           .name = intern_kernel_name(timeline.names, row[*columns.kernel]),
                           .device = static_cast<std::uint32_t>(*gpu),
                           .stream = small_id(whole_in(row, columns.stream)),
                           .process = small_id(whole_in(row, columns.process)),
                           .shape = numbering.shape(shape_of(size))});
  return true;
}

bool add_summary_row(const Row& row, const RocprofColumns& columns, Timeline& timeline) {
  const auto time_in = [&](RocprofColumns::Place column) {
    const auto time_ns = whole_in(row, column);
    return time_ns ? Maybe<>(static_cast<double>(*time_ns)) : std::nullopt;
  };
  const auto count = whole_in(row, columns.calls);
  if (!count || !time_in(columns.total)) return false;
  const Symbol name = intern_kernel_name(timeline.names, row[*columns.name]);
  timeline.counters.totals.push_back({.name = std::string(timeline.names[name]),
                                      .count = *count,
                                      .total_ns = time_in(columns.total),
                                      .min_ns = time_in(columns.min),
                                      .max_ns = time_in(columns.max)});
  return true;
}

void check_holds_kernel_times(const ProfileInput& input, const RocprofColumns& columns) {
  if (columns.counter) {
    throw WrongKindOfInput("this is rocprofv3's table of counters",
                           "Give the kernel_trace.csv or the JSON of `rocprofv3 --kernel-trace`.");
  }
  if (columns.is_trace() && (!columns.start || !columns.end))
    throw WrongKindOfInput("this table of rocprof's has no times", "Add `--timestamp on`.");
  // The summaries of kernels, calls, copies and ranges differ only in their files' names.
  const std::string name = std::filesystem::path(input.file().path).filename();
  if (!columns.is_trace() && contains(name, "_stats") && !contains(name, "kernel_stats")) {
    throw WrongKindOfInput("this summary of rocprof's is not that of kernels",
                           "Give the JSON, the database or the table of kernels.");
  }
}

void read_rocprof_csv(ProfileInput& input, Timeline& timeline) {
  TableShape shape{
      .header = *rocprof_header(input), .knows = is_rocprof_column, .joins_split_rows = false};
  const RocprofColumns columns(shape.header.names);
  check_holds_kernel_times(input, columns);
  shape.rules.resize(shape.width());
  shape.rules[columns.is_trace() ? *columns.kernel : *columns.name].is_free_text = true;

  Input stream = input.take_stream();
  stream.skip(stream.peek(shape.header.bytes_before).size());
  Numbering numbering(timeline);
  const auto add = [&](const Row& row) {
    return columns.is_trace() ? add_dispatch_row(row, columns, numbering, timeline)
                              : add_summary_row(row, columns, timeline);
  };
  std::int64_t rejected = 0;
  std::string first_rejected;
  bool ends_inside_row = false;
  std::int64_t lines_before = shape.header.lines_before;
  RowReader rows(shape);
  for (Chunk chunk; read_table_chunk(stream, shape, Chunk::kUsualBytes, chunk);) {
    for (rows.start(chunk); rows.next();) {
      ends_inside_row = rows.is_broken() && !chunk.text().ends_with('\n');
      if ((!rows.is_broken() && add(rows.row())) || rejected++ > 0) continue;
      first_rejected =
          fmt::format("line {}: {}", lines_before + rows.line_number(), excerpt(rows.text()));
    }
    lines_before += static_cast<std::int64_t>(rows.line_count());
  }

  if (ends_inside_row) {
    note_truncation(timeline);
    --rejected;
  }
  if (rejected > 0 && timeline.work.empty() && timeline.counters.totals.empty()) {
    throw InputError(
        fmt::format("no row has a name and times in whole nanoseconds ({})", first_rejected),
        "Give the file as rocprof wrote it; a spreadsheet rounds its times.");
  }
  note_damage(timeline, rejected, first_rejected);
  conclude_rocprof(timeline);
}

}  // namespace

const ProfileFormat kRocprofCsv{
    .name = "rocprof",
    .recognises = [](ProfileInput& input) { return rocprof_header(input).has_value(); },
    .read = read_rocprof_csv};

}  // namespace gputally::profile
