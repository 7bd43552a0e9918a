#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gputally {

struct Url {
  /// `http[s]://HOST[:PORT]`, in lower case.
  std::string origin;
  /// Empty, or from `/` on, with any query.
  std::string path;
  /// Decoded, and never to be shown.
  std::string user;
  std::string password;

  /// Without credentials or a query.
  [[nodiscard]] std::string shown() const { return origin + path.substr(0, path.find('?')); }
};

/// Nothing unless `text` is a URL of HTTP or HTTPS.
std::optional<Url> parse_url(std::string_view text);

/// Of an origin, without the port. An IPv6 address keeps its brackets.
std::string_view host_of(std::string_view origin);
/// Whether the host leads to the machine that uses it, whichever that is.
bool is_loopback_host(std::string_view host);

/// For a value in a query.
std::string percent_encoded(std::string_view text);

}  // namespace gputally
