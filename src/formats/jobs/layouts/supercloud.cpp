#include <algorithm>
#include <array>
#include <cstdint>

#include "base/text.hpp"
#include "formats/cells/number.hpp"
#include "formats/jobs/layouts/layouts.hpp"
#include "formats/jobs/own_states.hpp"
#include "formats/jobs/tres.hpp"

namespace gputally {
namespace {

/// Slurm's database codes, from slurm.h: a base state in the low byte, and flags above it.
std::optional<State> decode_state(std::int64_t code) {
  using enum State;
  constexpr std::array kBaseStates{kPending,   kRunning,  kSuspended, kCompleted,
                                   kCancelled, kFailed,   kTimeout,   kNodeFail,
                                   kPreempted, kBootFail, kDeadline,  kOutOfMemory};
  constexpr std::int64_t kRequeueFlag = 1024;
  constexpr std::int64_t kResizeFlag = 8192;
  const auto base = static_cast<std::size_t>(code & 0xff);
  if (code < 0 || base >= kBaseStates.size()) return std::nullopt;
  if ((code & kRequeueFlag) != 0) return kRequeued;
  return (code & kResizeFlag) != 0 ? kResized : kBaseStates[base];
}

Launch decode_job_type(std::string_view type) {
  if (equals_ignoring_case(type, "LLSUB:BATCH")) return Launch::kBatch;
  if (equals_ignoring_case(type, "LLSUB:INTERACTIVE")) return Launch::kInteractive;
  if (starts_ignoring_case(type, "LLMAPREDUCE")) return Launch::kArray;
  return means_nothing(type) ? Launch::kUnknown : Launch::kOther;
}

/// `1=4,2=38400,4=1,1002=1`. Ids above 1000 are the site's own.
GpuCount decode_tres(std::string_view list, bool is_supercloud, Resources& resources) {
  if (means_nothing(list)) return {};
  resources.clear();
  while (!list.empty()) {
    std::string_view entry = trim(take_until(list, ','));
    const std::string_view id = take_until(entry, '=');
    if (id == "2") resources.add("mem", parse_tres_count(entry).value_or(-1));
    if (id != "1001" && id != "1002") continue;
    const auto count = parse_digits(entry);
    if (!count) return {};
    if (is_supercloud) {
      resources.add(id == "1001" ? "gres/gpu:tesla" : "gres/gpu:volta",
                    static_cast<double>(*count));
    } else if (!resources.names_gpus()) {
      // Elsewhere the two may be the same GPUs, untyped and typed.
      resources.add("gres/gpu", static_cast<double>(*count));
    }
  }
  return resources.gpus();
}

class Decoder {
 public:
  Decoder(const TableSample& sample, const ReadOptions& options)
      : options_(&options),
        state_(sample.find("state")),
        allocated_(sample.find("tres_alloc")),
        requested_(sample.find("tres_req")),
        job_type_(sample.find("job_type")) {}

  void operator()(const Row& row, JobDraft& draft, JobBatch& batch) {
    const auto cell = [&](std::optional<std::size_t> column) { return column ? row[*column] : ""; };
    if (const auto own = own_state(cell(state_), *options_)) {
      draft.state = *own;
    } else if (const auto code = parse_number(cell(state_), DecimalMark::kPoint);
               code.status != CellStatus::kBlank) {
      const auto state =
          code ? decode_state(static_cast<std::int64_t>(std::clamp(code.value, -1.0, 1e9)))
               : parse_state(cell(state_));
      if (!state) batch.note(Oddity::kUnknownState, cell(state_));
      draft.state = state.value_or(State::kUnknown);
    }
    draft.allocated = decode_tres(cell(allocated_), job_type_.has_value(), allocation_);
    draft.requested = decode_tres(cell(requested_), job_type_.has_value(), request_);
    draft.memory_mib = draft.allocated.gpus ? allocation_.memory_mib() : Maybe<>{};
    if (draft.requested.gpus) draft.memory_mib = draft.memory_mib.or_else(request_.memory_mib());
    if (allocated_) draft.was_allocated = static_cast<bool>(draft.allocated.gpus);
    draft.launch = decode_job_type(cell(job_type_));

    // A Python list: ['r1-n2', 'r3-n4'].
    if (!draft.nodes.starts_with('[')) return;
    nodes_ = draft.nodes.substr(1, draft.nodes.size() - 2);
    std::erase_if(nodes_, [](char c) { return c == '\'' || c == '"' || c == ' '; });
    draft.nodes = nodes_;
  }

 private:
  const ReadOptions* options_;
  std::optional<std::size_t> state_;
  std::optional<std::size_t> allocated_;
  std::optional<std::size_t> requested_;
  std::optional<std::size_t> job_type_;
  Resources allocation_;
  Resources request_;
  std::string nodes_;
};

}  // namespace

std::optional<Layout> supercloud_layout(const TableSample& sample, const ReadOptions& options) {
  if (!sample.has({"id_job", "time_start", "tres_alloc"})) return std::nullopt;
  Layout layout{
      .format = "supercloud",
      .own_columns = {{.column = "state", .meaning = "state, as Slurm's code"},
                      {.column = "tres_alloc",
                       .meaning = "allocated GPUs, from TRES 1001 and 1002"},
                      {.column = "tres_req", .meaning = "requested GPUs, from TRES 1001 and 1002"},
                      {.column = "job_type", .meaning = "how it was started"},
                      {.column = "gres_req"},
                      {.column = "gres_alloc"}},
      .amend = Decoder(sample, options),
      .is_zero_unset = true,
      .counts_by_tres = true};
  if (!sample.has({"job_type"})) {
    layout.notices = {{.id = "tres-ids-assumed",
                       .level = Notice::Level::kWarning,
                       .text =
                           "This is a dump of Slurm's database, in which each site numbers its "
                           "resources. 1001 and 1002 were taken for GPUs, as at MIT SuperCloud.",
                       .remedy = "If `sacctmgr show tres` says otherwise, export with sacct:",
                       .command = kSacctCommand}};
  }
  return layout;
}

}  // namespace gputally
