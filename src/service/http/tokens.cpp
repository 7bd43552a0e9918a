#include "service/http/tokens.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

// picojson copies the unused union of a null value, of which GCC warns.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <jwt-cpp/jwt.h>
#pragma GCC diagnostic pop

#include "base/error.hpp"
#include "base/file_faults.hpp"
#include "base/system.hpp"
#include "base/text.hpp"

namespace gputally::service {
namespace {

constexpr std::size_t kMostKeyBytes = 65'536;
/// The size of the hash, which RFC 7518 asks of the key.
constexpr std::size_t kStrongKeyBytes = 32;
constexpr std::size_t kMostTokenBytes = 4096;
/// For an issuer whose clock is ahead of the server's.
constexpr double kLeewayS = 60;
constexpr std::int64_t kDayS = 86'400;
constexpr std::int64_t kYearS = 31'557'600;
constexpr std::int64_t kLongestLifetimeS = 1000 * kYearS;

struct TimeUnit {
  std::string_view names;
  std::int64_t seconds;
};

/// As Rust's humantime has them, which zeusd uses.
constexpr std::array<TimeUnit, 7> kTimeUnits{{
    {.names = " s sec secs second seconds ", .seconds = 1},
    {.names = " m min mins minute minutes ", .seconds = 60},
    {.names = " h hr hrs hour hours ", .seconds = 3600},
    {.names = " d day days ", .seconds = kDayS},
    {.names = " w week weeks ", .seconds = 7 * kDayS},
    {.names = " M month months ", .seconds = 2'630'016},
    {.names = " y year years ", .seconds = kYearS},
}};

std::string_view take_while(std::string_view& text, bool (*fits)(char)) {
  const std::string_view taken(text.begin(), std::ranges::find_if_not(text, fits));
  text = trim(text.substr(taken.size()));
  return taken;
}

std::optional<std::int64_t> parse_lifetime_s(std::string_view text) {
  std::int64_t total_s = 0;
  while (!text.empty()) {
    const auto count = parse_digits(take_while(text, is_digit));
    const std::string name = fmt::format(" {} ", take_while(text, is_letter));
    const auto* const unit = std::ranges::find_if(
        kTimeUnits, [&](const TimeUnit& each) { return contains(each.names, name); });
    if (!count || unit == kTimeUnits.end() ||
        *count > (kLongestLifetimeS - total_s) / unit->seconds)
      return std::nullopt;
    total_s += *count * unit->seconds;
  }
  return total_s > 0 ? std::optional(total_s) : std::nullopt;
}

HttpError invalid_token(std::string_view why) {
  return unauthorised(fmt::format("Invalid token: {}", why));
}

/// Checked on the text, so that no JSON is parsed for a stranger.
bool is_signed_by(const std::string& key, std::string_view token) {
  using Alphabet = jwt::alphabet::base64url;
  const std::size_t dot = token.rfind('.');
  if (dot == std::string_view::npos) return false;
  std::error_code fault;
  const std::string expected = jwt::base::trim<Alphabet>(jwt::base::encode<Alphabet>(
      jwt::algorithm::hs256(key).sign(std::string(token.substr(0, dot)), fault)));
  const std::string_view given = token.substr(dot + 1);
  return !fault && given.size() == expected.size() &&
         CRYPTO_memcmp(given.data(), expected.data(), given.size()) == 0;
}

/// Throws what jwt-cpp does if a claim is missing or of another type.
Claims claims_of(const std::string& token) {
  const auto decoded = jwt::decode(token);
  if (decoded.get_algorithm() != "HS256") throw invalid_token("its algorithm is not HS256.");
  // RFC 7519 has a server refuse a token that is meant for an audience that it is not.
  if (decoded.has_audience()) throw invalid_token("it is meant for another service.");
  Claims claims{.user = decoded.get_subject()};
  for (const auto& scope : decoded.get_payload_claim("scopes").as_array())
    claims.scopes.push_back(jwt::claim(scope).as_string());
  const auto time_s = [&](const std::string& name) -> std::optional<double> {
    if (!decoded.has_payload_claim(name)) return std::nullopt;
    return decoded.get_payload_claim(name).as_number();
  };
  if (time_s("nbf") > unix_now_s() + kLeewayS) throw invalid_token("it is not valid yet.");
  if (const auto end_s = time_s("exp")) {
    if (*end_s < unix_now_s()) throw unauthorised("Token has expired.");
    claims.expires_unix_s = static_cast<std::int64_t>(std::min(*end_s, 1e18));
  }
  return claims;
}

}  // namespace

HttpError unauthorised(const std::string& text) {
  Response response = json_error(401, text);
  response.headers = {{"WWW-Authenticate", R"(Bearer realm="zeusd")"}};
  return {std::move(response), text};
}

bool Claims::allows(std::string_view scope) const {
  return std::ranges::find(scopes, scope) != scopes.end();
}

SigningKey SigningKey::from_file(const std::string& path) {
  const std::string shown = excerpt(path, 200);
  const std::string make_one =
      fmt::format("Make one: (umask 077; openssl rand -base64 32 > {})", shell_quoted(shown));
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "re"), std::fclose);
  SigningKey key(std::string(kMostKeyBytes + 1, '\0'));
  if (file) key.bytes_.resize(std::fread(key.bytes_.data(), 1, key.bytes_.size(), file.get()));
  struct stat status{};
  if (!file || std::ferror(file.get()) != 0 || fstat(fileno(file.get()), &status) != 0) {
    const int error = errno;
    const FileFault fault = reading_fault(path, error);
    throw Error(fmt::format("cannot read the signing key {}: {}", shown, fault.cause),
                error == ENOENT ? make_one : fault.remedy);
  }
  key.bytes_.shrink_to_fit();
  if (trim(key.bytes_).empty())
    throw Error(fmt::format("the signing key {} is empty", shown), make_one);
  if (key.bytes_.size() > kMostKeyBytes)
    throw Error(fmt::format("the signing key {} is over 64 KiB", shown),
                "Give the key's own file.");
  const std::string make_private = fmt::format("Run: chmod 600 {}", shell_quoted(shown));
  if ((status.st_mode & S_IWOTH) != 0)
    throw Error(fmt::format("every user may write the signing key {}", shown), make_private);
  if ((status.st_mode & S_IROTH) != 0) {
    key.weaknesses_.push_back(fmt::format(
        "Every user may read the signing key {}, and so issue tokens. {}", shown, make_private));
  }
  if (key.bytes_.size() < kStrongKeyBytes) {
    key.weaknesses_.push_back(fmt::format(
        "The signing key {} is under 32 bytes, and so may be guessed. {}", shown, make_one));
  }
  return key;
}

