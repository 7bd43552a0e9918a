#include "app/report/report_command.hpp"

#include <deque>

#include "base/interruption.hpp"
#include "ingest/read_jobs.hpp"

namespace gputally {
namespace {

void check_outputs_of(const ReportRequest& request) {
  check_outputs(request.output, request.cluster.paths);
  check_outputs(request.output, {request.cluster.store});
  for (const NamedExport& peer : request.peers) check_outputs(request.output, peer.paths);
}

}  // namespace

Document report_document(const ReportRequest& request) {
  const Settings settings = load_settings(request.cluster.settings);
  const LoadedCluster cluster(load_cluster(request.cluster, settings));
  const unsigned threads = request.cluster.threads;

  ClusterReportOptions options{.compare = request.compare || !request.peers.empty(),
                               .threads = threads,
                               .alarms = request.alarms};
  if (!request.output.digest_folder.empty()) options.digest_by = request.digest_by;
  std::deque<LoadedCluster> peers;
  for (const NamedExport& peer : request.peers) {
    peers.emplace_back(
        ClusterParts{.table = read_jobs(peer.paths, reading_of(request.cluster, settings),
                                        {.threads = threads, .streams = request.cluster.streams}),
                     .zone = cluster.parts().zone,
                     .names = cluster.parts().names,
                     .as_published = cluster.parts().as_published});
    options.peers.push_back({.name = peer.name, .context = &peers.back().context()});
  }
  return cluster_report(cluster.context(), options);
}

Document report_and_write(const ReportRequest& request) {
  check_outputs_of(request);
  Document document = report_document(request);
  throw_if_interrupted();
  write_outputs(document, request.output);
  return document;
}

void run_report(const ReportRequest& request) {
  check_outputs_of(request);
  publish(report_document(request), request.output);
}

}  // namespace gputally
