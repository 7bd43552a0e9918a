#pragma once

#include <string>
#include <string_view>

#include "base/maybe.hpp"
#include "client/http.hpp"

/// An inference server's page of metrics.
namespace gputally::work {

/// `url` is as in `WorkCounterOptions`. Throws `UsageError` if it is none.
Url metrics_url(const std::string& url);
HttpRequest metrics_request(const std::string& url, double timeout_s);

/// The requests that wait for their turn at vLLM, SGLang or TGI. Missing if the page does not say.
Maybe<> waiting_requests(std::string_view page);

}  // namespace gputally::work
