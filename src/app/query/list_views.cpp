#include <algorithm>
#include <utility>

#include <unistd.h>

#include "app/common/output.hpp"
#include "app/query/functions.hpp"
#include "app/query/query_command.hpp"
#include "app/query/views.hpp"
#include "base/output_file.hpp"
#include "report/screen.hpp"

namespace gputally {
namespace {

void write_entry(Screen& screen, std::string_view name, std::string_view type,
                 std::string_view meaning) {
  constexpr int kNameWidth = 25;
  constexpr int kIndent = 36;
  screen.write("  ").write(type.empty() ? name : padded_right(name, kNameWidth));
  screen.write(type, Style::kFaint).wrap(meaning, kIndent);
}

bool starts_as(const query::View& view, const query::View& other) {
  return view.columns.size() > other.columns.size() &&
         std::ranges::equal(std::span(view.columns).first(other.columns.size()), other.columns, {},
                            &rows::Heading::name, &rows::Heading::name);
}

std::string views_for_people() {
  Screen screen(terminal_at(STDOUT_FILENO));
  const query::View& jobs = query::all_views().front();
  for (const query::View& view : query::all_views()) {
    screen.write(view.name, Style::kBold).write(": ").wrap(view.meaning, 2);
    std::span columns(view.columns);
    if (starts_as(view, jobs)) {
      screen.wrap("The columns of jobs, and then:", 2);
      columns = columns.subspan(jobs.columns.size());
    }
    for (const rows::Heading& column : columns)
      write_entry(screen, column.name, query::sql_type(column.type), column.meaning);
    screen.gap();
  }
  screen.wrap("Functions, beside SQLite's usual ones", 0, Style::kBold);
  for (const query::FunctionHelp& function : query::function_help())
    write_entry(screen, function.call, "", function.meaning);
  screen.gap();
  screen.wrap("Times are seconds since 1970, and whatever is unknown is NULL.");
  return std::move(screen).take();
}

}  // namespace

void list_views(query::Format format) {
  if (format == query::Format::kTable) {
    write_file("-", views_for_people());
    return;
  }
  std::vector<std::vector<Value>> rows;
  for (const query::View& view : query::all_views()) {
    for (const rows::Heading& column : view.columns)
      rows.push_back({view.name, column.name, query::sql_type(column.type), column.meaning});
  }
  std::size_t next = 0;
  const auto next_row = [&](std::vector<Value>& row) {
    if (next < rows.size()) row = rows[next];
    return next++ < rows.size();
  };
  query::write_result({.columns = {"view", "column", "type", "meaning"}, .next_row = next_row},
                      format);
}

}  // namespace gputally
