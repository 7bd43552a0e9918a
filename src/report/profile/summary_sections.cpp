#include "report/profile/summary_sections.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "analysis/profile/range_summaries.hpp"
#include "analysis/profile/summaries.hpp"
#include "base/text.hpp"
#include "report/profile/counter_sections.hpp"
#include "report/profile/short_names.hpp"
#include "report/values.hpp"

namespace gputally::profile {
namespace {

using SummaryRow = std::vector<Value>;

/// Ranges can have a new name every time, and launches a row for every rank and thread.
constexpr std::size_t kMostSummaryRows = 20'000;

/// The six columns of `append_statistics`, with keys such as `queue_mean_ns`.
void add_statistics_columns(Table& table, std::string_view prefix, std::string_view subject,
                            Unit unit = Unit::kNanoseconds) {
  constexpr std::array kKeys{"total", "mean", "median", "min", "max", "stddev"};
  constexpr std::array kLabels{"Total", "Mean", "Median", "Least", "Most", "Deviation"};
  for (std::size_t at = 0; at < kKeys.size(); ++at) {
    table.columns.emplace_back(
        fmt::format("{}{}_{}", prefix, kKeys[at], unit == Unit::kBytes ? "bytes" : "ns"),
        subject.empty() ? kLabels[at] : fmt::format("{} {}", kLabels[at], subject), unit);
  }
}

void append_statistics(SummaryRow& row, const Statistics& of) {
  row.insert(row.end(), {of.total, of.mean(), of.median, of.min, of.max, of.deviation});
}

Maybe<> total_time_ns(const auto& rows) {
  Maybe<> total_ns = 0.0;
  for (const auto& row : rows) total_ns = total_ns + row.time_ns.total;
  return total_ns;
}

Table time_table(std::string key, std::string title, std::string name_label) {
  Table table{.key = std::move(key),
              .title = std::move(title),
              .columns = {{"name", std::move(name_label)},
                          {"count", "Count", Unit::kCount},
                          {"share", "Share", Unit::kFraction}},
              .summary_columns = {"name", "count", "share", "total_ns"}};
  add_statistics_columns(table, "", "");
  return table;
}

SummaryRow& add_time_row(Table& table, std::string_view name, const Statistics& time_ns,
                         Maybe<> all_ns) {
  SummaryRow& row = table.rows.emplace_back();
  row.reserve(table.columns.size());
  row.insert(row.end(), {name, time_ns.count, time_ns.total / all_ns});
  append_statistics(row, time_ns);
  return row;
}

Table named_time_table(Table table, const std::vector<NamedTime>& rows) {
  const Maybe<> all_ns = total_time_ns(rows);
  for (const NamedTime& row : rows) add_time_row(table, row.name, row.time_ns, all_ns);
  return table;
}

std::int64_t total_count(const auto& rows) {
  std::int64_t count = 0;
  for (const auto& row : rows) count += row.time_ns.count;
  return count;
}

Table launch_table(std::span<const Timeline> timelines) {
  Table table{.key = "launches",
              .title = "From the call to the kernel",
              .note =
                  "The queue is the wait from the end of the call to the start of the kernel. "
                  "A graph's one call stands beside each of its kernels.",
              .columns = {{"kernel", "Kernel"},
                          {"call", "Call"},
                          {"rank", "Rank", Unit::kCount},
                          {"process", "Process"},
                          {"thread", "Thread"},
                          {"device", "GPU", Unit::kCount},
                          {"count", "Count", Unit::kCount},
                          {"queued", "Queued", Unit::kCount}},
              .prominence = Prominence::kData};
  for (const std::string part : {"whole", "call", "queue", "kernel"})
    add_statistics_columns(table, part + '_', part);
  const std::vector<LaunchSummary> launches = summarise_launches(timelines);
  for (const LaunchSummary& launch :
       std::span(launches).first(std::min(launches.size(), kMostSummaryRows))) {
    SummaryRow row{launch.kernel,     launch.call,   launch.timeline->rank,  launch.thread->process,
                   launch.thread->id, launch.device, launch.kernel_ns.count, launch.queue_ns.count};
    for (const Statistics& part :
         {launch.whole_ns, launch.call_ns, launch.queue_ns, launch.kernel_ns})
      append_statistics(row, part);
    table.rows.push_back(std::move(row));
  }
  return table;
}

Section kernel_section(std::span<const Timeline> timelines, const Document& document) {
  const std::vector<NamedTime> kernels = summarise_kernels(timelines);
  const Maybe<> all_ns = total_time_ns(kernels);
  Section section{.key = "kernels", .title = "Kernels"};
  Table table = named_time_table(time_table("kernels", "Kernels by time", "Kernel"), kernels);
  // Cut to a terminal's width, a whole name would show little but its namespaces.
  table.columns.emplace_back("short_name", "Function");
  table.summary_columns.front() = "short_name";
  for (std::size_t i = 0; i < kernels.size(); ++i)
    table.rows[i].emplace_back(bare_kernel_name(kernels[i].name));
  table.prominence = kernels.empty() ? Prominence::kData : Prominence::kSummary;
  if (kernels.empty()) {
    section.lead = "The capture holds no kernels.";
  } else {
    section.lead = fmt::format("{} ran {}", counted(std::ssize(kernels), "kernel"),
                               counted(total_count(kernels), "time"));
    section.lead +=
        all_ns ? fmt::format(", for {} in all.", readable(all_ns, Unit::kNanoseconds, document))
               : ". The profiler counted launches without timing them.";
  }
  section.facts = tensor_core_facts(timelines, kernels);
  section.tables.push_back(std::move(table));
  section.tables.push_back(launch_table(timelines));
  return section;
}

Table copy_table(std::span<const Timeline> timelines) {
  const std::vector<CopySummary> copies = summarise_copies(timelines);
  Table table = time_table("copies", "Copies and memsets", "Operation");
  add_statistics_columns(table, "", "size", Unit::kBytes);
  table.columns.emplace_back("bytes_per_s", "Each second", Unit::kBytes);
  table.columns.emplace_back("pageable_count", "Pageable", Unit::kCount);
  const Maybe<> all_ns = total_time_ns(copies);
  for (const CopySummary& copy : copies) {
    SummaryRow& row = add_time_row(table, copy.name, copy.time_ns, all_ns);
    const Statistics bytes = copy.bytes.value_or(Statistics{.total = {}});
    append_statistics(row, bytes);
    row.emplace_back(bytes.total / copy.time_ns.total * 1e9);
    row.emplace_back(copy.pageable_count);
  }
  return table;
}

void append_range_kind(SummaryRow& row, const RangeName& range) {
  row.emplace_back(range.domain);
  row.emplace_back();
  if (range.kind) row.back() = range.kind == RangeKind::kPushPop ? "push-pop" : "start-end";
}

Table host_range_table(const RangeSummaries& ranges) {
  Table table = time_table("ranges", "Ranges on the host", "Range");
  table.note = "Ranges nest, so an instant can count in several. Shares are of the rows' sum.";
  table.columns.insert(table.columns.end(), {{"domain", "Domain"}, {"style", "Style"}});
  const Maybe<> all_ns = total_time_ns(ranges.on_host);
  for (const RangeSummary& each : ranges.on_host)
    append_range_kind(add_time_row(table, each.range.name, each.time_ns, all_ns), each.range);
  return table;
}

Table projected_range_table(const RangeSummaries& ranges) {
  Table table{.key = "projected_ranges",
              .title = "Ranges projected onto the GPU",
              .note =
                  "From the first to the last work that the range's own thread launched. "
                  "PyTorch launches the backward pass from another thread.",
              .columns = {{"name", "Range"}, {"count", "Count", Unit::kCount}}};
  add_statistics_columns(table, "", "");
  table.columns.insert(table.columns.end(), {{"host_ns", "On the host", Unit::kNanoseconds},
                                             {"work_count", "Work launched", Unit::kCount},
                                             {"mean_depth", "Depth", Unit::kNumber},
                                             {"mean_children", "Children", Unit::kNumber},
                                             {"domain", "Domain"},
                                             {"style", "Style"}});
  for (const ProjectedRange& each : ranges.on_gpu) {
    const auto count = static_cast<double>(each.gpu_ns.count);
    SummaryRow row{each.range.name, each.gpu_ns.count};
    row.reserve(table.columns.size());
    append_statistics(row, each.gpu_ns);
    row.insert(row.end(), {each.host_ns, each.work_count, static_cast<double>(each.depths) / count,
                           static_cast<double>(each.children) / count});
    append_range_kind(row, each.range);
    table.rows.push_back(std::move(row));
  }
  return table;
}

Section range_section(std::span<const Timeline> timelines) {
  const RangeSummaries ranges = summarise_ranges(timelines, kMostSummaryRows);
  Section section{.key = "ranges", .title = "Ranges"};
  section.tables.push_back(host_range_table(ranges));
  section.tables.push_back(projected_range_table(ranges));
  if (ranges.on_host.empty()) {
    section.unanswered.emplace_back(
        "The program named no ranges. NVTX or torch.profiler.record_function would show what each "
        "of its parts costs.");
  }
  if (ranges.name_count > ranges.on_host.size()) {
    section.unanswered.push_back(fmt::format(
        "Of {} names, only the largest {} are listed. Ranges group only if their names recur.",
        with_thousands(static_cast<std::int64_t>(ranges.name_count)),
        with_thousands(kMostSummaryRows)));
  }
  if (ranges.unended > 0) {
    section.unanswered.push_back(fmt::format(
        "{} never ended, and so ran to the end of the capture.", counted(ranges.unended, "range")));
  }
  return section;
}

/// A printed table has no exact times by which to know it for another form of the same run.
void warn_of_repeated_run(std::span<const Timeline> timelines, Document& document) {
  const auto is_printed = [](const Timeline& timeline) {
    return timeline.format == "nvprof-text" || timeline.format == "nsight-compute";
  };
  if (timelines.size() < 2 || std::ranges::none_of(timelines, is_printed)) return;
  std::set<std::pair<std::optional<int>, std::int64_t>> seen;
  for (const Timeline& timeline : timelines) {
    const std::int64_t launches = total_count(summarise_kernels({&timeline, 1}));
    if (launches == 0 || seen.emplace(timeline.rank, launches).second) continue;
    document.notices.push_back(
        {.id = "perhaps-same-run",
         .level = Notice::Level::kWarning,
         .text = "Several files hold equally many launches. If they are forms of one run, its "
                 "kernels count once for each.",
         .remedy = "Give one file for each run or rank."});
    return;
  }
}

}  // namespace

void add_summary_sections(std::span<const Timeline> timelines, Document& document) {
  warn_of_repeated_run(timelines, document);
  const std::size_t first = document.sections.size();
  document.sections.push_back(kernel_section(timelines, document));
  add_counter_sections(timelines, document);

  Section calls{.key = "copies-and-calls", .title = "Copies and API calls"};
  calls.tables.push_back(copy_table(timelines));
  calls.tables.push_back(
      named_time_table(time_table("api_calls", "API calls", "Call"), summarise_calls(timelines)));
  document.sections.push_back(std::move(calls));
  document.sections.push_back(range_section(timelines));

  for (Section& section : std::span(document.sections).subspan(first)) {
    for (Table& table : section.tables) {
      if (table.rows.empty()) table.prominence = Prominence::kData;
    }
  }
}

}  // namespace gputally::profile
