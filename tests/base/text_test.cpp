#include "base/text.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "base/figures.hpp"
#include "base/json_string.hpp"
#include "base/percent_escapes.hpp"
#include "base/plain_number.hpp"

namespace gputally {
namespace {

using ::testing::ElementsAre;

TEST(Text, TrimsSpacesAndControlCharactersButNotAccents) {
  EXPECT_EQ(trim(std::string_view(" \ta b\r\n\0", 8)), "a b");
  EXPECT_EQ(trim("àb à"), "àb à");  // The second byte of à is Latin-1's no-break space.
  EXPECT_EQ(trim("  "), "");
}

TEST(Text, IgnoresTheCaseOfAsciiLettersOnly) {
  EXPECT_EQ(lower("AZ@[Å"), "az@[Å");
  EXPECT_EQ(upper("az`{å"), "AZ`{å");
  EXPECT_EQ(capitalised("a gpu"), "A gpu");
  EXPECT_EQ(capitalised("8 GPUs"), "8 GPUs");
  EXPECT_EQ(capitalised(""), "");
  EXPECT_TRUE(equals_ignoring_case("JobID", "jobid"));
  EXPECT_FALSE(equals_ignoring_case("a[", "a{"));
  EXPECT_TRUE(starts_ignoring_case("Cancelled by 7", "CANCELLED"));
  EXPECT_FALSE(starts_ignoring_case("Cancel", "CANCELLED"));
}

TEST(Text, FoldsColumnNames) {
  EXPECT_EQ(folded("Submit Time"), "submittime");
  EXPECT_EQ(folded("_gpu-2 (kø)"), "gpu2kø");
}

TEST(Text, SplitKeepsEmptyParts) {
  EXPECT_THAT(split(",a,,b,", ','), ElementsAre("", "a", "", "b", ""));
  EXPECT_THAT(split("", ','), ElementsAre(""));
}

RC_GTEST_PROP(Text, SplitLosesNothing, ()) {
  const auto text = *rc::gen::container<std::string>(rc::gen::element('a', 'b', '|'));
  std::string joined;
  for (const std::string_view part : split(text, '|')) {
    RC_ASSERT_FALSE(contains(part, "|"));
    joined.append(part).append("|");
  }
  RC_ASSERT(joined == text + "|");
}

TEST(Text, ParsesOnlyPlainDigits) {
  EXPECT_EQ(parse_digits("007"), 7);
  EXPECT_EQ(parse_digits<std::int32_t>("2147483647"), 2'147'483'647);
  EXPECT_EQ(parse_digits<std::int32_t>("2147483648"), std::nullopt);
  EXPECT_EQ(parse_digits<std::uint32_t>("4294967296"), std::nullopt);
  EXPECT_EQ(parse_digits("999999999999999999"), 999'999'999'999'999'999);
  for (const char* text : {"", "123_4", "-1", "+1", "1.0", " 1", "9223372036854775808"}) {
    EXPECT_EQ(parse_digits(text), std::nullopt) << text;
  }
}

TEST(Text, ParsesOnlyWholeFiniteNumbers) {
  EXPECT_EQ(parse_finite("-1.5e3"), -1500);
  for (const char* text : {"", "1 ", "1,5", "inf", "nan", "1e999"})
    EXPECT_FALSE(parse_finite(text)) << text;
}

TEST(Text, DecodesPercentEscapesAndKeepsStrayPercents) {
  EXPECT_EQ(percent_decoded("a%2Cb%2c%2541"), "a,b,%41");
  EXPECT_EQ(percent_decoded("5% %zz %4g %4"), "5% %zz %4g %4");
}

TEST(Text, BecomesAJsonString) {
  EXPECT_EQ(json_string("a \"b\"\\\n\xe9"), R"("a \"b\"\\\u000aé")");
}

TEST(Text, GlobsMatchTheWholeTextInAnyCase) {
  EXPECT_TRUE(matches_glob("eval*", "EVAL/run.sh"));
  EXPECT_TRUE(matches_glob("gpu-[0-3]?", "gpu-2a"));
  EXPECT_FALSE(matches_glob("eval", "evaluate"));
  EXPECT_FALSE(matches_glob("gpu-[0-3]", "gpu-4"));
}

TEST(CleanText, ReadsStrayBytesAsWindows1252) {
  EXPECT_EQ(to_clean_utf8("bj\xf8rn"), "bjørn");
  EXPECT_EQ(to_clean_utf8("\x80\x81\x93\x9f\xa0"), "€\uFFFD“Ÿ\u00a0");
  EXPECT_EQ(to_clean_utf8("å \xe5"), "å å");
  EXPECT_EQ(to_clean_utf8("\xe2\x82"), "â‚");            // Cut short.
  EXPECT_EQ(to_clean_utf8("\xc0\xaf"), "À¯");            // An overlong slash.
  EXPECT_EQ(to_clean_utf8("\xed\xa0\x80"), "í\u00a0€");  // Half of a surrogate pair.
}

TEST(CleanText, IsInNormalisationFormC) {
  EXPECT_EQ(to_clean_utf8("Jose\u0301"), "Jos\u00e9");
  // Unicode's CompositionExclusions.txt keeps this pair from becoming U+0958.
  EXPECT_EQ(to_clean_utf8("\u0915\u093c"), "\u0915\u093c");
}

RC_GTEST_PROP(CleanText, StaysAsItIsWhenCleanedAgain, (const std::string& bytes)) {
  const std::string text = to_clean_utf8(bytes);
  RC_ASSERT(to_clean_utf8(text) == text);
}

TEST(Excerpt, CutsBetweenCharacters) {
  EXPECT_EQ(excerpt("abcd", 4), "abcd");
  EXPECT_EQ(excerpt("abcde", 4), "abcd...");
  EXPECT_EQ(excerpt("ab€", 4), "ab...");
}

TEST(Excerpt, BlanksWhatATerminalWouldObey) {
  EXPECT_EQ(excerpt("a\nb\x1b[2J\x7f!"), "a b [2J !");
  EXPECT_EQ(excerpt("a\u009b2J©"), "a 2J©");
}

RC_GTEST_PROP(Excerpt, IsAShortCleanLine, (const std::string& bytes)) {
  const std::string text = excerpt(bytes, 20);
  RC_ASSERT(text.size() <= 23U);
  RC_ASSERT(to_clean_utf8(text) == text);
  RC_ASSERT(std::ranges::none_of(text, [](unsigned char c) { return c < ' '; }));
}

TEST(ShellQuoted, QuotesAllThatAShellWouldRead) {
  EXPECT_EQ(shell_quoted("gpu-1.fox,a100:2"), "gpu-1.fox,a100:2");
  EXPECT_EQ(shell_quoted(""), "''");
  EXPECT_EQ(shell_quoted("it's"), R"('it'\''s')");
  for (const char c : std::string_view(" \t\n\"\\$`;&|<>()*?[]{}#~!")) {
    EXPECT_THAT(shell_quoted({&c, 1}), ElementsAre('\'', c, '\''));
  }
}

TEST(Figures, GroupsThousands) {
  EXPECT_EQ(with_thousands(999), "999");
  EXPECT_EQ(with_thousands(1000), "1,000");
  EXPECT_EQ(with_thousands(-123456), "-123,456");
  EXPECT_EQ(with_thousands(std::numeric_limits<std::int64_t>::min()), "-9,223,372,036,854,775,808");
  EXPECT_EQ(counted(0, "job"), "0 jobs");
  EXPECT_EQ(counted(1, "job"), "1 job");
  EXPECT_EQ(counted(1200, "job"), "1,200 jobs");
}

TEST(Figures, NumbersKeepThreeDigitsOrTheWholePart) {
  EXPECT_EQ(readable_number(0.012345), "0.0123");
  EXPECT_EQ(readable_number(2.0), "2");
  EXPECT_EQ(readable_number(99.94), "99.9");
  EXPECT_EQ(readable_number(99.96), "100");
  EXPECT_EQ(readable_number(999.6), "1,000");
  EXPECT_EQ(readable_number(-12345.6), "-12,346");
  EXPECT_EQ(readable_number(1e30), "1e+30");
}

TEST(Figures, SharesShowADecimalNearTheEnds) {
  EXPECT_EQ(readable_share(0.0), "0%");
  EXPECT_EQ(readable_share(0.0004), "<0.1%");
  EXPECT_EQ(readable_share(0.042), "4.2%");
  EXPECT_EQ(readable_share(0.0996), "10%");
  EXPECT_EQ(readable_share(0.424), "42%");
  EXPECT_EQ(readable_share(0.996), "99.6%");
  EXPECT_EQ(readable_share(0.9996), ">99.9%");
  EXPECT_EQ(readable_share(0.7 + 0.2 + 0.1), "100%");  // A hair under 1 in binary.
}

TEST(Figures, APartialShareNeverReadsAsNoneOrAll) {
  for (int part = 1; part < 20'000; ++part) {
    ASSERT_THAT(readable_share(part / 20'000.0),
                ::testing::Not(::testing::AnyOf("0%", "0.0%", "100%", "100.0%")));
  }
}

TEST(Figures, MoneyHasCentsOnlyWhenSmall) {
  EXPECT_EQ(readable_money(2.5, "EUR"), "2.50 EUR");
  EXPECT_EQ(readable_money(12345.4, "EUR"), "12,345 EUR");
  EXPECT_EQ(readable_money(250.0, ""), "250");
}

TEST(Figures, MissingIsNeverZero) {
  EXPECT_EQ(readable_number({}), "unknown");
  EXPECT_EQ(readable_share(Maybe<>(0) / 0.0), "unknown");
  EXPECT_EQ(readable_money({}, "EUR"), "unknown");
}

}  // namespace
}  // namespace gputally
