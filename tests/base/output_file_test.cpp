#include "base/output_file.hpp"

#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.hpp"

namespace gputally {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

class Output : public ::testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { fs::remove_all(folder_); }

  [[nodiscard]] std::string path(const std::string& name) const { return folder_ + "/" + name; }
  [[nodiscard]] std::string contents(const std::string& name) const {
    std::ifstream file(path(name));
    return {std::istreambuf_iterator<char>(file), {}};
  }
  [[nodiscard]] std::vector<std::string> listing() const {
    std::vector<std::string> names;
    for (const auto& entry : fs::directory_iterator(folder_)) {
      names.push_back(entry.path().filename());
    }
    return names;
  }

 private:
  std::string folder_ = fs::temp_directory_path() / "gputally-XXXXXX";
};

TEST_F(Output, AppearsWholeAtTheCommit) {
  OutputFile file(path("report"));
  file.write("one ");
  file.write("two");
  EXPECT_FALSE(fs::exists(path("report")));
  file.commit();
  EXPECT_EQ(contents("report"), "one two");
  EXPECT_THAT(listing(), ElementsAre("report"));
}

TEST_F(Output, LeavesNothingIfAbandoned) {
  OutputFile(path("report")).write("half");
  EXPECT_THAT(listing(), IsEmpty());
}

TEST_F(Output, KeepsTheOldFileIfSpaceRunsOut) {
  write_file(path("report"), "old");
  const auto write_past_a_limit = [&] {
    const rlimit limit{.rlim_cur = 1000, .rlim_max = 1000};
    setrlimit(RLIMIT_FSIZE, &limit);
    static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
    try {
      write_file(path("report"), std::string(2000, 'x'));
    } catch (const Error&) {
      _exit(1);
    }
  };
  EXPECT_EXIT(write_past_a_limit(), ::testing::ExitedWithCode(1), "");
  EXPECT_EQ(contents("report"), "old");
  EXPECT_THAT(listing(), ElementsAre("report"));
}

TEST_F(Output, IsPrivateWhenNewAndKeepsItsModeWhenReplaced) {
  const fs::perms owner_only = fs::perms::owner_read | fs::perms::owner_write;
  write_file(path("report"), "old");
  EXPECT_EQ(fs::status(path("report")).permissions(), owner_only);
  fs::permissions(path("report"), owner_only | fs::perms::group_read);
  write_file(path("report"), "new");
  EXPECT_EQ(fs::status(path("report")).permissions(), owner_only | fs::perms::group_read);
}

TEST_F(Output, ReplacesWhatALinkPointsTo) {
  write_file(path("report"), "old");
  fs::create_symlink("report", path("latest"));
  write_file(path("latest"), "new");
  EXPECT_TRUE(fs::is_symlink(path("latest")));
  EXPECT_EQ(contents("report"), "new");
}

TEST_F(Output, GoesStraightIntoAPipe) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  write_file("/dev/fd/" + std::to_string(ends[1]), "abc");
  close(ends[1]);
  std::array<char, 8> received{};
  EXPECT_EQ(read(ends[0], received.data(), received.size()), 3);
  EXPECT_STREQ(received.data(), "abc");
  close(ends[0]);
}

TEST_F(Output, ADashIsStandardOutputWhichStaysOpen) {
  ::testing::internal::CaptureStdout();
  write_file("-", "one ");
  write_file("-", "two");
  EXPECT_EQ(::testing::internal::GetCapturedStdout(), "one two");
}

TEST_F(Output, ErrorsNameThePathAndTheCause) {
  EXPECT_THAT([&] { write_file(path("no/report"), ""); },
              ThrowsMessage<Error>(AllOf(HasSubstr("no/report"), HasSubstr("No such file"))));
  create_folder(path("a/b"));
  create_folder(path("a/b"));
  EXPECT_THAT([&] { write_file(path("a/b"), ""); }, ThrowsMessage<Error>(HasSubstr("directory")));
  write_file(path("file"), "");
  EXPECT_THAT([&] { create_folder(path("file")); }, ThrowsMessage<Error>(HasSubstr("/file")));
}

}  // namespace
}  // namespace gputally
