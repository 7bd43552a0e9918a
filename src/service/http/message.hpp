#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gputally/error.hpp>
#include <sys/types.h>

namespace gputally::service {

/// What the kernel says of the process that connected to a Unix socket, as of that moment.
struct Credentials {
  /// 0 if the process is in a PID namespace that the server cannot see.
  pid_t pid = 0;
  uid_t uid = 0;
  gid_t gid = 0;
};

struct Peer {
  /// Only on a Unix socket.
  std::optional<Credentials> credentials;
  /// Only over TCP: the IP address, without the port.
  std::string address;
};

struct Request {
  std::string method;
  std::string path;
  /// As it came, without the `?`. `Query` reads it.
  std::string query;
  /// By their names in lower case.
  std::map<std::string, std::string> headers;
  /// Whatever its Content-Type says, and with none.
  std::string body;
  /// What stood in the place of each `{name}` of the route's path, decoded.
  std::map<std::string, std::string> path_values;
  Peer peer;
};

struct Response {
  int status = 200;
  std::string content_type = "text/plain; charset=utf-8";
  std::string body;
  /// Control characters in them become spaces.
  std::vector<std::pair<std::string, std::string>> headers;
};

/// Of Prometheus's text format.
inline constexpr std::string_view kScrapeType = "text/plain; version=0.0.4; charset=utf-8";

Response json_response(std::string json, int status = 200);
/// `{"error": TEXT}`, as zeusd words a refusal. `text` may hold any bytes.
Response json_error(int status, std::string_view text);

/// The cause and the remedy, as one text for a client.
std::string with_remedy(const Error& error);

/// Thrown by a route, it becomes the answer.
class HttpError : public std::runtime_error {
 public:
  /// Answers with `json_error`.
  HttpError(int status, const std::string& text);
  HttpError(Response response, const std::string& text);

  [[nodiscard]] const Response& response() const { return response_; }

 private:
  Response response_;
};

/// A query's parameters, decoded. Whatever is wrong with them throws `HttpError` with status 400.
class Query {
 public:
  /// Refuses a bad escape, a parameter that is not `known`, and one that comes twice.
  Query(std::string_view text, const std::vector<std::string_view>& known);

  [[nodiscard]] bool has(std::string_view name) const;
  /// Each of these refuses a parameter that is absent.
  [[nodiscard]] const std::string& text(std::string_view name) const;
  [[nodiscard]] std::int64_t integer(std::string_view name, std::int64_t least,
                                     std::int64_t most) const;
  /// Finite.
  [[nodiscard]] double number(std::string_view name) const;
  /// `true` or `false`.
  [[nodiscard]] bool flag(std::string_view name) const;
  /// `0,1,3`: at least one, none negative, in the order given.
  [[nodiscard]] std::vector<int> indices(std::string_view name) const;

 private:
  std::map<std::string, std::string, std::less<>> values_;
};

/// Nothing if a `%` is not followed by two hexadecimal digits.
std::optional<std::string> strictly_decoded(std::string_view text);

}  // namespace gputally::service
