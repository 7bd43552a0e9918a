#include <utility>

#include <fmt/format.h>
#include <gputally/window_log.hpp>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "formats/cells/number.hpp"
#include "formats/io/files.hpp"
#include "formats/table/chunks.hpp"
#include "formats/table/conventions.hpp"
#include "meter/log/columns.hpp"
#include "meter/log/rows.hpp"

namespace gputally {
namespace {

using meter::LogColumns;

constexpr std::size_t kHeadBytes = limits::kMiB;
/// Windows times devices, which bounds the memory at about 2 GiB.
constexpr std::size_t kMostFigures = 20'000'000;
constexpr const char* kMendTheRow = "Mend or remove that line.";

LogColumns columns_of(Input& input) {
  const auto header = find_header(input.peek_lines(kHeadBytes), LogColumns::knows, "");
  if (!header) {
    throw InputError("this is not a window log",
                     "Name a file that a meter's log or Zeus's log_file wrote, with its header.");
  }
  input.skip(header->bytes_before);
  return LogColumns(*header);
}

/// A row that is left out would hand each later window to the wrong caller, so a damaged one is an
/// error. Only the last may be, since that is how a killed job leaves it.
class LogReader {
 public:
  explicit LogReader(Input input)
      : input_(std::move(input)),
        columns_(columns_of(input_)),
        mark_(settle_conventions(input_, columns_.shape, {}, {}, columns_.numbers).decimal_mark),
        lines_before_(columns_.shape.header.lines_before) {}

  std::vector<Measurement> read_windows() {
    Chunk chunk;
    RowReader rows(columns_.shape);
    try {
      while (read_table_chunk(input_, columns_.shape, Chunk::kUsualBytes, chunk)) {
        for (rows.start(chunk); rows.next();) read_row(rows, chunk);
        lines_before_ += static_cast<std::int64_t>(rows.line_count());
      }
    } catch (const InputError& error) {
      throw InputError(error.what(), error.remedy(), lines_before_ + rows.line_number());
    }
    return std::move(windows_);
  }

  [[nodiscard]] const std::vector<DeviceInfo>& devices() const { return columns_.devices; }

  [[nodiscard]] std::vector<Warning> warnings() const {
    std::vector<Warning> all;
    if (is_torn_) {
      all.push_back({.id = "window-log-torn",
                     .text = "The last row of the log was cut short, and is left out.",
                     .remedy = "The job was probably killed while it wrote. The rest is sound."});
    }
    if (unmeasured_ > 0) {
      all.push_back({.id = "window-log-unmeasured",
                     .text = fmt::format("Zeus logged 0 J or less in {}, now taken as missing.",
                                         counted(unmeasured_, "cell")),
                     .remedy = "It does so for a window shorter than the counter's tick, and then "
                               "gives too much to the next. Trust only the long windows."});
    }
    return all;
  }

 private:
  void read_row(const RowReader& rows, const Chunk& chunk) {
    if (rows.is_broken() || (columns_.schema && means_nothing(rows.row()[*columns_.schema]))) {
      is_torn_ = std::cmp_equal(rows.line_number(), rows.line_count()) &&
                 !chunk.text().ends_with('\n') && rows.condition() != kTooManyCells;
      if (is_torn_) return;
      throw InputError(fmt::format("the row '{}' is damaged: {}", excerpt(rows.text()),
                                   rows.is_broken() ? rows.fault() : "it has no schema"),
                       kMendTheRow);
    }
    if ((windows_.size() + 1) * (devices().size() + 2) > kMostFigures) {
      throw InputError(
          fmt::format("the log has more than {}", counted(std::ssize(windows_), "window")),
          "Cut it into parts, each with the header.");
    }
    windows_.push_back(window_in(rows.row()));
  }

