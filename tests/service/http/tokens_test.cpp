#include "service/http/tokens.hpp"

#include <filesystem>
#include <fstream>

#include <gmock/gmock.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/system.hpp"
#include "support/http_refusal.hpp"

namespace gputally::service {
namespace {

// These were signed by `openssl dgst -sha256 -mac HMAC`, with this key.
constexpr const char* kKey = "key\n";
constexpr const char* kOfAda =
    "eyJ0eXAiOiJKV1QiLCJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhZGEiLCJzY29wZXMiOlsiZ3B1LXJlYWQiXSwiZXh"
    "wIjo5OTk5OTk5OTk5fQ.e11bFADgouJtsEVkbrlA3ebT4miiRGrcYoRPZNiXa04";
constexpr const char* kWithAlgNone =
    "eyJhbGciOiJub25lIn0.eyJzdWIiOiJhZGEiLCJzY29wZXMiOltdfQ.SO_ZcMgMZCImXpQ-A9iBio5upaKsgRE04"
    "zhkY3rtv_o";
constexpr const char* kWithoutScopes =
    "eyJ0eXAiOiJKV1QiLCJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhZGEifQ.EItLh-DCck-zDt1P3gN1LZsS9vI7GPuM"
    "u6ADwjLL-LI";
constexpr const char* kWithTextForExp =
    "eyJ0eXAiOiJKV1QiLCJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhZGEiLCJzY29wZXMiOltdLCJleHAiOiIxIn0.XVW"
    "Jc44-vfHz5lxYfqgK_icyW4Kx8xcEpyJBNDZcJ4U";

TEST(Tokens, AcceptsAnothersTokenOnlyUnderTheSameBytes) {
  const Claims claims = SigningKey(kKey).verify(kOfAda);
  EXPECT_EQ(claims.user, "ada");
  EXPECT_THAT(claims.scopes, testing::ElementsAre("gpu-read"));
  EXPECT_EQ(claims.expires_unix_s, 9'999'999'999);
  EXPECT_THROW(std::ignore = SigningKey("key").verify(kOfAda), HttpError);
}

TEST(Tokens, RefusesWhatIsAlteredUnsignedOrOutOfDate) {
  const SigningKey key(kKey);
  const std::string unsigned_token(kWithAlgNone, std::string_view(kWithAlgNone).rfind('.') + 1);
  std::vector<std::string> tokens{
      "",
      "..",
      kWithAlgNone,
      unsigned_token,
      kWithoutScopes,
      kWithTextForExp,
      key.issue({.expires_unix_s = static_cast<std::int64_t>(unix_now_s()) - 1})};
  for (std::size_t at = 0; kOfAda[at] != 0; ++at) tokens.emplace_back(kOfAda)[at] ^= 1;
  for (const std::string& token : tokens)
    EXPECT_THAT(refusal_of([&] { std::ignore = key.verify(token); }), testing::StartsWith("401"));
}

TEST(Tokens, AuthorisesByScope) {
  const SigningKey key(kKey);
  const std::string token = key.issue({.user = "a\"b", .scopes = {"x", "y"}});
  const Request request{.headers = {{"authorization", "Bearer " + token}}};
  EXPECT_EQ(key.authorise(request, "y").expires_unix_s, std::nullopt);
  EXPECT_EQ(refusal_of([&] { key.authorise(request, "z"); }),
            R"(403 {"error":"Token for user 'a\"b' lacks required scope 'z'. )"
            R"(Token scopes: ['x', 'y']"})");
  EXPECT_THAT(refusal_of([&] { key.authorise({}, ""); }), testing::StartsWith("401"));
}

TEST(Tokens, ReadsLifetimes) {
  EXPECT_NEAR(static_cast<double>(*expiry_after("7d")), unix_now_s() + 604'800, 20);
  EXPECT_NEAR(static_cast<double>(*expiry_after("1h 30m")), unix_now_s() + 5400, 20);
  EXPECT_EQ(expiry_after("never"), std::nullopt);
  for (const char* bad : {"", "7", "d", "-1d", "1.5h", "0s", "7 dogs", "999999999999999999y"})
    EXPECT_THROW(expiry_after(bad), UsageError) << bad;
}

TEST(Tokens, ChecksTheKeysFile) {
  const std::string path = testing::TempDir() + "gputally-" + std::to_string(getpid()) + ".key";
  const auto key_of = [&](const std::string& bytes, unsigned mode) {
    std::ofstream(path) << bytes;
    std::filesystem::permissions(path, std::filesystem::perms{mode});
    return SigningKey::from_file(path);
  };
  EXPECT_EQ(key_of(kKey, 0600).verify(kOfAda).user, "ada");
  EXPECT_EQ(key_of(kKey, 0644).weaknesses().size(), 2);
  EXPECT_EQ(key_of(std::string(32, 'k'), 0640).weaknesses().size(), 0);
  EXPECT_THROW(key_of(kKey, 0666), Error);
  EXPECT_THROW(key_of("\n", 0600), Error);
  EXPECT_THROW(key_of(std::string(70'000, 'k'), 0600), Error);
  std::filesystem::remove(path);
  EXPECT_THROW(SigningKey::from_file(path), Error);
}

}  // namespace
}  // namespace gputally::service
