#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "base/word_lists.hpp"
#include "formats/profile/format.hpp"
#include "formats/profile/nvidia/complaints.hpp"
#include "formats/profile/nvidia/kernel_counters.hpp"
#include "formats/profile/nvidia/nvprof_table.hpp"
#include "formats/profile/nvidia/nvprof_trace.hpp"
#include "formats/profile/work_names.hpp"
#include "formats/samples/texts/line_source.hpp"

namespace gputally::profile {
namespace {

/// A line of nvprof's own, which begins `==123== ` or `======== `.
struct NvprofBanner {
  std::uint32_t process = 0;
  std::string_view text;
};

std::optional<NvprofBanner> nvprof_banner(std::string_view line) {
  if (line.starts_with("======== ")) return NvprofBanner{.text = trim(line.substr(8))};
  // The program's last line may lack its end.
  const std::size_t at = line.find("==");
  if (at == std::string_view::npos) return std::nullopt;
  line.remove_prefix(at + 2);
  const auto process = parse_digits<std::uint32_t>(take_until(line, '='));
  if (!process || !line.starts_with("= ")) return std::nullopt;
  return NvprofBanner{.process = *process, .text = trim(line.substr(1))};
}

class NvprofLogReader {
 public:
  explicit NvprofLogReader(Timeline& timeline)
      : timeline_(timeline), trace_(timeline), sums_(timeline.counters.kernels) {}

  void read_line(const LineSource::Line& line) {
    if (const auto banner = nvprof_banner(line.text)) {
      read_banner(*banner);
    } else if (auto table = NvprofTable::headed_by(line.text)) {
      table_ = std::move(table);
    } else if (line.text.starts_with("Device \"")) {
      close_kernel();
      gpu_ = nvprof_gpu_name(split(line.text, '"')[1]);
    } else if (constexpr std::string_view kLead = "Kernel: "; line.text.starts_with(kLead)) {
      close_kernel();
      kernel_ = {.name = demangled(line.text.substr(kLead.size())), .gpu = gpu_};
    } else if (line.text.starts_with("No kernels were profiled.")) {
      complaints_.hear(line.text);
    } else if (table_ && table_->read_row(line.text)) {
      read_row(*table_);
    }
  }

  void conclude() {
    close_kernel();
    add_events();
    trace_.conclude();
    const Counters& counters = timeline_.counters;
    const bool has_captured = !timeline_.work.empty() || !counters.kernels.empty() ||
                              std::ranges::any_of(counters.totals, [](const PrintedTotal& total) {
                                return total.kind == PrintedTotal::Kind::kKernel ||
                                       total.kind == PrintedTotal::Kind::kCopy;
                              });
    complaints_.report(timeline_, has_captured);
    if (!timeline_.failure || !timeline_.failure->example.empty()) return;
    if (result_file_) {
      timeline_.failure = Notice{.id = "results-elsewhere",
                                 .level = Notice::Level::kWarning,
                                 .text =
                                     "nvprof reported no fault, but this log holds no results: "
                                     "they went to a result file.",
                                 .remedy = "Give that file instead.",
                                 .example = excerpt(*result_file_, 240)};
    } else if (!timeline_.calls.empty()) {
      timeline_.failure->text = "nvprof printed only the API calls.";
      timeline_.failure->remedy = "Add --print-gpu-trace.";
    }
  }

 private:
  void read_banner(const NvprofBanner& banner) {
    const std::string_view text = banner.text;
    if (text.starts_with("Warning") || text.starts_with("Error")) complaints_.hear(text);
    if (constexpr std::string_view kLead = "Generated result file: "; text.starts_with(kLead))
      result_file_ = text.substr(kLead.size());
    if (!text.ends_with("result:") && text != "API calls:") return;
    close_kernel();
    table_.reset();
    section_ = text;
    process_ = banner.process;
    // Before CUDA 9 there was no column for the type.
    type_ = text == "API calls:" ? "API calls" : "GPU activities";
  }

  void read_row(const NvprofTable& row) {
    if (row.has("Start")) {
      trace_.add(row, process_);
    } else if (row.has("Time(%)")) {
      read_total(row);
    } else if (row.has("Invocations")) {
      read_metric(row);
    } else if (row.has("Kernel")) {
      read_launch_metrics(row);
    } else if (section_.starts_with("Unified Memory") && contains(row.text("Name"), " To ")) {
      add_total(PrintedTotal::Kind::kCopy, "[Unified Memory " + std::string(row.text("Name")) + "]",
                row, "Count", "Total Time");
    }
  }

  void read_total(const NvprofTable& row) {
    using Kind = PrintedTotal::Kind;
    if (!row.nanoseconds("Time")) return;
    if (!row.text("Type").empty()) type_ = row.text("Type");
    const std::string_view name = row.text("Name");
    if (type_.starts_with("Range")) add_total(Kind::kRange, name, row, "Calls", "Time");
    // Other sections list the same kernels and calls again, range by range.
    if (section_ != "Profiling result:" && section_ != "API calls:") return;
    if (type_.starts_with("API calls")) add_total(Kind::kCall, name, row, "Calls", "Time");
    if (type_.starts_with("GPU activities"))
      add_total(name.starts_with('[') ? Kind::kCopy : Kind::kKernel, name, row, "Calls", "Time");
  }

