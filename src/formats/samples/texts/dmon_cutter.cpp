#include "formats/samples/texts/dmon_cutter.hpp"

#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/cells/date_time.hpp"

namespace gputally {

DmonCutter::DmonCutter(Input input, std::string_view first_header, const TimeZone& zone)
    : lines_(std::move(input)), times_({.zone = zone}) {
  use_header(first_header);
}

bool DmonCutter::read_chunk(std::size_t bytes, Chunk& chunk) {
  chunk.clear();
  chunk.add_record(header_line_, 0);
  while (chunk.records.size() == 1 || chunk.text().size() < bytes) {
    const auto line = lines_.peek();
    if (!line) break;
    split_dmon_cells(line->text, cells_);
    if (is_row()) {
      const std::string word = is_torn(*line) ? std::string(kBroken) : stamp();
      chunk.add_record(fmt::format("{} {}", word, line->text), line->number);
    } else if (line->text != header_line_) {
      use_header(line->text);
      if (line->text == header_line_) chunk.add_record(header_line_, line->number);
    }
    lines_.advance();
  }
  return chunk.records.size() > 1;
}

void DmonCutter::use_header(std::string_view line) {
  auto header = parse_dmon_header(line);
  if (!header) return;
  header_ = std::move(*header);
  header_line_ = line;
  row_bytes_.reset();
}

/// Tells rows, sound or not, from units, titles, prompts and the output of `date`.
bool DmonCutter::is_row() const {
  if (cells_.empty()) return false;
  const std::string_view first = cells_.front();
  if (header_.is_dcgmi) {
    return (first == "GPU" || first.starts_with("GPU-")) &&
           (cells_.size() == 1 || is_digit(cells_[1].front()));
  }
  if (header_.has_date)
    return is_digit(first.front()) && (cells_.size() > 2 || parse_digits(first));
  return header_.has_time ? is_digit(first.front()) : first.size() <= 3 && parse_digits(first);
}

/// nvidia-smi aligns its cells to the right, which shows a last row that is cut in its last cell.
bool DmonCutter::is_torn(const LineSource::Line& line) {
  if (cells_.size() != header_.leading_cells() + header_.columns.size()) return true;
  if (header_.is_dcgmi || !contains(line.text, "  ")) return false;
  const auto bytes = static_cast<std::size_t>(line.text.end() - cells_.front().end());
  if (line.is_unended && bytes < row_bytes_) return true;
  row_bytes_ = row_bytes_.value_or(bytes) == bytes ? bytes : 0;
  return false;
}

std::string DmonCutter::stamp() {
  if (!header_.has_time) return std::string(kUntimed);
  const Maybe<> time_s = header_.has_date ? dated_s(cells_[0], cells_[1]) : undated_s(cells_[0]);
  if (!time_s) return std::string(kBroken);
  previous_s_ = time_s;
  return fmt::to_string(std::llround(*time_s * 1000));
}

Maybe<> DmonCutter::dated_s(std::string_view date, std::string_view time) {
  const auto moment =
      times_.read(date.size() == 8 ? fmt::format("{}-{}-{} {}", date.substr(0, 4),
                                                 date.substr(4, 2), date.substr(6), time)
                                   : fmt::format("{} {}", date, time));
  if (!moment) return {};
  // The log runs forwards, so a step back in the hour that repeats is into its second pass.
  const Moment& read = moment.value;
  return read.s + kMinute < previous_s_ ? read.s + double{read.repeat_s} : read.s;
}

/// Counted from the midnight before the first row.
Maybe<> DmonCutter::undated_s(std::string_view time) {
  const auto of_day = parse_date_time(fmt::format("1970-01-01 {}", time), DateOrder::kUnknown);
  if (!of_day) return {};
  const double time_s = of_day.value.wall_s;
  if (!previous_s_) return time_s;
  return time_s + (kDay * std::ceil((*previous_s_ - kHour - time_s) / kDay));
}

}  // namespace gputally
