#include "service/http/routes.hpp"

#include <exception>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"

namespace gputally::service {
namespace {

using PathValues = std::map<std::string, std::string>;

/// Nothing if `path` does not fit.
std::optional<PathValues> fit(std::string_view pattern, std::string_view path) {
  PathValues values;
  while (contains(pattern, "{")) {
    const std::string_view fixed = take_until(pattern, '{');
    if (!path.starts_with(fixed)) return std::nullopt;
    path.remove_prefix(fixed.size());
    const std::string_view part = path.substr(0, path.find('/'));
    auto value = strictly_decoded(part);
    if (part.empty() || !value) return std::nullopt;
    values.emplace(take_until(pattern, '}'), *std::move(value));
    path.remove_prefix(part.size());
  }
  return pattern == path ? std::optional(values) : std::nullopt;
}

void follow(const Route& route, const Request& request, const Reply& reply) {
  try {
    if (route.answer)
      reply.send(route.answer(request));
    else
      route.answer_later(request, reply);
  } catch (const HttpError& error) {
    reply.send(error.response());
  } catch (const std::exception&) {
    reply.send(own_fault());
  }
}

}  // namespace

Response own_fault() { return json_error(500, "This is a fault in gputally. Please report it."); }

void dispatch(const std::vector<Route>& routes, Request request, const Reply& reply) {
  const std::string method = request.method == "HEAD" ? "GET" : request.method;
  std::string allowed;
  for (const Route& route : routes) {
    auto values = fit(route.path, request.path);
    if (!values) continue;
    if (route.method == method) {
      request.path_values = *std::move(values);
      follow(route, request, reply);
      return;
    }
    allowed += (allowed.empty() ? "" : ", ") + route.method;
  }
  if (allowed.empty()) {
    reply.send(json_error(404, "There is nothing at this path."));
    return;
  }
  Response refusal = json_error(405, fmt::format("Use {}.", allowed));
  refusal.headers = {{"Allow", allowed}};
  reply.send(std::move(refusal));
}

}  // namespace gputally::service
