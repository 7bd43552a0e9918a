#include "history/attempt_rows.hpp"

#include <algorithm>
#include <bit>

namespace gputally::history {
namespace {

/// The first of an enumeration is its "unknown".
template <typename Kind, std::size_t Count>
Kind named(std::string_view name) {
  for (std::size_t i = 0; i < Count; ++i) {
    if (name_of(static_cast<Kind>(i)) == name) return static_cast<Kind>(i);
  }
  return {};
}

int span_bits_of(const Job& job) {
  if (is_unfinished(job.state)) return kUnfinishedSpanBits;
  const double span_s = std::min((last_time_s(job) - first_time_s(job)).value_or(0), 0x1p61);
  return std::max<int>(kLeastSpanBits, std::bit_width(static_cast<std::uint64_t>(span_s)));
}

}  // namespace

Maybe<> first_time_s(const Job& job) {
  return least(least(job.submit_s, job.start_s - job.wait_s), least(job.start_s, job.end_s));
}

Maybe<> last_time_s(const Job& job) {
  return greatest(greatest(job.placed_s(), job.placed_s() + job.run_s), job.end_s);
}

bool is_same_row(const JobTable& table, const Job& a, const Job& b) {
  const auto is_same = [&](auto member) { return a.*member == b.*member; };
  return table.id_of(a) == table.id_of(b) && a.input == b.input && a.raw_id == b.raw_id &&
         a.tasks == b.tasks && a.state == b.state && a.launch == b.launch &&
         a.started == b.started && std::ranges::all_of(kJobSymbols, is_same) &&
         std::ranges::all_of(kJobNumbers, is_same) &&
         std::ranges::all_of(kSmallJobNumbers, is_same);
}

AttemptRow read_attempt(const store::Statement& row, JobTable& table) {
  CellReader cells(row);
  AttemptRow read{.attempt = cells.whole(), .input = cells.whole()};
  Job& job = read.job;
  job.id = table.ids.add(cells.view());
  job.raw_id = static_cast<std::uint32_t>(cells.whole());
  job.tasks = static_cast<std::uint32_t>(cells.whole());
  job.state = named<State, kStateCount>(cells.view());
  job.launch = named<Launch, kLaunchCount>(cells.view());
  job.started = cells.flag();
  read.are_gpus_doubted = cells.flag();
  for (const auto member : kJobSymbols) job.*member = table.symbols.intern(cells.view());
  for (const auto member : kJobNumbers) job.*member = cells.number();
  for (const auto member : kSmallJobNumbers) job.*member = cells.small_number();
  return read;
}

AttemptWriter::AttemptWriter(store::Database& database, const JobTable& table)
    : table_(table),
      cells_(database,
             "INSERT INTO attempts VALUES "
             "(?,?,?,?,?,?,?,?,?, ?,?,?,?,?,?,?,?,?, ?,?,?,?,?,?,?, ?,?,?,?, ?,?,?)") {}

void AttemptWriter::write(const AttemptRow& row) {
  const Job& job = row.job;
  row.attempt ? cells_.whole(*row.attempt) : cells_.null();
  cells_.whole(row.input);
  cells_.text(table_.id_of(job));
  job.raw_id == 0 ? cells_.null() : cells_.whole(job.raw_id);
  cells_.whole(job.tasks);
  cells_.text(name_of(job.state));
  cells_.text(name_of(job.launch));
  cells_.flag(job.started);
  cells_.flag(row.are_gpus_doubted);
  for (const auto member : kJobSymbols) cells_.text(table_.symbols[job.*member]);
  for (const auto member : kJobNumbers) cells_.number(job.*member);
  for (const auto member : kSmallJobNumbers) cells_.number((job.*member).widened());
  cells_.number(first_time_s(job));
  cells_.number(last_time_s(job));
  cells_.whole(span_bits_of(job));
  cells_.write();
}

}  // namespace gputally::history
