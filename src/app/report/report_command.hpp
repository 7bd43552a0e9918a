#pragma once

#include <string>
#include <vector>

#include "app/common/output.hpp"
#include "app/report/load_cluster.hpp"
#include "report/cluster/cluster_report.hpp"

namespace gputally {

/// Another export to compare with.
struct NamedExport {
  std::string name;
  std::vector<std::string> paths;
};

struct ReportRequest {
  ClusterRequest cluster;
  bool compare = false;
  std::vector<NamedExport> peers;
  DigestBy digest_by = DigestBy::kUser;
  std::vector<Alarm> alarms;
  OutputRequest output;
};

/// Prints nothing.
Document report_document(const ReportRequest& request);

/// That, and the files that the request asks for.
Document report_and_write(const ReportRequest& request);

/// `gputally report`.
void run_report(const ReportRequest& request);

}  // namespace gputally
