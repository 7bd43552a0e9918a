#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <utility>

#include <fmt/format.h>

#include "formats/samples/tables/device_name.hpp"
#include "formats/samples/tables/range_count.hpp"
#include "formats/samples/tables/reading_parser.hpp"
#include "formats/samples/tables/table_formats.hpp"
#include "formats/samples/tables/wide_merge.hpp"
#include "formats/samples/tables/wide_tile.hpp"

namespace gputally {
namespace {

/// Which column of the batch each cell of each file goes to. A device's columns are neighbours.
struct WideLayout {
  struct Device {
    std::string name;
    bool is_node = false;
    std::vector<Metric> metrics;
    std::uint32_t first_value = 0;
  };
  struct Cells {
    std::vector<std::uint32_t> columns;
    /// For each of those, its column in the batch.
    std::vector<std::uint32_t> places;
    /// The first of each run of neighbouring `columns`, as an index into them, and then their end.
    std::vector<std::size_t> runs;
  };

  explicit WideLayout(std::vector<WideFile> wide_files);

  std::vector<WideFile> files;
  std::vector<Device> devices;
  std::vector<Cells> cells_of_file;
  std::uint32_t row_values = 0;
};

WideLayout::WideLayout(std::vector<WideFile> wide_files) : files(std::move(wide_files)) {
  std::map<std::pair<bool, std::string_view>, std::uint32_t> device_of;
  for (const WideFile& file : files) {
    const bool is_node = is_of_node(file.metric);
    auto& cells = cells_of_file.emplace_back();
    for (std::size_t column = file.time_column + 1; column < file.shape.width(); ++column) {
      const std::string& name = file.shape.header.names[column];
      if (name.empty()) continue;
      const auto [device, is_new] = device_of.try_emplace({is_node, name}, devices.size());
      if (is_new) devices.push_back({.name = name, .is_node = is_node});
      std::vector<Metric>& metrics = devices[device->second].metrics;
      const auto place = std::ranges::lower_bound(metrics, file.metric);
      if (place == metrics.end() || *place != file.metric) metrics.insert(place, file.metric);
      if (cells.columns.empty() || cells.columns.back() + 1 != column)
        cells.runs.push_back(cells.columns.size());
      cells.columns.push_back(static_cast<std::uint32_t>(column));
      cells.places.push_back(device->second);
    }
    cells.runs.push_back(cells.columns.size());
  }
  for (Device& device : devices) {
    device.first_value = row_values;
    row_values += static_cast<std::uint32_t>(device.metrics.size());
  }
  // Until now, a cell's place was the number of its device.
  for (std::size_t file = 0; file < files.size(); ++file) {
    for (std::uint32_t& place : cells_of_file[file].places) {
      const Device& device = devices[place];
      const auto rank =
          std::ranges::find(device.metrics, files[file].metric) - device.metrics.begin();
      place = device.first_value + static_cast<std::uint32_t>(rank);
    }
  }
}

SeriesLabels labels_of(const WideLayout::Device& device, const ReadOptions& options) {
  if (device.is_node) return {.node = device.name, .is_node = true};
  const DeviceName name(device.name);
  const bool is_node_alone = name.gpu == device.name;
  if (is_node_alone) return {.node = device.name};
  return {.node = name.node.empty() ? options.node : name.node, .gpu = name.gpu, .uuid = name.uuid};
}

/// Parses chunks of wide files. Each thread needs its own.
class WideSamples {
 public:
  WideSamples(const WideLayout& layout, const ReadOptions& options, ParsePath path)
      : layout_(layout), options_(options), path_(path) {
    for (const WideLayout::Cells& cells : layout.cells_of_file) tiles_.emplace_back(cells.places);
  }

  void parse(const Chunk& chunk, SampleBatch& batch) {
    const auto& rows = std::any_cast<const WideRows&>(chunk.context);
    batch.counts.resize(layout_.files.size());
    for (std::size_t file = 0; file < layout_.files.size(); ++file)
      batch.counts[file].lines = rows.line_counts[file];
    batch.has_local_times = rows.has_local_times;
    batch.times_ms = rows.times_ms;
    batch.values.assign(rows.times_ms.size() * layout_.row_values, kNoReading);
    for (std::size_t at = 0; at < rows.lines.size(); ++at) {
      // A line by itself keeps the index of its cells small enough for the nearest cache.
      line_.clear();
      line_.append(chunk.text_of(chunk.records[at]));
      if (!read_tuned(rows.lines[at], batch))
        read_plain(rows.lines[at], chunk.records[at].line, batch);
    }
    for (WideTile& tile : tiles_) tile.move_to(batch);
    if (!rows.times_ms.empty()) add_blocks(batch);
  }

 private:
  /// `read` takes a parser, the cells and where their readings go, and returns how many are
  /// missing.
  void store(const WideRows::Line& line, std::size_t row, SampleBatch& batch, auto read) {
    const WideFile& file = layout_.files[line.file];
    batch.missing[index_of(file.metric)] +=
        read(ReadingParser(file.measure(), file.stamps.conventions.decimal_mark),
             layout_.cells_of_file[line.file], tiles_[line.file].add_row(row, batch));
    ++batch.counts[line.file].rows;
  }

