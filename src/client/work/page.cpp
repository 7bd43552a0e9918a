#include "client/work/page.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/samples/texts/quantity.hpp"
#include "formats/samples/texts/scrape_line.hpp"

namespace gputally::work {
namespace {

/// vLLM counts a token at the step that makes it. SGLang and TGI count when a request ends, and
/// have no series before the first has.
constexpr auto kTokenCounters = std::to_array<std::string_view>({
    "vllm:generation_tokens_total",
    "sglang:generation_tokens_total",
    "tgi_request_generated_tokens_sum",
});

Page faulty(std::string why) { return {.fault = std::move(why)}; }

}  // namespace

bool is_token_counter(std::string_view metric) {
  return std::ranges::find(kTokenCounters, metric) != kTokenCounters.end();
}

Page read_page(std::string_view text, const Selector& selector) {
  Page page;
  std::string wanted = selector.name;
  const std::string gauge_line = fmt::format("# TYPE {} gauge", wanted);
  ExporterLabels unused;
  bool has_series = trim(text).empty();
  while (!text.empty()) {
    const std::string_view bare = trim(take_until(text, '\n'));
    if (bare == gauge_line) return faulty(fmt::format("has {} as a gauge, not a counter", wanted));
    const auto line = parse_scrape_line(bare, unused);
    has_series = has_series || line || bare.starts_with("# TYPE ");
    if (!line) continue;
    if (line->name == "process_start_time_seconds")
      page.process_start_unix_s = plain_number(line->value);
    const bool is_wanted = wanted.empty() ? is_token_counter(line->name) : line->name == wanted;
    if (!is_wanted || !selector.matches_labels_of(line->series)) continue;

    const Maybe<> value = plain_number(line->value);
    if (!(value >= 0)) return faulty(fmt::format("gives '{}' as a count", excerpt(line->value)));
    page.metric = wanted = line->name;
    page.by_series[std::string(line->series)] = *value;
    if (page.by_series.size() > kMostSeries)
      return faulty(fmt::format("has over {} series of {}", kMostSeries, wanted));
  }
  return has_series ? page : faulty("does not answer in Prometheus's text format");
}

}  // namespace gputally::work
