// Data frames. Arrow's layouts come from a library and are trusted, so a case gives only the
// values.

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "formats/arrow/arrow_cells.hpp"
#include "formats/arrow/arrow_source.hpp"
#include "formats/cells/date_time.hpp"
#include "formats/cells/duration.hpp"
#include "formats/table/dialect.hpp"
#include "harness.hpp"

namespace gputally::fuzz {
namespace {

using Cells = std::vector<std::string_view>;

constexpr std::string_view kNull = "null";

/// The bytes are a data frame's value, of each of Arrow's types that has a fixed width.
void read_frame_cell(const Case& input) {
  constexpr std::string_view kFormats =
      "b c C s S i I l L e f g w:16 tdD tdm tts ttm ttu ttn tss: tsm:UTC tsu: tsn:UTC tDs tDm tDu "
      "tDn tin _pli128 d:9,3,32 d:18,-4,64 d:38,10 d:38,38 d:76,40,256";
  std::string value(input.text());
  value.resize(32);
  std::array<const void*, 2> buffers{nullptr, value.data()};
  for (const std::string_view each : split(kFormats, ' ')) {
    const std::string format(each);
    std::string cell;
    arrow::cell_writer({.format = format.c_str()})({.length = 1, .buffers = buffers.data()}, 0,
                                                   cell);
    parse_date_time(cell, date_order_shown_by(cell));
    parse_duration(cell, kMinute, decimal_mark_shown_by(cell));
  }
}

/// One array and its type. Each buffer has just its size, so that ASan sees a read past its end.
struct Node {
  Node(const char* format, std::size_t length)
      : type{.format = format, .name = "cell"},
        array{.length = static_cast<std::int64_t>(length)} {}

  template <typename T>
  void add_buffer(const std::vector<T>& values) {
    const auto bytes = std::as_bytes(std::span(values));
    buffers.push_back(memory.emplace_back(bytes.begin(), bytes.end()).data());
    array.buffers = buffers.data();
  }

  void add_validity(const Cells& cells) {
    std::vector<std::uint8_t> bits((cells.size() + 7) / 8);
    for (std::size_t i = 0; i < cells.size(); ++i)
      bits[i / 8] |= cells[i] == kNull ? 0U : 1U << (i % 8);
    array.null_count = std::ranges::count(cells, kNull);
    add_buffer(bits);
  }

  void add_child(Node& child) {
    child_types.push_back(&child.type);
    child_arrays.push_back(&child.array);
    type.n_children = array.n_children = std::ssize(child_types);
    type.children = child_types.data();
    array.children = child_arrays.data();
  }

  arrow::Schema type;
  arrow::Array array;
  std::deque<std::vector<std::byte>> memory;
  std::vector<const void*> buffers;
  std::vector<arrow::Schema*> child_types;
  std::vector<arrow::Array*> child_arrays;
};

/// Lays the same cells out in each of the ways that Arrow has for text.
class Layouts {
 public:
  template <typename Offset>
  Node& texts(const char* format, const Cells& cells) {
    Node& node = nullable(format, cells);
    std::vector<Offset> ends{0};
    std::vector<char> letters;
    for (const std::string_view cell : cells) {
      letters.insert(letters.end(), cell.begin(), cell.end());
      ends.push_back(static_cast<Offset>(letters.size()));
    }
    node.add_buffer(ends);
    node.add_buffer(letters);
    return node;
  }

  Node& views(const Cells& cells) {
    constexpr std::size_t kLongestInline = 12;
    Node& node = nullable("vu", cells);
    std::vector<std::array<std::int32_t, 4>> views;
    std::array<std::vector<char>, 2> stores;
    for (const std::string_view cell : cells) {
      const std::size_t store = views.size() % stores.size();
      std::vector<char>& letters = stores.at(store);
      auto& view = views.emplace_back(std::array{static_cast<std::int32_t>(cell.size()), 0,
                                                 static_cast<std::int32_t>(store),
                                                 static_cast<std::int32_t>(letters.size())});
      if (cell.size() > kLongestInline)
        letters.insert(letters.end(), cell.begin(), cell.end());
      else if (!cell.empty())
        std::memcpy(&view[1], cell.data(), cell.size());
    }
    node.add_buffer(views);
    for (const auto& letters : stores) node.add_buffer(letters);
    return node;
  }

  Node& dictionary(const Cells& cells) {
    Node& node = nullable("i", cells);
    Node& entries = views({cells.rbegin(), cells.rend()});
    std::vector<std::int32_t> places;
    for (auto left = static_cast<std::int32_t>(cells.size()); left > 0; --left)
      places.push_back(left - 1);
    node.add_buffer(places);
    node.type.dictionary = &entries.type;
    node.array.dictionary = &entries.array;
    return node;
  }

