#include "formats/jobs/fields.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.hpp"
#include "formats/cells/duration.hpp"

namespace gputally {
namespace {

using enum Field;
using enum FieldKind;

// NOLINTBEGIN(modernize-use-designated-initializers): a table reads better without them
constexpr std::array<FieldInfo, kFieldCount> kFields{{
    {kId, kWord, "id", "job id",
     "jobid idjob jobnumber jobno localjobid slurmjobid id job runid taskid podname pod"},
    {kRawId, kWord, "raw_id", "raw job id", "jobidraw"},
    {kCluster, kWord, "cluster", "cluster", "cluster clustername"},
    {kUser, kWord, "user", "user",
     "user username iduser owner jobowner login submitter userid uid"},
    {kAccount, kWord, "account", "account",
     "account accountname project projectid tenant team namespace group"},
    {kPartition, kList, "partition", "partition",
     "partition partitionname queuename queue$ vc pool"},
    {kQos, kWord, "qos", "QOS", "qos"},
    {kName, kFreeText, "name", "job name", "jobname name"},
    {kWorkload, kWord, "workload", "workload type",
     "workloadtype workload jobtype type class category"},
    {kState, kWord, "state", "state",
     "state jobstate finalstate status jobstatus finalstatus podphase phase outcome result"},
    {kSubmit, kTime, "submit", "submit time",
     "submit submittime timesubmit submitted submittedat submittedtime submission submissiontime "
     "submitdate created createdat createtime creationtime queuedat arrival arrivaltime qtime"},
    {kEligible, kTime, "eligible", "eligible time", "eligible eligibletime timeeligible"},
    {kStart, kTime, "start", "start time",
     "start starttime timestart started startedat startdate starttimestamp jobstart begin "
     "begintime scheduledtime"},
    {kEnd, kTime, "end", "end time",
     "end endtime timeend ended endedat enddate endtimestamp jobend finish finishtime finished "
     "finishedat completedat completiontime stoptime deletiontime"},
    {kSubmitDate, kDate, "submit_date", "date of the submit time", "submitdate submissiondate"},
    {kStartDate, kDate, "start_date", "date of the start time", "startdate begindate"},
    {kEndDate, kDate, "end_date", "date of the end time", "enddate finishdate"},
    {kDuration, kSpan, "duration", "run time",
     "elapsedraw elapsed elapsedtime duration jobduration runtime runduration executiontime "
     "exectime usedwalltime walltimeused resourcesusedwalltime actualwalltime wallclock walltime "
     "hours minutes seconds"},
    {kWait, kSpan, "wait", "wait", "waittime wait queuetime# queuewait queuedelay queue#"},
    {kLimit, kSpan, "limit", "time limit",
     "timelimit timelimitraw walltimelimit reqwalltime requestedwalltime resourcelistwalltime "
     "requestedtime maxruntime"},
    {kGpus, kNumber, "gpus", "GPUs",
     "allocgpus allocgpu allocatedgpus gpusallocated gpusalloc gpualloc assignedgpus gpusassigned "
     "gpus numgpus numgpu gpunum ngpus ngpu gpucount numberofgpus totalgpus numchips gpu#"},
    {kReqGpus, kNumber, "req_gpus", "requested GPUs",
     "reqgpus reqgpu requestedgpus gpusrequested gpusreq gpureq gpurequest"},
    {kGpuIds, kList, "gpu_ids", "GPUs, as a list of them", "gpuids gpuindices cudavisibledevices"},
    {kGpusPerNode, kNumber, "gpus_per_node", "GPUs on each node", "gpuspernode"},
    {kGpuModel, kWord, "gpu_model", "GPU model", "gpumodel gputype gpuname chiptype gpu$"},
    {kAllocTres, kList, "alloc_tres", "allocated GPUs, from the TRES",
     "alloctres tresalloc allocatedtres tres"},
    {kReqTres, kList, "req_tres", "requested GPUs, from the TRES", "reqtres tresreq requestedtres"},
    {kAllocGres, kList, "alloc_gres", "allocated GPUs, from the GRES", "allocgres gresalloc"},
    {kReqGres, kList, "req_gres", "requested GPUs, from the GRES", "reqgres gresreq gres"},
    {kNodes, kList, "nodes", "nodes",
     "nodelist hostlist nodes$ hosts$ node nodename host hostname"},
    {kNodeCount, kNumber, "node_count", "number of nodes",
     "allocnodes nnodes nodesalloc nodenum numnodes nodecount nodes# reqnodes"},
    {kCpus, kNumber, "cpus", "CPUs",
     "alloccpus ncpus cpus cpunum numcpus cpucount cores reqcpus cpusreq"},
    {kTasks, kNumber, "tasks", "a step's tasks", "ntasks"},
    {kUsageTotal, kList, "tres_usage_total", "a step's GPU use, over its tasks", "tresusageintot"},
    {kUsageMean, kList, "tres_usage_mean", "a step's GPU use, for each task",
     "tresusageinave tresusageinmax"},
    {kAdminComment, kFreeText, "admin_comment", "GPU use, where Jobstats wrote it", "admincomment"},
    {kSubmitLine, kFreeText, "submit_line", "how it was started", "submitline"},
}};
// NOLINTEND(modernize-use-designated-initializers)

constexpr std::string_view kSacctFreeText =
    "jobname comment admincomment systemcomment submitline workdir constraints container extra "
    "licenses stdin stdout stderr wckey";

/// The other fields of `sacct --helpformat`, and how the names of its statistics begin.
constexpr std::string_view kSacctOthers =
    "account alloccpus allocgres allocnodes alloctres associd blockid cluster consumedenergy "
    "consumedenergyraw cputime cputimeraw dbindex derivedexitcode elapsed elapsedraw eligible end "
    "exitcode failednode flags gid group jobid jobidraw layout mcslabel ncpus nnodes nodelist "
    "ntasks "
    "partition planned plannedcpu plannedcpuraw priority qos qosraw qosreq reason reqcpus reqgres "
    "reqmem reqnodes reqtres reservation reservationid reserved restarts resvcpu resvcpuraw sluid "
    "start state submit suspended systemcpu timelimit timelimitraw totalcpu uid user usercpu "
    "wckeyid";
constexpr std::string_view kSacctStatistics =
    "avecpu avedisk avepages averss avevmsize maxdisk maxpages maxrss maxvmsize mincpu reqcpufreq "
    "tresusage";

using NameSet = std::set<std::string_view, std::less<>>;

NameSet set_of(std::string_view names) {
  const auto list = split(names, ' ');
  return {list.begin(), list.end()};
}

/// The unit that ends a folded name such as `durationminutes`; empty if none does.
std::string_view joined_unit(std::string_view name) {
  for (const std::string_view unit : {"milliseconds", "millis", "ms", "seconds", "secs", "sec",
                                      "minutes", "mins", "min", "hours", "hrs", "days"}) {
    if (name.ends_with(unit)) return unit;
  }
  return {};
}

}  // namespace

std::span<const FieldInfo> all_fields() { return kFields; }

ColumnName::ColumnName(std::string_view name) : whole(folded(name)) {
  while (!name.empty() && !is_alphanumeric(name.back())) name.remove_suffix(1);
  const std::size_t gap = name.find_last_of("_ ([-.");
  const std::string_view suffix = gap == std::string_view::npos ? "" : name.substr(gap + 1);
  const bool is_mere_remark =
      equals_ignoring_case(suffix, "utc") || equals_ignoring_case(suffix, "ts") ||
      equals_ignoring_case(suffix, "epoch") || equals_ignoring_case(suffix, "unix");
  unit_s = seconds_in(suffix).value_or(0);
  if (unit_s != 0 || is_mere_remark) {
    stem = folded(name.substr(0, gap));
  } else if (const std::string_view unit = joined_unit(whole); !unit.empty()) {
    unit_s = seconds_in(unit).value_or(0);
    stem = whole.substr(0, whole.size() - unit.size());
  }
}

bool is_common_job_column(std::string_view name) {
  static const NameSet common = [] {
    NameSet names;
    for (const FieldInfo& field : kFields) {
      for (const std::string_view each : split(field.names, ' '))
        names.insert(each.substr(0, each.find_first_of("#$")));
    }
    return names;
  }();
  const ColumnName column(name);
  return common.contains(column.whole) || common.contains(column.stem);
}

bool is_sacct_column(std::string_view name) {
  static const NameSet others = set_of(kSacctOthers);
  static const NameSet statistics = set_of(kSacctStatistics);
  const std::string key = folded(name);
  return others.contains(key) || is_sacct_free_text(name) ||
         std::ranges::any_of(statistics,
                             [&](std::string_view prefix) { return key.starts_with(prefix); });
}

bool is_sacct_free_text(std::string_view name) {
  static const NameSet free_texts = set_of(kSacctFreeText);
  return free_texts.contains(folded(name));
}

}  // namespace gputally
