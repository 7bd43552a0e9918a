#include "client/work/server.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "formats/samples/texts/quantity.hpp"
#include "formats/samples/texts/scrape_line.hpp"

namespace gputally::work {
namespace {

constexpr auto kQueueGauges = std::to_array<std::string_view>({
    "vllm:num_requests_waiting",
    "sglang:num_queue_reqs",
    "tgi_queue_size",
});

}  // namespace

Url metrics_url(const std::string& url) {
  auto parsed = parse_url(contains(url, "://") ? url : "http://" + url);
  if (!parsed) {
    throw UsageError("the counter of work needs the URL of a server",
                     "Write it as in localhost:8000 or https://example.org/metrics. In a password, "
                     "write / as %2F.");
  }
  std::string& path = parsed->path;
  if (path.empty() || path == "/" || path == "/v1") path = "/metrics";
  return *parsed;
}

HttpRequest metrics_request(const std::string& url, double timeout_s) {
  return {.url = metrics_url(url), .timeout_s = timeout_s, .max_bytes = 16 * limits::kMiB};
}

Maybe<> waiting_requests(std::string_view page) {
  Maybe<> waiting;
  ExporterLabels unused;
  while (!page.empty()) {
    const auto line = parse_scrape_line(trim(take_until(page, '\n')), unused);
    if (!line || std::ranges::find(kQueueGauges, line->name) == kQueueGauges.end()) continue;
    waiting = plain_number(line->value) + waiting.value_or(0);
  }
  return waiting;
}

}  // namespace gputally::work
