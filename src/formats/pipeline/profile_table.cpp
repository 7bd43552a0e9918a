#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <map>
#include <tuple>

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/cells/number.hpp"
#include "formats/pipeline/pipeline_files.hpp"
#include "formats/table/chunks.hpp"
#include "formats/table/conventions.hpp"
#include "model/pipeline.hpp"

namespace gputally {
namespace {

constexpr const char* kProfileColumns =
    "Give the columns stage, instruction, frequency (MHz), time (s) and energy (J).";

/// Of the tables that we write. Perseus's have none.
constexpr int kProfileSchema = 1;

/// Those from `kRank` on may be absent.
enum ProfileField : std::uint8_t {
  kStage,
  kInstruction,
  kClock,
  kTime,
  kEnergy,
  kRank,
  kBlocking,
  kVersion
};

/// The names of each, with Perseus's first.
constexpr auto kProfileNames = std::to_array<std::string_view>(
    {"stage", "instruction", "frequency frequency_mhz clock_mhz", "time time_s", "energy energy_j",
     "rank", "blocking_power_w", "schema"});

std::optional<ProfileField> profile_field_named(std::string_view name) {
  for (std::size_t field = 0; field < kProfileNames.size(); ++field) {
    for (const std::string_view known : split(kProfileNames[field], ' ')) {
      if (folded(name) == folded(known)) return static_cast<ProfileField>(field);
    }
  }
  return std::nullopt;
}

std::string_view first_name(std::size_t field) { return split(kProfileNames[field], ' ').front(); }

using ProfileColumns = std::map<ProfileField, std::size_t>;

ProfileColumns find_profile_columns(const std::vector<std::string>& names) {
  ProfileColumns columns;
  for (std::size_t column = 0; column < names.size(); ++column) {
    const auto field = profile_field_named(names[column]);
    if (field && !columns.emplace(*field, column).second)
      throw InputError(fmt::format("two columns give the {}", first_name(*field)), "Keep one.");
  }
  for (const ProfileField field : {kStage, kInstruction, kClock, kTime, kEnergy}) {
    if (!columns.contains(field))
      throw InputError(fmt::format("there is no column {}", first_name(field)), kProfileColumns);
  }
  return columns;
}

class ProfileRows {
 public:
  ProfileRows(ProfileColumns columns, DecimalMark mark)
      : columns_(std::move(columns)), mark_(mark) {}

  void add(const Row& row) {
    if (columns_.contains(kVersion) &&
        parse_digits(row[columns_[kVersion]]).value_or(0) > kProfileSchema)
      throw Error("a newer gputally wrote this profile", "Upgrade gputally to read it.");
    const std::string_view name = row[columns_[kInstruction]];
    // Perseus's profiles time the loading of a batch too, and its plans leave that out.
    if (equals_ignoring_case(name, "load")) return;
    const InstructionCost cost{.stage = whole(row, kStage),
                               .instruction = instruction_for(name),
                               .clock_mhz = whole(row, kClock),
                               .time_s = number(row, kTime),
                               .energy_j = number(row, kEnergy)};
    check_cost(cost);
    auto& peers = rows_[{cost.stage, cost.instruction, -cost.clock_mhz}];
    const auto [kept, is_new] =
        peers.emplace(columns_.contains(kRank) ? whole(row, kRank) : 0, cost);
    if (kept->second.time_s != cost.time_s || kept->second.energy_j != cost.energy_j) {
      throw Error(fmt::format("stage {} has two {} rows at {} MHz, which differ", cost.stage,
                              name_of(cost.instruction), cost.clock_mhz),
                  "Keep one, such as their mean.");
    }
    if (columns_.contains(kBlocking) && !means_nothing(row[columns_[kBlocking]])) {
      const double power_w = number(row, kBlocking);
      check_blocking_power(power_w);
      mean_blocking_w_ += (power_w - mean_blocking_w_) / ++blocking_rows_;
    }
  }

