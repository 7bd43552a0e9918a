#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/symbols.hpp"
#include "formats/samples/sample_batch.hpp"
#include "formats/samples/tables/reading_parser.hpp"
#include "formats/samples/tables/row_places.hpp"
#include "formats/samples/tables/table_spec.hpp"

namespace gputally {

/// What all the rows with the same labels share.
struct RowSource {
  /// The text of a run of neighbouring labels, in words, the last of which may be part of one.
  struct Run {
    std::uint32_t first_column = 0;
    std::uint32_t column_after = 0;
    std::int32_t bytes = 0;
    std::uint64_t last_mask = 0;
    std::vector<std::uint64_t> words;
  };

  /// Empty until a row of the tuned path has had these labels.
  std::vector<Run> runs;
  /// Matches no row until `runs` is set.
  std::uint32_t position = ~std::uint32_t{0};
  /// The source of the row that last came after one of these; the likeliest to come next again.
  std::uint32_t next = 0;
  /// The rows of all sources with the same number must stay in order.
  std::uint32_t device = 0;
  /// Its rows are of a MIG slice.
  bool is_slice = false;
  /// One for each series that a row feeds, as if the batch held this row alone, in columns of one.
  std::vector<SampleBlock> blocks;
  /// For the value in a long table, if its metric is known.
  std::optional<ReadingParser> value;
};

/// Finds the source of each row of a table. The numbers of its series belong to one batch.
class RowSources {
 public:
  explicit RowSources(const SampleTableSpec& spec);

  [[nodiscard]] const RowSource& operator[](std::uint32_t source) const { return sources_[source]; }
  [[nodiscard]] std::size_t device_count() const { return devices_.size(); }

  std::uint32_t find(const Row& row, std::uint32_t position, SampleBatch& batch);

  /// The same for the rows in a chunk that begin with `first_cells`. `places` may be null.
  void find_quickly(const CellList& first_cells, const RowPlace* places, std::uint32_t* found,
                    SampleBatch& batch);

  /// Between chunks, so that a long trace of short jobs does not fill the memory.
  void forget_if_many();

 private:
  std::uint32_t find_after_surprise(std::string_view text, const std::int32_t* offsets,
                                    std::uint32_t position, SampleBatch& batch);
  std::uint32_t find_key(const Row& row, std::uint32_t position, SampleBatch& batch);
  RowSource describe(const Row& row, std::uint32_t position, SampleBatch& batch);
  void add_blocks(RowSource& source, const SeriesLabels& labels, SampleBatch& batch) const;
  void forget();

  const SampleTableSpec& spec_;
  std::vector<std::size_t> label_columns_;
  /// Neighbouring labels are compared as one: the first column of each run, and the one after it.
  std::vector<std::pair<std::size_t, std::size_t>> label_runs_;
  /// Indexed by the symbols of `keys_`. The first matches no row.
  std::vector<RowSource> sources_;
  Symbols keys_;
  Symbols devices_;
  std::string key_;
  std::uint32_t last_ = 0;
};

}  // namespace gputally
