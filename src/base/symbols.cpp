#include "base/symbols.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace gputally {
namespace {

/// Well before a `Symbol` would wrap, and stand for another text.
constexpr std::size_t kMostSymbols = 1'000'000'000;

}  // namespace

void Symbols::clear() {
  texts_.clear();
  texts_.add("");
  slots_.assign(std::max<std::size_t>(slots_.size(), 64), Slot{});
}

Symbol Symbols::insert(Slot& slot, std::string_view text, std::uint32_t hash) {
  if (size() > kMostSymbols)
    throw Error("the input has more than 1,000,000,000 distinct names", "Give it in parts.");
  const Symbol symbol = texts_.add(text);
  slot = {.hash = hash, .symbol = symbol};
  if (2 * size() > slots_.size()) {
    for (const Slot& old : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (old.symbol != kNoSymbol) slots_[slot_of(texts_[old.symbol], old.hash)] = old;
    }
  }
  return symbol;
}

}  // namespace gputally
