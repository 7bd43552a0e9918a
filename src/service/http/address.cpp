#include "service/http/address.hpp"

#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"

namespace gputally::service {

std::string Address::shown() const {
  return contains(host, ":") ? fmt::format("[{}]:{}", host, port)
                             : fmt::format("{}:{}", host, port);
}

bool Address::is_loopback() const {
  if (host.starts_with("127.")) return host.find_first_not_of("0123456789.") == std::string::npos;
  return host == "::1" || host == "localhost";
}

std::optional<Address> parse_address(std::string_view text) {
  Address address;
  if (const std::size_t colon = text.rfind(':'); colon != std::string_view::npos) {
    const std::string_view host = text.substr(0, colon);
    const bool is_ipv6 = host.size() > 2 && host.starts_with('[') && host.ends_with(']');
    if (!is_ipv6 && host.find_first_of(":/[] ") != std::string_view::npos) return std::nullopt;
    if (!host.empty()) address.host = is_ipv6 ? host.substr(1, host.size() - 2) : host;
    text.remove_prefix(colon + 1);
  }
  const auto port = parse_digits(text);
  if (!port || !std::in_range<std::uint16_t>(*port)) return std::nullopt;
  address.port = static_cast<std::uint16_t>(*port);
  return address;
}

}  // namespace gputally::service
