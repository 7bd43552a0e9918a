#include "bindings/analysis/arrow_table.hpp"

#include <array>
#include <bit>
#include <cerrno>
#include <cmath>
#include <span>
#include <utility>

#include "base/symbols.hpp"
#include "base/text.hpp"

namespace gputally::bindings {

struct ArrowTable::Column {
  std::string name;
  rows::Type type = rows::Type::kText;
  std::size_t length = 0;
  std::int64_t null_count = 0;
  /// Bits. No buffer is empty, since not every consumer takes a null pointer for one.
  std::vector<std::uint8_t> validity = std::vector<std::uint8_t>((length / 8) + 1);
  /// Numbers, flags as bits, the offsets of texts, or their places in the dictionary.
  std::vector<std::int64_t> words = std::vector<std::int64_t>(length + 1);
  std::string texts;
  std::shared_ptr<const Column> dictionary;

  [[nodiscard]] std::string_view text_at(std::size_t row) const {
    return std::string_view(texts).substr(words[row], words[row + 1] - words[row]);
  }
};

namespace {

using rows::Type;
using SharedColumn = std::shared_ptr<const ArrowTable::Column>;

void store_cell(ArrowTable::Column& column, std::size_t row, const rows::Cell& cell) {
  switch (column.type) {
    case Type::kText:
      column.texts += std::get<std::string_view>(cell);
      break;
    case Type::kWhole:
      column.words[row] = std::get<std::int64_t>(cell);
      break;
    case Type::kFlag:
      column.words[row / 64] |= std::get<std::int64_t>(cell) << (row % 64);
      break;
    case Type::kReal:
      column.words[row] = std::bit_cast<std::int64_t>(std::get<double>(cell));
      break;
    case Type::kTime:
      column.words[row] = std::llround(std::get<double>(cell) * 1e6);
      break;
  }
}

std::shared_ptr<ArrowTable::Column> filled_column(std::string name, Type type, std::size_t length,
                                                  const ArrowTable::CellAt& cell_at) {
  auto column = std::make_shared<ArrowTable::Column>(std::move(name), type, length);
  for (std::size_t row = 0; row < length; ++row) {
    if (const rows::Cell cell = cell_at(row); std::holds_alternative<std::monostate>(cell)) {
      ++column->null_count;
    } else {
      column->validity[row / 8] |= static_cast<std::uint8_t>(1U << (row % 8));
      store_cell(*column, row, cell);
    }
    if (type == Type::kText) column->words[row + 1] = std::ssize(column->texts);
  }
  return column;
}

/// What an exported schema or array points to. A consumer may keep any child without its parent.
template <typename Node>
struct Backing {
  SharedColumn column;
  std::array<const void*, 3> buffers{};
  std::vector<arrow::Owned<Node>> children;
  std::vector<Node*> child_pointers;
  arrow::Owned<Node> dictionary;
};

template <typename Node>
Backing<Node>& back(Node& node, const SharedColumn& column) {
  auto* backing = new Backing<Node>{.column = column};
  node.private_data = backing;
  node.release = [](Node* released) {
    delete static_cast<Backing<Node>*>(released->private_data);
    released->release = nullptr;
  };
  return *backing;
}

void describe(arrow::Schema& schema, const SharedColumn& column) {
  constexpr std::array kFormats{"U", "l", "b", "g", "tsu:UTC"};
  schema = {.format = kFormats.at(static_cast<std::size_t>(column->type)),
            .name = column->name.c_str(),
            .flags = arrow::kNullableFlag};
  back(schema, column);
}

void describe(arrow::Array& array, const SharedColumn& column) {
  array = {.length = static_cast<std::int64_t>(column->length),
           .null_count = column->null_count,
           .n_buffers = column->type == Type::kText ? 3 : 2};
  auto& buffers = back(array, column).buffers;
  buffers = {column->validity.data(), column->words.data(), column->texts.data()};
  array.buffers = buffers.data();
}

template <typename Node>
Backing<Node>& add_children(Node& table, std::span<const SharedColumn> columns) {
  Backing<Node>& backing = back(table, nullptr);
  backing.children.resize(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    Node& child = *backing.child_pointers.emplace_back(backing.children[i].get());
    describe(child, columns[i]);
    if (!columns[i]->dictionary) continue;
    child.dictionary = static_cast<Backing<Node>*>(child.private_data)->dictionary.get();
    describe(*child.dictionary, columns[i]->dictionary);
  }
  table.n_children = std::ssize(columns);
  table.children = backing.child_pointers.data();
  return backing;
}

struct OneBatch {
  ArrowTable table;
  arrow::Owned<arrow::Array> batch;

  static OneBatch& of(const arrow::Stream* stream) {
    return *static_cast<OneBatch*>(stream->private_data);
  }
};

}  // namespace

void ArrowTable::add(std::string name, Type type, const CellAt& cell_at) {
  columns_.push_back(filled_column(std::move(name), type, row_count_, cell_at));
}

void ArrowTable::add_names(std::string name, const CellAt& cell_at) {
  Symbols names;
  auto column = filled_column(std::move(name), Type::kWhole, row_count_, [&](std::size_t row) {
    const rows::Cell cell = cell_at(row);
    const auto* text = std::get_if<std::string_view>(&cell);
    if (text == nullptr || text->empty()) return rows::Cell();
    return rows::Cell(std::int64_t{names.intern(*text)} - 1);
  });
  std::string clean;
  column->dictionary = filled_column("", Type::kText, names.size() - 1, [&](std::size_t entry) {
    return std::string_view(clean = to_clean_utf8(names[static_cast<Symbol>(entry + 1)]));
  });
  columns_.push_back(std::move(column));
}

const std::string& ArrowTable::name(std::size_t column) const { return columns_.at(column)->name; }

Type ArrowTable::type(std::size_t column) const {
  return columns_.at(column)->dictionary ? Type::kText : columns_[column]->type;
}

rows::Cell ArrowTable::cell(std::size_t column, std::size_t row) const {
  const Column& held = *columns_.at(column);
  if (((held.validity[row / 8] >> (row % 8)) & 1) == 0) return {};
  if (held.dictionary) return held.dictionary->text_at(held.words[row]);
  if (held.type == Type::kText) return held.text_at(row);
  if (held.type == Type::kReal) return std::bit_cast<double>(held.words[row]);
  return held.type == Type::kFlag ? (held.words[row / 64] >> (row % 64)) & 1 : held.words[row];
}

arrow::Schema ArrowTable::schema() const {
  arrow::Schema schema{.format = "+s", .name = ""};
  add_children(schema, columns_);
  return schema;
}

arrow::Stream ArrowTable::stream() const {
  arrow::Array batch{.length = static_cast<std::int64_t>(row_count_), .n_buffers = 1};
  batch.buffers = add_children(batch, columns_).buffers.data();
  return {.get_schema =
              [](arrow::Stream* stream, arrow::Schema* schema) {
                try {
                  *schema = OneBatch::of(stream).table.schema();
                } catch (const std::bad_alloc&) {
                  return ENOMEM;
                }
                return 0;
              },
          .get_next =
              [](arrow::Stream* stream, arrow::Array* next) {
                // The second time it is a released one, which marks the end.
                *next = std::exchange(*OneBatch::of(stream).batch.get(), {});
                return 0;
              },
          .get_last_error = [](arrow::Stream* /*stream*/) { return "out of memory"; },
          .release =
              [](arrow::Stream* stream) {
                delete &OneBatch::of(stream);
                stream->release = nullptr;
              },
          .private_data = new OneBatch{.table = *this, .batch = arrow::Owned(batch)}};
}

}  // namespace gputally::bindings
