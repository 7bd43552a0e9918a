#include <algorithm>
#include <cstddef>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "base/big_vector.hpp"
#include "base/maybe.hpp"
#include "base/symbols.hpp"
#include "base/text_memo.hpp"

namespace gputally {
namespace {

TEST(BigVector, KeepsItsContentsWhileGrowingIntoHugePages) {
  std::vector<std::size_t> expected(600'000);
  std::iota(expected.begin(), expected.end(), 1);
  BigVector<std::size_t> numbers;
  for (const std::size_t number : expected) numbers.push_back(number);
  EXPECT_TRUE(std::ranges::equal(numbers, expected));
}

TEST(BigVector, FillsWithDefaultsRatherThanZeroBytes) {
  BigVector<Maybe<>> values;
  values.resize(1);
  EXPECT_FALSE(values[0]);
}

TEST(BigVector, MovesWithoutCopying) {
  BigVector<int> first;
  first.push_back(7);
  const int* const address = first.data();
  const BigVector<int> second = std::move(first);
  EXPECT_EQ(second.data(), address);
  EXPECT_EQ(second.size(), 1);
}

RC_GTEST_PROP(BigVector, BehavesAsAVector, (const std::vector<std::vector<int>>& pieces)) {
  BigVector<int> actual;
  std::vector<int> expected;
  for (const std::vector<int>& piece : pieces) {
    const auto size = *rc::gen::inRange<std::size_t>(0, 50'000);
    actual.resize(size);
    expected.resize(size);
    actual.append(piece);
    expected.insert(expected.end(), piece.begin(), piece.end());
  }
  RC_ASSERT(std::ranges::equal(actual, expected));
}

RC_GTEST_PROP(TextList, GivesBackEachText, (const std::vector<std::string>& texts)) {
  TextList list;
  for (const std::string& text : texts) list.add(text);
  RC_ASSERT(list.size() == texts.size());
  for (std::uint32_t i = 0; i < texts.size(); ++i) RC_ASSERT(std::string(list[i]) == texts[i]);
}

RC_GTEST_PROP(Symbols, CountUpInOrderOfFirstAppearance, ()) {
  const auto some_text = rc::gen::container<std::string>(rc::gen::element('a', '\0'));
  std::vector<std::string> seen{""};
  Symbols symbols;
  for (const std::string& text :
       *rc::gen::container<std::vector<std::string>>(rc::gen::resize(12, some_text))) {
    const auto index = std::ranges::find(seen, text) - seen.begin();
    if (index == std::ssize(seen)) seen.push_back(text);
    RC_ASSERT(symbols.intern(text) == static_cast<Symbol>(index));
  }
  RC_ASSERT(symbols.size() == seen.size());
}

// Among this many, about ten pairs share their 32 bits of hash.
TEST(Symbols, TellApartHundredsOfThousandsOfTexts) {
  constexpr Symbol kCount = 300'000;
  const auto text_of = [](Symbol symbol) { return "train-" + std::to_string(symbol); };
  Symbols symbols;
  for (Symbol i = 1; i <= kCount; ++i) ASSERT_EQ(symbols.intern(text_of(i)), i);
  for (Symbol i = 1; i <= kCount; ++i) {
    ASSERT_EQ(symbols.find(text_of(i)), i);
    ASSERT_EQ(symbols[i], text_of(i));
  }
}

TEST(Symbols, KnowOnlyTheEmptyTextOnceCleared) {
  Symbols symbols;
  symbols.intern("ada");
  symbols.clear();
  EXPECT_EQ(symbols.find("ada"), kNoSymbol);
  EXPECT_EQ(symbols[kNoSymbol], "");
  EXPECT_EQ(symbols.intern("bob"), 1);
}

TEST(SameText, SeesAChangeInAnyByte) {
  for (std::size_t size = 0; size < 30; ++size) {
    const std::string text(size, 'a');
    EXPECT_TRUE(same_text(text, std::string(size, 'a')));
    EXPECT_FALSE(same_text(text, text + 'a'));
    for (std::size_t at = 0; at < size; ++at)
      EXPECT_FALSE(same_text(text, std::string(text).replace(at, 1, "b"))) << size << ' ' << at;
  }
}

TEST(TextMemo, AnswersRightlyForMoreTextsThanItHolds) {
  int calls = 0;
  const auto read = [&](std::string_view text) {
    ++calls;
    return std::stoi(std::string(text));
  };
  TextMemo<int> memo;
  EXPECT_EQ(memo.get("", read), 0);
  for (int i = 0; i < 10'000; ++i) ASSERT_EQ(memo.get(std::to_string(i % 3000), read), i % 3000);
  const int calls_before = calls;
  EXPECT_EQ(memo.get("999", read), 999);
  EXPECT_EQ(calls, calls_before);
}

TEST(TextMemo, TellsApartTextsThatDifferInOneByteOrInSize) {
  const auto copy = [](std::string_view text) { return std::string(text); };
  TextMemo<std::string, 2> memo;
  for (std::size_t size = 1; size <= 40; ++size) {
    const std::string plain(size, 'a');
    for (std::size_t at = 0; at < size; ++at) {
      std::string other = plain;
      other[at] = 'b';
      for (const std::string& text : {plain, other, plain, plain + 'a'})
        ASSERT_EQ(memo.get(text, copy), text);
    }
  }
}

}  // namespace
}  // namespace gputally