  Measurement window_in(const Row& row) {
    if (columns_.schema && number_in(row, columns_.schema) != meter::kWindowLogSchema) {
      throw InputError(fmt::format("the row has schema {}, and this gputally reads only {}",
                                   excerpt(row[*columns_.schema]), meter::kWindowLogSchema),
                       "Read it with the gputally that wrote it, or a newer one.");
    }
    const auto begin_s = number_in(row, columns_.begin);
    const auto elapsed_s = amount_in(row, columns_.elapsed);
    if (!begin_s || !elapsed_s)
      throw InputError("the row has no start or no elapsed time", kMendTheRow);
    Measurement window{.name = meter::unescaped_name(row[*columns_.name]),
                       .begin_unix_s = *begin_s,
                       .elapsed_s = *elapsed_s,
                       .overlapped = amount_in(row, columns_.overlapped) > 0,
                       .units = amount_in(row, columns_.units)};
    for (std::size_t place = 0; place < devices().size(); ++place) {
      DeviceEnergy& used = window.devices.emplace_back(energy_in(row, place));
      used.observed_j = used.energy_j.value_or(0);
      used.unobserved_s = used.energy_j ? 0 : window.elapsed_s;
      columns_.devices[place].is_simulated |= used.basis == Basis::kModelled;
    }
    return window;
  }

  DeviceEnergy energy_in(const Row& row, std::size_t place) {
    const LogColumns::OfDevice& of = columns_.of_devices[place];
    DeviceEnergy used{.kind = devices()[place].kind,
                      .basis = of.basis ? basis_in(row[*of.basis]) : Basis::kMeasured,
                      .uncertainty_j = amount_in(row, of.uncertainty),
                      .idle_power_w = amount_in(row, of.idle_power)};
    if (columns_.is_from_zeus && number_in(row, of.energy).value_or(1) <= 0) {
      ++unmeasured_;
    } else {
      used.energy_j = amount_in(row, of.energy);
    }
    return used;
  }

  static Basis basis_in(std::string_view cell) {
    for (const Basis basis : {Basis::kMeasured, Basis::kApportioned, Basis::kModelled}) {
      if (equals_ignoring_case(cell, name_of(basis))) return basis;
    }
    throw InputError(fmt::format("'{}' is not measured, apportioned or modelled", excerpt(cell)),
                     kMendTheRow);
  }

  [[nodiscard]] std::optional<double> number_in(const Row& row, LogColumns::Column column) const {
    if (!column) return std::nullopt;
    const auto number = parse_number(row[*column], mark_);
    if (number) return number.value;
    if (number.status == CellStatus::kBlank) return std::nullopt;
    if (number.status == CellStatus::kAmbiguous)
      refuse(row, *column, "could have a decimal mark or one for thousands");
    refuse(row, *column, "is not a number");
  }

  [[nodiscard]] std::optional<double> amount_in(const Row& row, LogColumns::Column column) const {
    const auto amount = number_in(row, column);
    if (amount.value_or(0) < 0) refuse(row, *column, "is negative");
    return amount;
  }

  [[noreturn]] void refuse(const Row& row, std::size_t column, std::string_view fault) const {
    throw InputError(fmt::format("'{}' under {} {}", excerpt(row[column]),
                                 excerpt(columns_.shape.header.names[column]), fault),
                     "Write a plain number such as 1234.5, or leave a missing energy empty.");
  }

  static constexpr auto kTooManyCells = RowReader::Condition::kTooManyCells;

  Input input_;
  LogColumns columns_;
  DecimalMark mark_;
  std::int64_t lines_before_;
  std::vector<Measurement> windows_;
  bool is_torn_ = false;
  std::int64_t unmeasured_ = 0;
};

}  // namespace

WindowReplay::WindowReplay(const std::string& path) {
  try {
    Progress progress(0);
    LogReader reader(open_text({.path = path}, progress));
    windows_ = reader.read_windows();
    devices_ = reader.devices();
    warnings_ = reader.warnings();
  } catch (const InputError& error) {
    throw error.in_file(path);
  }
}

const Measurement& WindowReplay::next(std::optional<std::string_view> name) {
  constexpr const char* kRemedy = "End the same windows, in the same order, as the logged run.";
  if (remaining() == 0) {
    throw Error(fmt::format("the log has no more than {}", counted(std::ssize(windows_), "window")),
                kRemedy);
  }
  const Measurement& window = windows_[replayed_];
  // Zeus's log does not keep the blanks around a name.
  if (name && *name != window.name && to_clean_utf8(trim(*name)) != window.name) {
    throw Error(fmt::format("window {} of the log is '{}', not '{}'", replayed_ + 1,
                            excerpt(window.name), excerpt(*name)),
                kRemedy);
  }
  ++replayed_;
  return window;
}

}  // namespace gputally