  /// Ranks that share a stage wait for each other, so it takes as long as the slowest.
  [[nodiscard]] PipelineProfile profile() const {
    PipelineProfile profile;
    for (const auto& [key, peers] : rows_) {
      InstructionCost& shared = profile.costs.emplace_back(peers.begin()->second);
      shared.energy_j = 0;
      for (const auto& [rank, cost] : peers) {
        shared.time_s = std::max(shared.time_s, cost.time_s);
        shared.energy_j += cost.energy_j / static_cast<double>(peers.size());
      }
    }
    if (blocking_rows_ > 0) profile.blocking_power_w = mean_blocking_w_;
    return profile;
  }

 private:
  double number(const Row& row, ProfileField field) {
    const std::string_view cell = row[columns_[field]];
    const auto parsed = parse_number(cell, mark_);
    if (parsed) return parsed.value;
    if (parsed.status == CellStatus::kBlank) {
      throw Error(fmt::format("there is a hole: the {} is missing", first_name(field)),
                  "Fill it in, or remove the stage's rows at that clock.");
    }
    throw Error(fmt::format("the {} '{}' is not a plain number", first_name(field), excerpt(cell)),
                "Write it as in 1410 or 0.0425.");
  }

  int whole(const Row& row, ProfileField field) {
    const double value = number(row, field);
    if (value == std::floor(value) && std::abs(value) < 2e9) return static_cast<int>(value);
    throw Error(fmt::format("the {} {} is not a whole number", first_name(field), value),
                kProfileColumns);
  }

  ProfileColumns columns_;
  DecimalMark mark_;
  /// By stage, instruction and falling clock, and then by rank.
  std::map<std::tuple<int, Instruction, int>, std::map<int, InstructionCost>> rows_;
  double mean_blocking_w_ = 0;
  int blocking_rows_ = 0;
};

void add_profile_rows(Input& input, const TableShape& shape, ProfileRows& rows) {
  RowReader reader(shape);
  std::int64_t lines_before = shape.header.lines_before;
  for (Chunk chunk; read_table_chunk(input, shape, Chunk::kUsualBytes, chunk);) {
    for (reader.start(chunk); reader.next();) {
      try {
        if (reader.is_broken()) {
          throw Error(fmt::format("{}: {}", reader.fault(), excerpt(reader.text())),
                      "Give each row a cell for each column.");
        }
        rows.add(reader.row());
      } catch (const Error& error) {
        throw InputError(error.what(), error.remedy(), lines_before + reader.line_number());
      }
    }
    lines_before += static_cast<std::int64_t>(reader.line_count());
  }
}

}  // namespace

PipelineProfile parse_pipeline_profile(std::string_view text) {
  const auto knows = [](std::string_view name) { return profile_field_named(name).has_value(); };
  Input input = input_of(text);
  const auto header = find_header(input.peek_lines(std::size_t{64} << 10), knows, "");
  if (!header) throw InputError("it has no header of a pipeline's profile", kProfileColumns);
  ProfileColumns columns = find_profile_columns(header->names);
  const TableShape shape{.header = *header,
                         .rules = std::vector<ColumnRule>(header->names.size()),
                         .knows = knows,
                         .joins_split_rows = false};
  input.skip(header->bytes_before);
  const DecimalMark mark =
      settle_conventions(input, shape, {}, {}, {columns[kTime], columns[kEnergy]}).decimal_mark;

  ProfileRows rows(columns, mark);
  add_profile_rows(input, shape, rows);
  PipelineProfile profile = rows.profile();
  try {
    check_profile(profile);
  } catch (const Error& error) {
    throw InputError(error.what(), error.remedy());
  }
  return profile;
}

std::string pipeline_profile_csv(const PipelineProfile& profile) {
  const auto& blocking_w = profile.blocking_power_w;
  std::string text = fmt::format("stage,instruction,frequency,time,energy{},schema\n",
                                 blocking_w ? ",blocking_power_w" : "");
  const std::string blocking_cell = blocking_w ? fmt::format(",{}", *blocking_w) : "";
  for (const InstructionCost& cost : profile.costs) {
    fmt::format_to(std::back_inserter(text), "{},{},{},{},{}{},{}\n", cost.stage,
                   name_of(cost.instruction), cost.clock_mhz, cost.time_s, cost.energy_j,
                   blocking_cell, kProfileSchema);
  }
  return text;
}

}  // namespace gputally