  template <typename Offset>
  Node& lists(const char* format, const Cells& cells) {
    Node& node = nullable(format, cells);
    std::vector<Offset> ends{0};
    Cells items;
    for (const std::string_view cell : cells) {
      for (const std::string_view item : split(cell, ',')) items.push_back(item);
      ends.push_back(static_cast<Offset>(items.size()));
    }
    node.add_buffer(ends);
    Node& child = texts<Offset>(sizeof(Offset) == 4 ? "u" : "U", items);
    child.array.null_count = 0;
    node.add_child(child);
    return node;
  }

  Node& runs(const Cells& cells) {
    Cells values;
    std::vector<std::int32_t> ends;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (i + 1 < cells.size() && cells[i + 1] == cells[i]) continue;
      values.push_back(cells[i]);
      ends.push_back(static_cast<std::int32_t>(i + 1));
    }
    Node& run_ends = nullable("i", Cells(values.size()));
    run_ends.add_buffer(ends);
    Node& node = nodes_.emplace_back("+r", cells.size());
    node.add_child(run_ends);
    node.add_child(dictionary(values));
    return node;
  }

 private:
  Node& nullable(const char* format, const Cells& cells) {
    Node& node = nodes_.emplace_back(format, cells.size());
    node.add_validity(cells);
    return node;
  }

  std::deque<Node> nodes_;
};

/// A table's rows, `rows_in_batch` at a time.
struct Batches {
  const Node& table;
  std::int64_t rows_in_batch = 1;
  std::int64_t next_row = 0;

  arrow::Stream stream() {
    return {.get_schema =
                [](arrow::Stream* self, arrow::Schema* type) {
                  *type = static_cast<Batches*>(self->private_data)->table.type;
                  return 0;
                },
            .get_next =
                [](arrow::Stream* self, arrow::Array* batch) {
                  *batch = static_cast<Batches*>(self->private_data)->take();
                  return 0;
                },
            .private_data = this};
  }

  arrow::Array take() {
    if (next_row == table.array.length) return {};
    arrow::Array batch = table.array;
    batch.length = std::min(rows_in_batch, table.array.length - next_row);
    batch.offset = std::exchange(next_row, next_row + batch.length);
    batch.release = [](arrow::Array* self) { self->release = nullptr; };
    return batch;
  }
};

/// Each line is a cell, and must come back from every layout. `skip` slices the first rows off.
void read_frame(const Case& input) {
  const auto number = [&](const char* name) {
    return parse_digits(input.option(name)).value_or(0);
  };
  Cells cells;
  for (const std::string_view line : split(input.text(), '\n')) cells.push_back(line);
  const std::int64_t skipped = std::min(number("skip"), std::ssize(cells));
  Layouts lay;
  Node table("+s", cells.size() - skipped);
  for (Node* column :
       {&lay.texts<std::int32_t>("u", cells), &lay.texts<std::int64_t>("U", cells),
        &lay.views(cells), &lay.dictionary(cells), &lay.runs(cells),
        &lay.lists<std::int32_t>("+l", cells), &lay.lists<std::int64_t>("+L", cells)}) {
    column->array.offset = skipped;
    column->array.length -= skipped;
    table.add_child(*column);
  }

  const auto row_of = [&](std::string_view cell) {
    const std::vector row(table.child_types.size(), cell == kNull ? "" : csv_quoted(cell));
    return fmt::format("{}\n", fmt::join(row, ","));
  };
  std::string expected = row_of("cell");
  for (const std::string_view cell : std::span(cells).subspan(skipped)) expected += row_of(cell);

  Batches batches{.table = table, .rows_in_batch = 1 + (number("batch") % 100)};
  arrow::Stream stream = batches.stream();
  const auto source = arrow::as_csv(arrow::Owned(stream));
  std::vector<char> buffer(16 + (number("buffer") % 4096));
  std::string csv;
  while (const std::size_t count = source->read(buffer)) csv.append(buffer.data(), count);
  expect(csv == expected, "a data frame's cells do not come back as they were");
}

constexpr auto kFrameReaders = std::to_array<Reader>({
    {.family = "frames", .name = "frame-cell", .read = read_frame_cell},
    {.family = "frames", .name = "frame", .read = read_frame},
});

}  // namespace

std::span<const Reader> frame_readers() { return kFrameReaders; }

}  // namespace gputally::fuzz
