#pragma once

#include <string>
#include <vector>

#include "base/time.hpp"
#include "formats/samples/sample_reader.hpp"

namespace gputally {

struct PrometheusRequest {
  /// `http[s]://[USER:PASSWORD@]HOST[:PORT][/PREFIX]`, without `/api/v1`.
  std::string url;
  /// In Unix seconds. Samples at both of its edges are pulled.
  Period period;
  /// Asks only for these, unless the server then has nothing: it may call them otherwise.
  std::vector<std::string> nodes;
  /// A bearer token; empty for none.
  std::string token;
  /// For each request.
  double timeout_s = 60;
  /// How often a request is repeated after a time-out or while the server is busy.
  int retries = 4;
};

/// The URL without credentials or a query, fit for messages and reports.
std::string shown_url(const std::string& url);

/// Pulls dcgm-exporter's samples, a piece of the period for each chunk. Each GPU's rows come in
/// time order. A bad URL is a `UsageError`; any other failure is an `Error` that names the server.
SampleReader open_prometheus(const PrometheusRequest& request);

}  // namespace gputally
