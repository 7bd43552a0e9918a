// The part of `RowParser` that reads a row's GPUs.

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/io/input.hpp"
#include "formats/jobs/gpu_cells.hpp"
#include "formats/jobs/row_parser.hpp"

namespace gputally {
namespace {

using enum Field;

constexpr std::string_view kBadGpus = "its GPUs are unreadable";

}  // namespace

void RowParser::read_gpus(JobDraft& draft) {
  draft.cpus = cells_.number(kCpus);
  draft.node_count = cells_.number(kNodeCount);
  if (plan_.counts_gpus()) {
    read_counted_gpus(draft);
    return;
  }
  const auto [allocation, allocated] = read_resources(kAllocTres, kAllocGres, draft);
  draft.allocated = allocated;
  if (allocation.shares_gpus()) batch_->note(Oddity::kSharedGpu);
  if (plan_.has(kAllocTres) && !draft.was_allocated)
    draft.was_allocated = !cells_.raw(kAllocTres).empty();
  draft.cpus = draft.cpus.or_else(allocation.cpus());
  draft.node_count = draft.node_count.or_else(allocation.node_count());
  draft.memory_mib = allocation.memory_mib();

  // Most jobs ran, and then the request is not needed.
  const bool has_run = draft.end.s > draft.start.s && draft.state != State::kPending;
  if (has_run && draft.allocated.gpus && !plan_.has(kReqGres)) return;
  const auto [request, requested] = read_resources(kReqTres, kReqGres, draft);
  draft.requested = requested;
  draft.cpus = draft.cpus.or_else(request.cpus());
  draft.node_count = draft.node_count.or_else(request.node_count());
  draft.memory_mib = draft.memory_mib.or_else(request.memory_mib());
  // Old Slurm knew of GPUs only as GRES, unless the site tracked them.
  const bool is_only_in_gres = !allocation.names_gpus() && request.names_gpus() &&
                               !contains(cells_.raw(kReqTres), "gres/gpu");
  if (is_only_in_gres) draft.allocated = {};
}

void RowParser::read_counted_gpus(JobDraft& draft) {
  // A comma or an equals sign would make a list of models of it.
  model_ = lower(cells_.word(kGpuModel));
  std::erase_if(model_, [](char c) { return c == ',' || c == '='; });
  if (plan_.has(kReqGpus)) draft.requested = read_gpu_count(kReqGpus, draft, request_);
  if (plan_.has(kGpus)) {
    draft.allocated = read_gpu_count(kGpus, draft, allocation_);
    return;
  }
  const auto [allocation, listed] = read_resources(kAllocTres, kAllocGres, draft);
  draft.node_count = draft.node_count.or_else(allocation.node_count());
  draft.memory_mib = allocation.memory_mib();
  if (allocation.names_gpus()) {
    draft.allocated = {.gpus = listed.gpus,
                       .models = listed.models.empty() ? model_ : listed.models};
  } else if (plan_.has(kReqGpus)) {
    return;
  } else if (plan_.has(kGpusPerNode)) {
    draft.allocated = read_gpu_count(kGpusPerNode, draft, allocation_);
  } else {
    draft.allocated = {.gpus = count_listed_gpus(cells_.raw(kGpuIds)), .models = model_};
  }
}

GpuCount RowParser::read_gpu_count(Field field, const JobDraft& draft, Resources& resources) {
  const std::string_view cell = cells_.raw(field);
  const bool is_per_node = field == kGpusPerNode;
  resources.clear();
  if (starts_ignoring_case(cell, "gpu") || starts_ignoring_case(cell, "gres")) {
    const bool is_read = contains(cell, "=") ? resources.add_tres(cell)
                                             : add_gres(cell, is_per_node, draft, resources);
    if (!is_read || !resources.names_gpus()) cells_.set_fault(kBadGpus);
    return resources.gpus();
  }
  const auto named = split_count_and_model(cell);
  if (!named) refuse_if_list(cell);
  Maybe<> gpus = named ? named->count : cells_.number(field, kBadGpus);
  if (is_per_node && gpus > 0.0) gpus = gpus * nodes_of(draft);
  if (!named || named->model.empty() || !model_.empty()) return {.gpus = gpus, .models = model_};
  // Two kinds in one cell would be counted as the first alone.
  if (named->model.find_first_of(",;+=") != std::string_view::npos) cells_.set_fault(kBadGpus);
  resources.add(fmt::format("gres/gpu:{}", named->model), gpus.value_or(0));
  return resources.gpus();
}

void RowParser::refuse_if_list(std::string_view cell) const {
  if (!is_short_list(cell) || spec_.options.decimal_mark == DecimalMark::kComma) return;
  if (spec_.shape.header.dialect.delimiter != "," && !is_likelier_list_than_number(cell)) return;
  throw InputError(
      fmt::format("the GPUs '{}' are ambiguous: they could be a list or a number", excerpt(cell)),
      "For a number, add --decimal comma. For a list, name the column in the settings: under "
      "[job_columns], a line such as gpu_ids = \"gpus\".",
      batch_->line);
}

/// The nodes are worked out only if an entry needs them.
bool RowParser::add_gres(std::string_view list, bool is_per_node, const JobDraft& draft,
                         Resources& resources) {
  const Resources before = resources;
  const Maybe<> node_count = draft.node_count.or_else(resources.node_count());
  if (resources.add_gres(list, node_count, is_per_node)) return true;
  resources = before;
  if (!node_count && Resources().add_gres(list, 1.0, is_per_node))
    return resources.add_gres(list, nodes_of(draft), is_per_node);
  batch_->note(Oddity::kGpusNotTotalled, list);
  return false;
}

double RowParser::nodes_of(const JobDraft& draft) {
  if (draft.node_count) return *draft.node_count;
  if (const Maybe<> listed = count_nodes(draft.nodes)) return *listed;
  if (draft.state != State::kPending && draft.was_allocated.value_or(true))
    batch_->note(Oddity::kOneNodeAssumed);
  return 1;
}

RowParser::Listed RowParser::read_resources(Field tres, Field gres, const JobDraft& draft) {
  Resources& resources = tres == kAllocTres ? allocation_ : request_;
  std::string_view list = cells_.raw(tres);
  if (cells_.is_cut(list)) {
    // What comes before the cut holds the count only if the untyped entry, which is last, is whole.
    list = list.substr(0, list.rfind(',') + 1);
    if (!contains(list, "gres/gpu=") && !contains(list, ",mem=")) {
      batch_->note(Oddity::kCutCell, cells_.raw(tres));
      resources.clear();
      return {.resources = resources};
    }
  }
  const Parsed<Resources>& listed =
      (tres == kAllocTres ? allocations_ : requests_).get(list, parse_tres);
  const bool has_list = listed.status != CellStatus::kBlank;
  if (listed.status == CellStatus::kBad) cells_.set_fault(kBadGpus);
  if (listed.value.names_gpus() || !plan_.has(gres))
    return {.resources = listed.value, .gpus = has_list ? listed.value.gpus() : GpuCount{}};

  resources = listed.value;
  const std::string_view old_list = cells_.word(gres);
  const bool is_read =
      !cells_.is_cut(old_list) && add_gres(old_list, gres == kReqGres, draft, resources);
  const bool was_never_allocated = gres == kAllocGres && old_list.empty() &&
                                   !(draft.end.s > draft.start.s) && !has_list && plan_.has(kStart);
  return {.resources = resources,
          .gpus = is_read && !was_never_allocated ? resources.gpus() : GpuCount{}};
}

}  // namespace gputally
