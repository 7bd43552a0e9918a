#include "client/url.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/percent_escapes.hpp"
#include "base/text.hpp"

namespace gputally {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

bool is_host_and_port(std::string_view text) {
  if (const std::size_t colon = text.rfind(':'); colon != kNowhere && !text.ends_with(']')) {
    const std::int64_t port = parse_digits(text.substr(colon + 1)).value_or(0);
    if (port < 1 || port > 65'535) return false;
    text = text.substr(0, colon);
  }
  const bool is_ipv6 = text.starts_with('[') && text.ends_with(']');
  if (is_ipv6) text = text.substr(1, text.size() - 2);
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return is_alphanumeric(c) || c == '.' || c == '-' || c == '_' || (is_ipv6 && c == ':');
  });
}

}  // namespace

std::optional<Url> parse_url(std::string_view text) {
  if (std::ranges::any_of(text, is_blank)) return std::nullopt;
  const std::string scheme = lower(take_until(text, ':'));
  if ((scheme != "http" && scheme != "https") || !text.starts_with("//")) return std::nullopt;
  text.remove_prefix(2);
  std::string_view host = text.substr(0, text.find_first_of("/?#"));
  std::string_view path = text.substr(host.size());
  // A bare `/` in a password would leave the rest of it in the path, which messages show.
  if (contains(path.substr(0, path.find('?')), "@")) return std::nullopt;

  Url url{.path = std::string(take_until(path, '#'))};
  if (const std::size_t at = host.rfind('@'); at != kNowhere) {
    std::string_view credentials = host.substr(0, at);
    url.user = percent_decoded(take_until(credentials, ':'));
    url.password = percent_decoded(credentials);
    host.remove_prefix(at + 1);
  }
  if (!is_host_and_port(host)) return std::nullopt;
  url.origin = fmt::format("{}://{}", scheme, lower(host));
  return url;
}

std::string_view host_of(std::string_view origin) {
  const std::string_view host = origin.substr(origin.find("//") + 2);
  return host.ends_with(']') ? host : host.substr(0, host.rfind(':'));
}

bool is_loopback_host(std::string_view host) {
  if (host.starts_with("127.")) return host.find_first_not_of("0123456789.") == kNowhere;
  return host == "localhost" || host == "localhost.localdomain" || host == "[::1]" ||
         host == "0.0.0.0";
}

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    if (is_alphanumeric(c) || c == '_' || c == '.' || c == '-')
      encoded += c;
    else
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return encoded;
}

}  // namespace gputally