std::string SigningKey::issue(const Claims& claims) const {
  auto token = jwt::create().set_type("JWT").set_subject(claims.user);
  token.set_payload_claim("scopes", jwt::claim(claims.scopes.begin(), claims.scopes.end()));
  if (claims.expires_unix_s)
    token.set_payload_claim("exp", picojson::value(*claims.expires_unix_s));
  return token.sign(jwt::algorithm::hs256(bytes_));
}

Claims SigningKey::verify(const std::string& token) const {
  if (token.size() > kMostTokenBytes) throw invalid_token("it is too long.");
  if (!is_signed_by(bytes_, token)) throw invalid_token("this server's key did not sign it.");
  try {
    return claims_of(token);
  } catch (const HttpError&) {
    throw;
  } catch (const std::exception&) {
    throw invalid_token("it needs the claims sub, a text, and scopes, a list of texts.");
  }
}

Claims SigningKey::authorise(const Request& request, std::string_view scope) const {
  constexpr std::string_view kScheme = "Bearer ";
  const auto header = request.headers.find("authorization");
  if (header == request.headers.end() || !starts_ignoring_case(header->second, kScheme))
    throw unauthorised("Authentication required. Provide an Authorization: Bearer <token> header.");
  Claims claims =
      verify(std::string(trim(std::string_view(header->second).substr(kScheme.size()))));
  if (scope.empty() || claims.allows(scope)) return claims;
  const std::string held =
      claims.scopes.empty() ? "" : fmt::format("'{}'", fmt::join(claims.scopes, "', '"));
  throw HttpError(403,
                  fmt::format("Token for user '{}' lacks required scope '{}'. Token scopes: [{}]",
                              claims.user, scope, held));
}

std::optional<std::int64_t> expiry_after(std::string_view lifetime) {
  lifetime = trim(lifetime);
  if (equals_ignoring_case(lifetime, "never") || lifetime == "0") return std::nullopt;
  if (const auto lifetime_s = parse_lifetime_s(lifetime))
    return static_cast<std::int64_t>(unix_now_s()) + *lifetime_s;
  throw UsageError(fmt::format("'{}' is no lifetime for a token", excerpt(lifetime)),
                   "Write it as in 90m, 12h or 7d, or say never.");
}

}  // namespace gputally::service