  void add_total(PrintedTotal::Kind kind, std::string_view name, const NvprofTable& row,
                 std::string_view count, std::string_view time) {
    if (!(row.number(count) >= 1.0)) return;
    timeline_.counters.totals.push_back({.kind = kind,
                                         .name = demangled(name),
                                         .count = std::llround(*row.number(count)),
                                         .total_ns = row.nanoseconds(time),
                                         .min_ns = row.nanoseconds("Min"),
                                         .max_ns = row.nanoseconds("Max")});
  }

  void read_metric(const NvprofTable& row) {
    std::optional<CounterValue> value = row.quantity("Avg");
    const Maybe<> launches = row.number("Invocations");
    if (!value || !(launches >= 1.0)) return;
    if (row.is_csv()) {
      KernelCounters named = kernel_of(row);
      if (named.name != kernel_.name || row.text("Device") != device_) {
        close_kernel();
        kernel_ = std::move(named);
        device_ = row.text("Device");
      }
    }
    value->name = to_clean_utf8(row.text(row.has("Metric Name") ? "Metric Name" : "Event Name"));
    kernel_.launches = std::llround(*launches);
    kernel_.values.push_back(*std::move(value));
  }

  void read_launch_metrics(const NvprofTable& row) {
    if (!row.number("Stream")) return;
    kernel_ = kernel_of(row);
    const auto first = std::ranges::find(row.columns(), "Kernel") + 1;
    for (auto column = first; column != row.columns().end(); ++column) {
      const auto value = row.quantity(*column);
      if (value && *column != "Correlation_ID") kernel_.values.push_back(*value);
    }
    close_kernel();
  }

  static KernelCounters kernel_of(const NvprofTable& row) {
    return {.name = demangled(row.text("Kernel")), .gpu = nvprof_gpu_name(row.text("Device"))};
  }

  void close_kernel() {
    KernelCounters kernel = std::exchange(kernel_, {});
    if (kernel.name.empty() || kernel.values.empty()) return;
    if (section_ == "Event result:") {
      event_sums_.add(std::move(kernel));
    } else {
      derive_from_nvprof_metrics(kernel);
      sums_.add(std::move(kernel));
    }
  }

  /// Events and metrics come in tables of their own, which count the same launches.
  void add_events() {
    std::vector<KernelCounters>& kernels = timeline_.counters.kernels;
    for (KernelCounters& events : events_) {
      const auto same = std::ranges::find_if(kernels, [&](const KernelCounters& kernel) {
        return kernel.name == events.name && kernel.gpu == events.gpu;
      });
      if (same == kernels.end()) {
        kernels.push_back(std::move(events));
      } else {
        same->values.insert(same->values.end(), events.values.begin(), events.values.end());
      }
    }
  }

  Timeline& timeline_;
  NvprofTrace trace_;
  KernelCounterSums sums_;
  Complaints complaints_;
  std::optional<std::string> result_file_;
  std::uint32_t process_ = 0;
  std::string section_ = "Profiling result:";
  std::optional<NvprofTable> table_;
  std::string type_ = "GPU activities";
  std::string gpu_;
  std::string device_;
  KernelCounters kernel_;
  std::vector<KernelCounters> events_;
  KernelCounterSums event_sums_{events_};
};

bool is_nvprof_line(std::string_view line) {
  const auto banner = nvprof_banner(line);
  if (!banner) {
    const auto table = NvprofTable::headed_by(line);
    return table && (table->has("Time(%)") || table->has("Metric Description")) &&
           table->has("Avg");
  }
  // Valgrind's lines begin in the same way.
  return contains_any(lower(banner->text),
                      {"nvprof", "profiling result:", "profiling application:",
                       "generated result file:", "permission to profile", "was profiled"});
}

bool recognises_nvprof_log(ProfileInput& input) {
  const std::string_view head = trim(input.head());
  if (input.is_sqlite() || head.starts_with("{\"") || head.starts_with("[{")) return false;
  return std::ranges::any_of(split(head, '\n'),
                             [](std::string_view line) { return is_nvprof_line(trim(line)); });
}

void read_nvprof_log(ProfileInput& input, Timeline& timeline) {
  timeline.platform = Platform::kCuda;
  NvprofLogReader reader(timeline);
  LineSource lines(input.take_stream());
  for (auto line = lines.peek(); line; lines.advance(), line = lines.peek())
    reader.read_line(*line);
  reader.conclude();
}

}  // namespace

const ProfileFormat kNvprofLog{
    .name = "nvprof-text", .recognises = recognises_nvprof_log, .read = read_nvprof_log};

}  // namespace gputally::profile