  bool read_tuned(const WideRows::Line& line, SampleBatch& batch) {
    const TableShape& shape = layout_.files[line.file].shape;
    const std::string_view text = line_.text();
    if (path_ != ParsePath::kTuned || !line.row || !text.ends_with('\n') || contains(text, "\""))
      return false;
    find_separators(line_, shape.header.dialect.delimiter.front(), separators_);
    if (std::cmp_not_equal(separators_.line_ends.back(), shape.width())) return false;
    store(line, *line.row, batch,
          [&](const ReadingParser& parser, const WideLayout::Cells& cells, Fixed* readings) {
            std::int64_t missing = 0;
            for (std::size_t run = 0; run + 1 < cells.runs.size(); ++run) {
              const std::size_t first = cells.runs[run];
              missing += parser.read_quickly({.text = text,
                                              .offsets = &separators_.offsets[cells.columns[first]],
                                              .count = cells.runs[run + 1] - first},
                                             readings + first);
            }
            return missing;
          });
    return true;
  }

  void read_plain(const WideRows::Line& line, std::int64_t line_number, SampleBatch& batch) {
    const WideFile& file = layout_.files[line.file];
    RowReader rows(file.shape);
    rows.start(line_);
    if (!rows.next()) return;
    const auto reject = [&](std::string_view reason) {
      ++batch.counts[line.file].rows;
      batch.counts[line.file].reject(line_number, reason, rows.text());
    };
    if (rows.is_broken()) {
      reject(rows.fault());
    } else if (!line.row) {
      reject(kUnreadableTime);
    } else if (!line_.text().ends_with('\n') &&
               file.torn_end.is_torn(rows.row()[file.shape.width() - 1])) {
      reject(TornEnd::kReason);
    } else {
      store(line, *line.row, batch,
            [&](const ReadingParser& parser, const WideLayout::Cells& cells, Fixed* readings) {
              std::int64_t missing = 0;
              for (std::size_t at = 0; at < cells.columns.size(); ++at) {
                readings[at] = parser.read(rows.row()[cells.columns[at]]);
                missing += readings[at] == kNoReading ? 1 : 0;
              }
              return missing;
            });
    }
  }

  void add_blocks(SampleBatch& batch) {
    if (blocks_.empty()) {
      for (const WideLayout::Device& device : layout_.devices) {
        blocks_.push_back({.series = batch.series_of(labels_of(device, options_)),
                           .metric_list = batch.metric_list_of(device.metrics),
                           .first_time = 0,
                           .first_value = device.first_value,
                           .row_stride = 1,
                           .skips_empty_rows = true});
      }
    }
    batch.blocks = blocks_;
    for (SampleBlock& block : batch.blocks) {
      block.rows = block.metric_stride = static_cast<std::uint32_t>(batch.times_ms.size());
      block.first_value *= block.metric_stride;
    }
  }

  const WideLayout& layout_;
  const ReadOptions& options_;
  ParsePath path_;
  Chunk line_;
  Separators separators_;
  /// One for each file.
  std::vector<WideTile> tiles_;
  std::vector<SampleBlock> blocks_;
};

SampleReader::File describe(const WideFile& file, std::size_t devices,
                            std::vector<Notice> notices) {
  const Header& header = file.shape.header;
  return {.format = "acme-wide",
          .columns = {{.column = to_clean_utf8(header.names[file.time_column]),
                       .meaning = file.stamps.description()},
                      {.column = counted(static_cast<std::int64_t>(devices), "other column"),
                       .meaning = fmt::format("{} of one {} each", file.measure().description(),
                                              is_of_node(file.metric) ? "node" : "GPU")}},
          .notices = std::move(notices),
          .lines_before = header.lines_before};
}

}  // namespace

SampleReader open_wide_tables(std::vector<SampleSource> sources, const ReadOptions& options,
                              ParsePath path) {
  std::vector<WideFile> files;
  std::vector<Input> inputs;
  std::vector<std::vector<Notice>> notices;
  for (SampleSource& source : sources) {
    auto file = find_wide_file(source, options);
    if (!file) throw WrongKindOfInput("this is not a table with a column for each device", "");
    start_wide_file(*file, source.input, options);
    if (!files.empty() && file->stamps.clock != files.front().stamps.clock) {
      throw Error(
          fmt::format("of {} and {}, one has dates and the other counts from an unknown origin",
                      files.front().path, file->path),
          "Report on them one at a time.");
    }
    notices.push_back(range_warnings(*file, source.input));
    files.push_back(std::move(*file));
    inputs.push_back(std::move(source.input));
  }
  const auto layout = std::make_shared<const WideLayout>(std::move(files));
  const auto merge =
      std::make_shared<WideMerge>(layout->files, std::move(inputs), layout->row_values);

  SampleReader reader{
      .clock = layout->files.front().stamps.clock,
      .read_chunk = [layout, merge](std::size_t bytes,
                                    Chunk& chunk) { return merge->read_chunk(bytes, chunk); },
      .make_parser = [layout, &options, path]() -> ParseSamples {
        return [layout, parser = std::make_shared<WideSamples>(*layout, options, path)](
                   const Chunk& chunk, SampleBatch& batch) { parser->parse(chunk, batch); };
      },
      .find_cut = std::bind_front(&WideMerge::find_cut, merge),
      .confine = std::bind_front(&WideMerge::confine, merge)};
  for (std::size_t file = 0; file < layout->files.size(); ++file)
    reader.files.push_back(describe(layout->files[file], layout->cells_of_file[file].columns.size(),
                                    std::move(notices[file])));
  return reader;
}

const SampleFormat kWideTables{
    .recognise =
        [](SampleSource& source, const ReadOptions& options) {
          return find_wide_file(source, options).has_value();
        },
    .open =
        [](std::vector<SampleSource> sources, const ReadOptions& options) {
          return open_wide_tables(std::move(sources), options, ParsePath::kTuned);
        },
    .is_read_in_step = true};

}  // namespace gputally
