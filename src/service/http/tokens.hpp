#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "service/http/message.hpp"

/// Bearer tokens that zeusd and these servers accept from each other: JWT, signed with HS256.
namespace gputally::service {

struct Claims {
  /// `sub`: who bears the token.
  std::string user;
  std::vector<std::string> scopes;
  /// `exp`. Without it the token lasts as long as the key.
  std::optional<std::int64_t> expires_unix_s;

  [[nodiscard]] bool allows(std::string_view scope) const;
};

/// A 401 with zeusd's challenge.
HttpError unauthorised(const std::string& text);

class SigningKey {
 public:
  /// The file's bytes as they are, with any newline. Throws `Error` if it cannot be read, is empty
  /// or over 64 KiB, or if every user may write it.
  static SigningKey from_file(const std::string& path);
  explicit SigningKey(std::string bytes) : bytes_(std::move(bytes)) {}

  /// For the server to print: that the key is under 32 bytes, or that every user may read it.
  [[nodiscard]] const std::vector<std::string>& weaknesses() const { return weaknesses_; }

  [[nodiscard]] std::string issue(const Claims& claims) const;
  /// Throws `HttpError` with status 401 unless this key signed it with HS256 and it is in date.
  [[nodiscard]] Claims verify(const std::string& token) const;
  /// The claims of the request's bearer token. Throws `HttpError` with zeusd's 401, or its 403 if
  /// they lack `scope`. Any valid token has the empty scope.
  // NOLINTNEXTLINE(modernize-use-nodiscard): called for its refusal too
  Claims authorise(const Request& request, std::string_view scope) const;

 private:
  std::string bytes_;
  std::vector<std::string> weaknesses_;
};

/// When a token that is issued now ends, given a lifetime such as `90m`, `7d` or `1h 30m`. Nothing
/// for `never` and `0`. Throws `UsageError` for anything else.
std::optional<std::int64_t> expiry_after(std::string_view lifetime);

}  // namespace gputally::service
