#include <algorithm>
#include <iterator>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "report/render.hpp"
#include "report/screen.hpp"
#include "report/values.hpp"

namespace gputally {
namespace {

constexpr std::ptrdiff_t kScreenLines = 40;
constexpr std::size_t kTopRows = 5;
constexpr std::size_t kTopFindings = 3;
constexpr int kWidestCell = 28;
constexpr std::size_t kHeadingRows = 2;
constexpr int kNarrowestName = 14;
/// On a narrower screen, so many names would be cut that they take several lines instead.
constexpr int kFewestColumnsToCut = 60;
constexpr int kCellGap = 2;
constexpr int kBlockGap = 4;

/// A small table whose cells are all text already.
struct Block {
  struct Strip {
    std::vector<std::string> cells;
    bool is_quantity = false;
    Style style = Style::kPlain;
    int width = 0;

    void add(std::string cell) {
      width = std::max(width, display_width(cell));
      cells.push_back(std::move(cell));
    }
  };

  std::string title;
  std::vector<Strip> strips;

  [[nodiscard]] std::size_t height() const { return strips.front().cells.size(); }
  [[nodiscard]] bool starts_blank() const {
    return std::ranges::all_of(strips, [](const Strip& strip) { return strip.cells[0].empty(); });
  }
  [[nodiscard]] int width() const {
    int total = -kCellGap;
    for (const Strip& strip : strips) total += strip.width + kCellGap;
    return total;
  }
};

int width_side_by_side(const std::vector<Block>& blocks) {
  int total = -kBlockGap;
  for (const Block& block : blocks) total += block.width() + kBlockGap;
  return total;
}

/// A block with a title starts with headings.
void write_row(Screen& screen, const Block& block, std::size_t row) {
  for (const Block::Strip& strip : block.strips) {
    if (&strip != &block.strips.front()) screen.write(padded_left("", kCellGap));
    const std::string cell = row < block.height() ? fitted(strip.cells[row], strip.width) : "";
    screen.write((strip.is_quantity ? padded_left : padded_right)(cell, strip.width),
                 row < kHeadingRows && !block.title.empty() ? Style::kFaint : strip.style);
  }
  screen.write(padded_left("", kBlockGap));
}

void write_side_by_side(Screen& screen, const std::vector<Block>& blocks) {
  screen.gap();
  if (!blocks.front().title.empty()) {
    for (const Block& block : blocks) {
      const int room = &block == &blocks.back()
                           ? screen.columns() - width_side_by_side(blocks) + block.width()
                           : block.width();
      const std::string title = fitted(block.title, room);
      screen.write(title, Style::kBold);
      screen.write(padded_left("", room + kBlockGap - display_width(title)));
    }
    screen.end_line();
  }
  const std::size_t height = std::ranges::max(blocks | std::views::transform(&Block::height));
  for (std::size_t row = 0; row < height; ++row) {
    if (row == 0 && std::ranges::all_of(blocks, &Block::starts_blank)) continue;
    for (const Block& block : blocks) write_row(screen, block, row);
    screen.end_line();
  }
}

void fold_cells(Block& block) {
  Block folded = block;
  const std::size_t first = block.title.empty() ? 0 : kHeadingRows;
  for (Block::Strip& strip : folded.strips) strip.cells.resize(first);
  for (std::size_t row = first; row < block.height(); ++row) {
    std::size_t height = folded.height() + 1;
    for (std::size_t i = 0; i < block.strips.size(); ++i) {
      std::vector<std::string>& cells = folded.strips[i].cells;
      std::ranges::move(wrapped_lines(block.strips[i].cells[row], block.strips[i].width),
                        std::back_inserter(cells));
      height = std::max(height, cells.size());
    }
    for (Block::Strip& strip : folded.strips) strip.cells.resize(height);
  }
  block = std::move(folded);
}

/// Narrows the names first, then drops columns from the right. A figure is never cut.
void narrow(Block& block, int columns) {
  while (block.width() > columns) {
    auto& widest = *std::ranges::max_element(
        block.strips, {}, [](const Block::Strip& s) { return s.is_quantity ? 0 : s.width; });
    if (!widest.is_quantity && widest.width > kNarrowestName) {
      --widest.width;
    } else if (block.strips.size() > 1) {
      block.strips.pop_back();
    } else {
      break;
    }
  }
  if (columns < kFewestColumnsToCut) fold_cells(block);
}

void write_heading(Screen& screen, const Document& document) {
  if (document.simulated) screen.write("SIMULATED", Style::kWarning).write(" ");
  screen.wrap(document.title, 0, Style::kBold);
  screen.wrap(document.subtitle, 0, Style::kFaint);
  if (document.answer.empty()) return;
  screen.gap();
  screen.wrap(fmt::to_string(fmt::join(document.answer, " ")));
}

std::vector<Block> fact_blocks(const std::vector<const Fact*>& facts, std::size_t height,
                               const Document& document) {
  std::vector<Block> blocks;
  for (std::size_t i = 0; i < facts.size(); ++i) {
    if (i % height == 0) {
      blocks.push_back({.strips = {{}, {.is_quantity = true, .style = Style::kBold}}});
    }
    blocks.back().strips[0].add(facts[i]->label);
    blocks.back().strips[1].add(fitted(readable(*facts[i], document), kWidestCell));
  }
  return blocks;
}

void write_facts(Screen& screen, const Document& document) {
  std::vector<const Fact*> facts;
  for (const Section& section : document.sections) {
    for (const Fact& fact : section.facts) {
      if (fact.prominence == Prominence::kSummary) facts.push_back(&fact);
    }
  }
  for (std::size_t height = 1; height <= facts.size(); ++height) {
    std::vector<Block> blocks = fact_blocks(facts, height, document);
    if (blocks.size() > 1 && width_side_by_side(blocks) > screen.columns()) continue;
    narrow(blocks.front(), screen.columns());
    write_side_by_side(screen, blocks);
    return;
  }
}

/// A heading of several words takes two rows, split at the space nearest its middle.
void add_heading(Block::Strip& strip, std::string_view label) {
  const std::size_t middle = label.size() / 2;
  const std::size_t before = label.rfind(' ', middle);
  const std::size_t after = label.find(' ', middle);
  const bool is_before = before != std::string_view::npos && middle - before < after - middle;
  const std::size_t space = is_before ? before : after;
  const bool is_split = space != std::string_view::npos;
  strip.add(fitted(is_split ? label.substr(0, space) : "", kWidestCell));
  strip.add(fitted(is_split ? label.substr(space + 1) : label, kWidestCell));
}

std::size_t rows_shown(const Table& table) {
  return table.is_shown_whole ? table.rows.size() : std::min(table.rows.size(), kTopRows);
}

Block::Strip strip_of(const Table& table, std::string_view key, const Document& document) {
  const std::size_t index = column_index(table, key);
  const Column& column = table.columns[index];
  Block::Strip strip{.is_quantity = is_quantity(column.unit)};
  add_heading(strip, column.label);
  for (const auto& row : table.rows | std::views::take(rows_shown(table))) {
    strip.add(fitted(readable(row[index], column.unit, document), kWidestCell));
  }
  return strip;
}

Block table_block(const Table& table, const Document& document) {
  check_shape(table);
  Block block{.title = table.title.empty() ? table.key : table.title};
  if (rows_shown(table) < table.rows.size()) {
    block.title += fmt::format(" ({} of {})", kTopRows, with_thousands(std::ssize(table.rows)));
  }
  std::vector<std::string> keys = table.summary_columns;
  if (keys.empty()) std::ranges::transform(table.columns, std::back_inserter(keys), &Column::key);
  for (const std::string& key : keys) block.strips.push_back(strip_of(table, key, document));
  // The first column takes up any slack under a long title.
  block.strips.front().width += std::max(display_width(block.title) - block.width(), 0);
  return block;
}

void write_tables(Screen& screen, const Document& document) {
  std::vector<Block> beside;
  for (const Section& section : document.sections) {
    for (const Table& table : section.tables) {
      if (table.prominence != Prominence::kSummary || table.rows.empty()) continue;
      Block block = table_block(table, document);
      narrow(block, screen.columns());
      if (width_side_by_side(beside) + kBlockGap + block.width() > screen.columns()) {
        if (!beside.empty()) write_side_by_side(screen, beside);
        beside.clear();
      }
      beside.push_back(std::move(block));
    }
  }
  if (!beside.empty()) write_side_by_side(screen, beside);
}

/// Only the first `explained` get their next step.
void write_findings(Screen& screen, const std::vector<Finding>& findings, std::size_t explained) {
  if (findings.empty()) return;
  screen.gap();
  screen.wrap(findings.size() > kTopFindings
                  ? fmt::format("What to change first ({} of {})", kTopFindings, findings.size())
                  : "What to change first",
              0, Style::kBold);
  constexpr int kIndent = 3;
  std::size_t rank = 0;
  for (const Finding& finding : findings | std::views::take(kTopFindings)) {
    screen.write(fmt::format("{}. ", ++rank));
    for (const Size& size : sizes_of(finding))
      screen.write(fmt::format("{} {}", size.figure, size.symbol), Style::kWarning).write("  ");
    screen.wrap(finding.title, kIndent, Style::kBold);
    if (rank > explained) continue;
    screen.wrap(finding.next_step, kIndent);
    screen.command(finding.command, kIndent);
  }
}

void write_hint(Screen& screen, const std::string& hint) {
  if (hint.empty()) return;
  screen.gap();
  screen.wrap(hint, 0, Style::kFaint);
}

}  // namespace

std::string render_text(const Document& document, Terminal terminal) {
  Screen top(terminal);
  write_heading(top, document);
  write_facts(top, document);
  write_tables(top, document);

  // To stay on one screen, the hint gives way, and then the next steps of all but the first
  // finding.
  Screen screen = top;
  for (std::size_t explained = kTopFindings; explained > 0; --explained) {
    screen = top;
    write_findings(screen, document.findings, explained);
    if (screen.lines() <= kScreenLines) break;
  }
  Screen hinted = screen;
  write_hint(hinted, document.hint);
  return std::move(hinted.lines() <= kScreenLines ? hinted : screen).take();
}

}  // namespace gputally
