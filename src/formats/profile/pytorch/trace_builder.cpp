#include "formats/profile/pytorch/trace_builder.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/profile/recorded_numbers.hpp"
#include "formats/profile/work_names.hpp"

namespace gputally::profile {
namespace {

constexpr std::size_t kDeepestOpenSpans = 10'000;

/// Before 1.12, PyTorch's own annotations were listed among the operators.
bool is_annotation(std::string_view name) {
  return name.starts_with("ProfilerStep#") || name.starts_with("enumerate(Data") ||
         name.starts_with("Optimizer.") || name.starts_with("DistributedDataParallel.");
}

Correlation correlation_from(std::optional<std::int64_t> number) {
  return number && *number >= 0 ? *number : kNoCorrelation;
}

std::uint32_t device_of(const TraceEvent& event) {
  const std::int64_t device = event.arguments.device.value_or(-1);
  return static_cast<std::uint32_t>(device >= 0 ? device : std::max<std::int64_t>(event.pid, 0));
}

SyncKind sync_kind_named(std::string_view name) {
  if (name == "Stream Wait Event") return SyncKind::kStreamWaitsForEvent;
  if (name == "Stream Sync") return SyncKind::kStream;
  return name == "Event Sync" ? SyncKind::kEvent : SyncKind::kDevice;
}

}  // namespace

bool TraceBuilder::add(const TraceEvent& event) {
  if (event.phase == 'M') name_row(event);
  const bool is_mark = event.phase == 'i' && event.category == TraceCategory::kRange;
  if (event.phase != 'X' && event.phase != 'B' && event.phase != 'E' && !is_mark) {
    // Some writers end their list with `{}`.
    return event.phase != 0 || (event.name.empty() && !event.start_ns);
  }
  if (!event.start_ns) return false;

  const Nanoseconds time_ns = *event.start_ns + shift_ns_;
  latest_ns_ = std::max(latest_ns_, time_ns);
  if (is_mark) return add_span(event, time_ns, time_ns);
  if (event.phase == 'E') return end_span(event, time_ns);
  if (event.phase == 'B') {
    std::vector<TraceEvent>& open = open_spans_[{event.pid, event.tid}];
    if (open.size() == kDeepestOpenSpans) return false;
    open.push_back(event);
    open.back().start_ns = time_ns;
    return true;
  }
  Nanoseconds end_ns = 0;
  if (!event.duration_ns || __builtin_add_overflow(time_ns, *event.duration_ns, &end_ns))
    return false;
  latest_ns_ = std::max(latest_ns_, end_ns);
  return add_span(event, time_ns, end_ns);
}

bool TraceBuilder::add_span(const TraceEvent& event, Nanoseconds start_ns, Nanoseconds end_ns) {
  const auto host_span = [&] {
    return HostSpan{.start_ns = start_ns,
                    .end_ns = end_ns,
                    .name = intern_clean(timeline_.names, event.name),
                    .thread = thread_of(event)};
  };
  switch (event.category) {
    case TraceCategory::kUnknown:
      add_unknown(event);
      return true;
    case TraceCategory::kIgnored:
      break;
    case TraceCategory::kKernel:
      if (event.name.empty()) return false;
      add_work(event, WorkKind::kKernel, start_ns, end_ns);
      break;
    case TraceCategory::kCopy:
      add_work(event, WorkKind::kCopy, start_ns, end_ns);
      break;
    case TraceCategory::kMemset:
      add_work(event, WorkKind::kMemset, start_ns, end_ns);
      break;
    case TraceCategory::kGraph:
      add_work(event, WorkKind::kGraph, start_ns, end_ns);
      break;
    case TraceCategory::kMtiaWork:
      timeline_.platform = Platform::kMtia;
      if (event.name.starts_with("event_")) break;  // Recording and awaiting events is no work.
      add_work(event, event.name.starts_with("dma") ? WorkKind::kCopy : WorkKind::kKernel, start_ns,
               end_ns);
      break;
    case TraceCategory::kSync:
      add_sync(event, start_ns, end_ns);
      break;
    case TraceCategory::kCall:
      timeline_.calls.push_back({.start_ns = start_ns,
                                 .end_ns = end_ns,
                                 .correlation = correlation_from(event.arguments.correlation),
                                 .name = intern_clean(timeline_.names, event.name),
                                 .thread = thread_of(event)});
      break;
    case TraceCategory::kRange:
      add_range(event, start_ns, end_ns);
      break;
    case TraceCategory::kOperator:
      if (is_annotation(event.name)) {
        add_range(event, start_ns, end_ns);
      } else {
        timeline_.operators.push_back(host_span());
      }
      break;
    case TraceCategory::kPythonFrame:
      timeline_.python_frames.push_back(host_span());
      break;
    case TraceCategory::kOsCall:
      timeline_.os_calls.push_back(host_span());
      break;
    case TraceCategory::kOverhead:
      timeline_.overhead.push_back(host_span());
      break;
  }
  ++known_spans_;
  return true;
}

void TraceBuilder::add_work(const TraceEvent& event, WorkKind kind, Nanoseconds start_ns,
                            Nanoseconds end_ns) {
  const TraceArguments& arguments = event.arguments;
  GpuWork work{.start_ns = start_ns,
               .end_ns = end_ns,
               .correlation = correlation_from(arguments.correlation),
               .device = device_of(event),
               .stream = static_cast<std::uint32_t>(arguments.stream.value_or(event.tid)),
               .process = small_id(arguments.process),
               .kind = kind};
  if (kind == WorkKind::kKernel) {
    work.name = kernel_named(event.name);
    if (arguments.shape != LaunchShape{}) work.shape = numbering_.shape(arguments.shape);
  } else {
    work.name = intern_clean(timeline_.names, event.name.empty() ? "unnamed" : event.name);
    work.bytes = as_byte_count(arguments.bytes);
    work.direction = arguments.direction;
    work.source = arguments.source;
    work.destination = arguments.destination;
    if (kind == WorkKind::kCopy) describe_copy(event.name, work);
  }
  timeline_.work.push_back(work);
}

void TraceBuilder::add_sync(const TraceEvent& event, Nanoseconds start_ns, Nanoseconds end_ns) {
  const TraceArguments& arguments = event.arguments;
  timeline_.syncs.push_back(
      {.start_ns = start_ns,
       .end_ns = end_ns,
       .correlation = correlation_from(arguments.correlation),
       .awaited_record = correlation_from(arguments.awaited_record),
       .device = device_of(event),
       .stream = static_cast<std::uint32_t>(arguments.stream.value_or(kNoStream)),
       .awaited_stream = static_cast<std::uint32_t>(arguments.awaited_stream.value_or(kNoStream)),
       .process = small_id(arguments.process),
       .kind = sync_kind_named(event.name)});
}

void TraceBuilder::add_range(const TraceEvent& event, Nanoseconds start_ns, Nanoseconds end_ns) {
  RangeKind kind = event.arguments.is_start_end ? RangeKind::kStartEnd : RangeKind::kPushPop;
  if (event.phase == 'i') kind = RangeKind::kMark;
  timeline_.ranges.push_back({.start_ns = start_ns,
                              .end_ns = end_ns,
                              .name = intern_clean(timeline_.names, event.name),
                              .thread = thread_of(event),
                              .domain = intern_clean(timeline_.names, event.domain),
                              .kind = kind,
                              .has_ended = !event.arguments.is_unended});
}

void TraceBuilder::add_unknown(const TraceEvent& event) {
  const bool is_on_gpu = event.arguments.stream.has_value();
  if (unknown_spans_++ == 0 || (is_on_gpu && !has_unknown_on_gpu_))
    first_unknown_category_ = excerpt(event.unknown_category);
  has_unknown_on_gpu_ |= is_on_gpu;
}

bool TraceBuilder::end_span(const TraceEvent& event, Nanoseconds end_ns) {
  std::vector<TraceEvent>& open = open_spans_[{event.pid, event.tid}];
  if (open.empty()) return false;
  const TraceEvent begun = std::move(open.back());
  open.pop_back();
  return add_span(begun, *begun.start_ns, end_ns);
}

void TraceBuilder::name_row(const TraceEvent& event) {
  if (event.name != "thread_name") return;
  const TraceArguments& arguments = event.arguments;
  if (arguments.process && arguments.thread) {
    const auto process = static_cast<std::uint32_t>(*arguments.process);
    const Index thread = numbering_.thread(process, *arguments.thread);
    exported_rows_[{event.pid, event.tid}] = thread;
    timeline_.threads[thread].name = to_clean_utf8(event.row_name);
  } else {
    row_names_[{event.pid, event.tid}] = trim(event.row_name);
  }
}

Index TraceBuilder::thread_of(const TraceEvent& event) {
  const auto exported = exported_rows_.find({event.pid, event.tid});
  if (exported != exported_rows_.end()) return exported->second;
  return numbering_.thread(static_cast<std::uint32_t>(event.pid), event.tid);
}

Symbol TraceBuilder::kernel_named(const std::string& name) {
  if (!name.starts_with("_Z")) return intern_kernel_name(timeline_.names, name);
  Symbol& symbol = demangled_[name];
  if (symbol == kNoSymbol) symbol = intern_kernel_name(timeline_.names, name);
  return symbol;
}

/// A range may well outlast a capture. For anything else an end would be made up.
void TraceBuilder::end_open_spans() {
  std::int64_t unended = 0;
  for (auto& [row, open] : open_spans_) {
    for (TraceEvent& event : open) {
      event.arguments.is_unended = true;
      if (event.category == TraceCategory::kRange) {
        add_span(event, *event.start_ns, latest_ns_);
      } else {
        ++unended;
      }
    }
  }
  if (unended == 0) return;
  timeline_.notices.push_back(
      {.id = "unended-events",
       .level = Notice::Level::kWarning,
       .text = fmt::format("Left out {} that began and never ended.", counted(unended, "event"))});
}

void TraceBuilder::conclude() {
  end_open_spans();
  for (Thread& thread : timeline_.threads) {
    const auto named = row_names_.find({thread.process, thread.id});
    if (named != row_names_.end() && exported_rows_.empty())
      thread.name = to_clean_utf8(named->second);
  }
  if (unknown_spans_ == 0) return;
  timeline_.notices.push_back(
      {.id = "unknown-events",
       .level = has_unknown_on_gpu_ ? Notice::Level::kWarning : Notice::Level::kNote,
       .text = fmt::format("Left out {} of categories that gputally does not know.{}",
                           counted(unknown_spans_, "event"),
                           has_unknown_on_gpu_ ? " Some are on a GPU, and may be work." : ""),
       .example = first_unknown_category_});
}

}  // namespace gputally::profile
