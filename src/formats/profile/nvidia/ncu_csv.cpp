#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/cells/number.hpp"
#include "formats/profile/format.hpp"
#include "formats/profile/nvidia/complaints.hpp"
#include "formats/profile/nvidia/kernel_counters.hpp"
#include "formats/profile/work_names.hpp"
#include "formats/samples/texts/line_source.hpp"
#include "formats/table/dialect.hpp"

namespace gputally::profile {
namespace {

/// Nothing unless the line is the table's header. A spreadsheet may have changed the delimiter.
std::optional<Dialect> ncu_header_dialect(std::string_view line) {
  if (!contains(line, "Process ID")) return std::nullopt;
  std::vector<std::string> cells;
  for (const char* delimiter : {",", ";", "\t"}) {
    Dialect dialect{.delimiter = delimiter, .has_quotes = true};
    split_cells(line, dialect, cells);
    if (std::ranges::count(cells, "ID", trim) > 0) return dialect;
  }
  return std::nullopt;
}

/// Reads the details page, with a row for each metric, and the raw one, with a row for each launch.
class NcuReader {
 public:
  explicit NcuReader(Timeline& timeline) : timeline_(timeline), sums_(timeline.counters.kernels) {}

  void read_line(const LineSource::Line& line) {
    if (line.text.starts_with("==")) {
      if (!line.text.starts_with("==PROF==")) complaints_.hear(line.text);
    } else if (const auto dialect = ncu_header_dialect(line.text)) {
      close_launch();
      csv_ = *dialect;
      split_cells(line.text, csv_, header_);
      units_.clear();
    } else if (!header_.empty()) {
      read_row(line);
    }
  }

  void conclude() {
    close_launch();
    for (auto& [name, total] : totals_) timeline_.counters.totals.push_back(std::move(total));
    complaints_.report(timeline_, !totals_.empty());
    if (torn_rows_ == 0) return;
    timeline_.is_truncated = true;
    timeline_.notices.push_back(
        {.id = "torn-rows",
         .level = Notice::Level::kWarning,
         .text = fmt::format("{} cut short and left out.",
                             counted(torn_rows_, "row") + (torn_rows_ == 1 ? " was" : " were")),
         .remedy = "Print the table again with `ncu --import FILE --csv --page raw`."});
  }

 private:
  struct Printed {
    std::string name;
    std::string unit;
    std::string value;
  };

  [[nodiscard]] std::size_t column(std::string_view name) const {
    return std::ranges::find(header_, name, trim) - header_.begin();
  }
  [[nodiscard]] std::string_view cell(std::string_view name) const {
    const std::size_t at = column(name);
    return at < std::min(header_.size(), cells_.size()) ? trim(cells_[at]) : "";
  }

  void read_row(const LineSource::Line& line) {
    const bool is_closed = split_cells(line.text, csv_, cells_);
    const bool is_details = column("Metric Value") < header_.size();
    if (!is_details && cells_.size() == header_.size() && cell("ID").empty()) units_ = cells_;
    // Any other line is the program's.
    for (const char* name : {"ID", "Process ID"}) {
      if (!parse_number(cell(name), DecimalMark::kPoint)) return;
    }
    // A rule's text, which comes after the value, may run over several lines.
    const std::size_t whole_cells = cells_.size() - (is_closed ? 0 : 1);
    if (whole_cells < (is_details ? column("Metric Value") + 1 : header_.size())) {
      ++torn_rows_;
      return;
    }

    const std::string launch = fmt::format("{} {}", cell("ID"), cell("Process ID"));
    if (launch != launch_ || !is_details) close_launch();
    launch_ = launch;
    for (const char* name : {"Function Name", "Mangled Name", "Demangled Name", "Kernel Name"}) {
      if (!cell(name).empty()) kernel_ = cell(name);
    }
    if (is_details) {
      printed_.push_back({.name = std::string(cell("Metric Name")),
                          .unit = std::string(cell("Metric Unit")),
                          .value = std::string(cell("Metric Value"))});
      return;
    }
    for (std::size_t at = 0; at < header_.size(); ++at) {
      if (!contains(header_[at], "_")) continue;
      printed_.push_back(
          {.name = header_[at], .unit = units_.empty() ? "" : units_[at], .value = cells_[at]});
    }
  }

