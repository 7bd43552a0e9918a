#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/maybe.hpp"
#include "report/document.hpp"

/// How a document's values are spelt, for people and for programs.
namespace gputally {

/// Missing unless the value is a finite number.
Maybe<> number_in(const Value& value);

/// For people: `3.5 h`, `42%`, `unknown`. GPUs and GPU-hours are left for the label to name.
std::string readable(const Value& value, Unit unit, const Document& document);

/// Like `readable`, but names GPUs or GPU-hours where the fact's label does not.
std::string readable(const Fact& fact, const Document& document);

/// `45.2 kJ`.
std::string readable_energy(Maybe<> joules);
/// `250 W`.
std::string readable_power(Maybe<> watts);
/// `512 MiB`, `23.5 GiB`.
std::string readable_memory(Maybe<> mebibytes);
/// `12 ms`, `1.25 s`, `3 min 20 s`, `2 h 5 min`.
std::string readable_timing(Maybe<> seconds);

/// What is at stake in a finding, in a unit that suits a cluster or one short job.
struct Size {
  std::string figure;
  std::string_view symbol;
  std::string_view name;
};
std::vector<Size> sizes_of(const Finding& finding);

/// For programs: times become ISO 8601, and whole counts become integers.
Value exported(const Value& value, Unit unit, const Document& document);

/// Appends a flag or a finite number in full, as JSON spells it. False for anything else.
bool append_literal(std::string& text, const Value& value);

/// Whether a column of this unit lines up on the right.
constexpr bool is_quantity(Unit unit) { return unit != Unit::kText && unit != Unit::kTime; }

/// Throws std::logic_error if the table has no such column.
std::size_t column_index(const Table& table, std::string_view key);

/// Throws std::logic_error if two columns share a key or a row does not fit the columns.
void check_shape(const Table& table);

/// `a, b and c`.
std::string in_words(std::span<const std::string> items, std::string_view conjunction);

}  // namespace gputally
