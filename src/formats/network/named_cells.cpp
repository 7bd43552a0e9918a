#include "formats/network/named_cells.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/cells/number.hpp"
#include "formats/io/files.hpp"
#include "formats/table/chunks.hpp"

namespace gputally::predict::reading {
namespace {

constexpr const char* kAsPublished = "Give the table as it was published.";
/// The largest of the published tables has 5,075.
constexpr std::int64_t kMostMeasuredLines = 100'000;

TableShape shape_of_named_table(Input& input) {
  const std::string_view head = input.peek_lines(std::size_t{64} << 10);
  const auto outline = outline_table(head);
  if (!outline) throw InputError("it is not a table", kAsPublished);
  const KnowsColumn knows = [names = outline->first_row](std::string_view name) {
    return !name.empty() && std::ranges::find(names, name) != names.end();
  };
  const auto header = find_header(head, knows, "");
  if (!header) throw InputError("it has no header", kAsPublished);
  input.skip(header->bytes_before);
  return {.header = *header,
          .rules = std::vector<ColumnRule>(header->names.size()),
          .knows = knows,
          .joins_split_rows = false};
}

}  // namespace

std::string_view NamedCells::text(std::string_view column) const {
  const auto found = std::ranges::find_if(
      names_, [&](const std::string& name) { return equals_ignoring_case(name, column); });
  if (found == names_.end())
    throw InputError(fmt::format("there is no column '{}'", column), kAsPublished);
  return row_[static_cast<std::size_t>(found - names_.begin())];
}

double NamedCells::positive(std::string_view column) const {
  const auto parsed = parse_number(text(column), DecimalMark::kPoint);
  if (parsed && parsed.value > 0) return parsed.value;
  throw InputError(fmt::format("{} is '{}', not a number above 0", column, excerpt(text(column))),
                   kAsPublished);
}

int NamedCells::count(std::string_view column) const {
  const double value = positive(column);
  if (value == std::floor(value) && value <= 1e9) return static_cast<int>(value);
  throw InputError(fmt::format("{} is {}, not a count", column, value), kAsPublished);
}

void for_each_named_row(const std::filesystem::path& path,
                        const std::function<void(const NamedCells&)>& visit) {
  if (!std::filesystem::exists(path)) return;
  Progress progress(0);
  Input input = open_text({.path = path.string()}, progress);
  std::int64_t line = 1;
  try {
    const TableShape shape = shape_of_named_table(input);
    RowReader reader(shape);
    std::int64_t lines_before = shape.header.lines_before;
    for (Chunk chunk; read_table_chunk(input, shape, Chunk::kUsualBytes, chunk);) {
      for (reader.start(chunk); reader.next();) {
        line = lines_before + reader.line_number();
        if (reader.is_broken()) throw InputError(std::string(reader.fault()), kAsPublished);
        if (line > kMostMeasuredLines) {
          throw InputError(
              fmt::format("the table has more than {}", counted(kMostMeasuredLines, "line")),
              kAsPublished);
        }
        visit(NamedCells(shape.header.names, reader.row()));
      }
      lines_before += static_cast<std::int64_t>(reader.line_count());
    }
  } catch (const Error& error) {
    throw Error(fmt::format("{}:{}: {}", excerpt(path.string(), 200), line, error.what()),
                error.remedy());
  }
}

}  // namespace gputally::predict::reading