  /// ncu spells numbers as the locale does, which all of a launch's values together can show.
  void close_launch() {
    if (launch_.empty()) return;
    for (const Printed& printed : printed_) {
      if (mark_ == DecimalMark::kUnknown) mark_ = decimal_mark_shown_by(printed.value);
    }
    KernelCounters launch{.name = demangled(kernel_)};
    for (const Printed& printed : printed_) {
      if (printed.name == "device__attribute_display_name")
        launch.gpu = to_clean_utf8(printed.value);
      const Parsed<double> number =
          parse_number(printed.value, mark_ == DecimalMark::kUnknown ? DecimalMark::kPoint : mark_);
      if (number && !printed.name.starts_with("device__attribute"))
        launch.values.push_back(counter_value(printed.name, number.value, printed.unit));
    }
    derive_from_ncu_metrics(launch);
    count(launch);
    sums_.add(std::move(launch));
    launch_.clear();
    printed_.clear();
  }

  void count(const KernelCounters& launch) {
    const Maybe<> duration_ns = launch.duration_ns ? std::round(*launch.duration_ns) : Maybe<>();
    PrintedTotal& total =
        totals_.try_emplace(launch.name, PrintedTotal{.name = launch.name, .total_ns = 0.0})
            .first->second;
    ++total.count;
    total.total_ns = total.total_ns + duration_ns;
    total.min_ns = least(total.min_ns, duration_ns);
    total.max_ns = greatest(total.max_ns, duration_ns);
  }

  Timeline& timeline_;
  KernelCounterSums sums_;
  Complaints complaints_;
  Dialect csv_;
  std::vector<std::string> header_;
  std::vector<std::string> units_;
  std::vector<std::string> cells_;
  /// The id and process of the launch that is being read; empty between launches.
  std::string launch_;
  std::string kernel_;
  std::vector<Printed> printed_;
  DecimalMark mark_ = DecimalMark::kUnknown;
  std::map<std::string, PrintedTotal> totals_;
  std::int64_t torn_rows_ = 0;
};

bool is_ncu_page_of_text(std::string_view head) {
  return contains(head, "  Section: ") && contains(head, ", Context ");
}

bool recognises_nsight_compute(ProfileInput& input) {
  const std::string_view head = input.head();
  if (input.is_sqlite()) return false;
  return input.is_ncu_report() || is_ncu_page_of_text(head) ||
         std::ranges::any_of(split(head, '\n'), [](std::string_view line) {
           return ncu_header_dialect(line) || line.starts_with("==PROF== ") ||
                  line.starts_with("==ERROR== ");
         });
}

void read_nsight_compute(ProfileInput& input, Timeline& timeline) {
  const auto refuse = [](const char* cause) {
    throw WrongKindOfInput(
        cause, "Give the output of `ncu --import REPORT.ncu-rep --csv --page raw` instead.");
  };
  if (input.is_ncu_report()) refuse("only ncu can read this report");
  if (is_ncu_page_of_text(input.head())) refuse("this is Nsight Compute's text, and not its CSV");
  if (contains(input.head(), R"("Invocations","Section Name")"))
    refuse("this is ncu's summary, and not its table of launches");
  const bool names_report = contains(input.head(), "==PROF== Report: ");

  timeline.platform = Platform::kCuda;
  NcuReader reader(timeline);
  LineSource lines(input.take_stream());
  for (auto line = lines.peek(); line; lines.advance(), line = lines.peek())
    reader.read_line(*line);
  reader.conclude();
  if (names_report && timeline.failure && timeline.failure->example.empty())
    refuse("this is the log of a run of ncu, whose results are in a report");
}

}  // namespace

const ProfileFormat kNsightCompute{
    .name = "nsight-compute", .recognises = recognises_nsight_compute, .read = read_nsight_compute};

}  // namespace gputally::profile
