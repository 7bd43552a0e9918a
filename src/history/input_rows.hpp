#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "ingest/job_records.hpp"
#include "store/database.hpp"

/// What became of each imported file, from which a report infers the period that is covered.
namespace gputally::history {

/// Stands for an input that is not in the store.
inline constexpr std::int64_t kNoRow = 0;

/// In the order of the table's columns.
inline constexpr std::array kExtentEdges{&Extent::first_arrival_s, &Extent::last_arrival_s,
                                         &Extent::first_start_s,   &Extent::last_start_s,
                                         &Extent::first_end_s,     &Extent::last_end_s,
                                         &Extent::taken_s};

/// What is known of an input's content as a whole.
struct Outline {
  /// The same for the same records, whatever their file is called.
  std::int64_t fingerprint = 0;
  Maybe<> first_s;
  Maybe<> last_s;
};

/// One for each of the table's inputs.
std::vector<Outline> outline_inputs(const JobTable& table);

/// Whether the store holds all of such an input.
bool is_imported(store::Database& database, const Outline& outline);

/// Gives the new row.
std::int64_t write_input(store::Database& database, const InputReport& input,
                         const InputTraits& traits, const Outline& outline);

/// `rows` has one for each input. A notice about none of them is kept with each.
void write_notices(store::Database& database, const std::vector<Notice>& notices,
                   std::span<const std::int64_t> rows);

/// Appends the inputs to the table with their notices, and gives their traits.
std::vector<InputTraits> read_inputs(store::Database& database, std::span<const std::int64_t> rows,
                                     JobTable& table);

}  // namespace gputally::history
