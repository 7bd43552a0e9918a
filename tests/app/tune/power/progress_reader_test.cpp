#include "app/tune/power/progress_reader.hpp"

#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "base/error.hpp"

namespace gputally::power_command {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

ProgressReader reader_of(const std::string& pattern) {
  return ProgressReader(LinePattern("--progress", pattern));
}

/// The units of each piece, or -1 for one that is interrupted.
std::vector<double> units_in(ProgressReader& reader, const std::vector<std::string>& pieces) {
  std::vector<double> units;
  for (const std::string& piece : pieces) {
    reader.read(1, piece);
    const Progress progress = reader.take();
    units.push_back(progress.is_interrupted ? -1 : progress.units);
  }
  return units;
}

std::vector<std::string> warning_ids(const ProgressReader& reader) {
  std::vector<std::string> ids;
  for (const Warning& warning : reader.warnings()) ids.push_back(warning.id);
  return ids;
}

TEST(ProgressReader, CountsEachMatchingLineOnce) {
  ProgressReader reader = reader_of(R"(loss=(\d+\.\d+))");
  EXPECT_THAT(units_in(reader, {"loss=2.5 loss=2.5\n", "saving\n", "loss=2.", "25\r\nloss=2.0\n"}),
              ElementsAre(1, 0, 0, 2));
  EXPECT_THAT(warning_ids(reader), IsEmpty());
}

TEST(ProgressReader, FollowsACounterThroughRepeatsAndEpochs) {
  ProgressReader reader = reader_of(R"(step (?P<count>[\d,]+))");
  EXPECT_THAT(units_in(reader, {"step 990\n", "step 1,000\n", "step 1,000\n", "step 1,0", "20\n",
                                "step 10\n", "step 20\n"}),
              ElementsAre(-1, 10, 0, 0, 20, -1, 10));
}

TEST(ProgressReader, SeesAProgressBarBeforeItIsRedrawn) {
  ProgressReader reader = reader_of(R"((\d+)/50)");
  EXPECT_THAT(units_in(reader, {"\r 0%| | 0/50 [00:00]", "\r 6%|\x1b[32m#\x1b[0m| 3/50 [00:01]",
                                "\r24%| | \x1b[1;32m1\x1b[0m", "2/50 [00:02]", "\n"}),
              ElementsAre(-1, 3, 0, 9, 0));
}

TEST(ProgressReader, TakesNoLeapBetweenTwoBarsForWork) {
  ProgressReader reader = reader_of(R"((\d+)/\d+)");
  EXPECT_THAT(
      units_in(reader, {"499/900\n", "500/900\n", "1/2\n", "2/2\n", "501/900\n", "502/900\n"}),
      ElementsAre(-1, 1, -1, 1, -1, 1));
  EXPECT_THAT(warning_ids(reader), ElementsAre("several-counters"));
}

TEST(ProgressReader, KeepsTheStreamsApartAndObeysSkip) {
  ProgressReader reader(LinePattern("--progress", "^step"), LinePattern("--skip-pattern", "eval"));
  reader.read(1, "st");
  reader.read(2, "warning\n");
  EXPECT_THAT(units_in(reader, {"ep\n", "step of eval\n", "step\n"}), ElementsAre(1, -1, 1));
}

TEST(ProgressReader, CountsNothingAcrossAGap) {
  ProgressReader reader = reader_of(R"((\d+)$)");
  units_in(reader, {"10\n", "11\n1"});
  reader.note_gap();
  EXPECT_THAT(units_in(reader, {"7\n98\n", "99\n"}), ElementsAre(-1, 1));
  EXPECT_THAT(warning_ids(reader), ElementsAre("output-missed"));
}

TEST(ProgressReader, SearchesOnlyTheStartOfALongLine) {
  ProgressReader reader = reader_of("(a|b)*step");
  const std::string filler(200'000, 'a');
  EXPECT_THAT(units_in(reader, {"step" + filler + "\n", "c" + filler + "step\n"}),
              ElementsAre(1, 0));
}

TEST(ProgressReader, GivesUpAPatternThatBacktracksWithoutEnd) {
  ProgressReader reader = reader_of("^(a+)+$");
  for (int line = 0; line < 1000; ++line) reader.read(1, std::string(60, 'a') + "!\n");
  EXPECT_THAT(warning_ids(reader), ElementsAre("pattern-too-slow"));
}

TEST(ProgressReader, SaysWhyItSawNoSteps) {
  const auto ids_after = [](const std::string& pattern, const std::string& line, int repeats) {
    ProgressReader reader = reader_of(pattern);
    std::string output;
    for (int repeat = 0; repeat < repeats; ++repeat) output += line;
    reader.read(1, output);
    return warning_ids(reader);
  };
  EXPECT_THAT(ids_after("step", "", 0), ElementsAre("pattern-unmatched"));
  EXPECT_THAT(ids_after("step", "iter 1\n", 5), ElementsAre("pattern-unmatched"));
  EXPECT_THAT(ids_after(R"(/(\d+))", "1/50\n", 5), ElementsAre("counter-still"));
  EXPECT_THAT(ids_after("step", "step\n", 500), ElementsAre("output-buffered"));
}

TEST(LinePattern, RefusesWhatIsNoPattern) {
  for (const std::string& text :
       std::vector<std::string>{"", "(", "a{2,1}", std::string(999, '('), std::string(1001, 'a')})
    EXPECT_THROW(LinePattern("--progress", text), UsageError) << text;
}

RC_GTEST_PROP(ProgressReader, CountsTheSameHoweverTheOutputIsCut, ()) {
  const int steps = *rc::gen::inRange(1, 200);
  std::string output;
  for (int step = 0; step <= steps; ++step)
    output += "\r\x1b[1m" + std::to_string(7 * step) + "\x1b[0m/9999 [it]";
  ProgressReader reader = reader_of(R"((\d+)/)");
  for (std::string_view rest = output; !rest.empty();) {
    const std::string_view piece = rest.substr(0, *rc::gen::inRange(1, 40));
    reader.read(2, piece);
    rest.remove_prefix(piece.size());
  }
  RC_ASSERT(reader.take().units == 7.0 * steps);
}

}  // namespace
}  // namespace gputally::power_command
