#include "formats/jobs/row_parser.hpp"

#include <new>

#include "base/text.hpp"
#include "formats/jobs/own_states.hpp"
#include "formats/jobs/reported/jobstats.hpp"

namespace gputally {
namespace {

using enum Field;

constexpr std::string_view kBadStart = "its start is not a time";
constexpr std::string_view kBadEnd = "its end is not a time";
constexpr std::string_view kBadRunTime = "its run time is unreadable";

bool is_total(std::string_view first_cell) {
  if (first_cell.empty() || is_digit(first_cell.front()) || first_cell.size() > 12) return false;
  const std::string word = folded(first_cell);
  return word == "total" || word == "totals" || word == "sum" || word == "grandtotal" ||
         word == "subtotal";
}

bool is_none_assigned(std::string_view nodes) {
  return !nodes.empty() && to_lower(nodes.front()) == 'n' &&
         (nodes == "None" || starts_ignoring_case(nodes, "None assi"));
}

bool tells_gpu_util(std::string_view usage) {
  // Of the usual resources no other has an `l`, and one letter is far quicker to look for.
  return usage.find('l') != std::string_view::npos && contains(usage, "gpuutil");
}

}  // namespace

RowParser::RowParser(const JobTableSpec& spec)
    : spec_(spec),
      plan_(spec.plan),
      amend_(spec.layout.amend),
      rows_(spec.shape),
      cells_(spec.plan, spec.conventions, spec.shape.header.dialect.is_fixed_width()),
      host_columns_(spec.shape.header.names) {}

void RowParser::parse(const Chunk& chunk, JobBatch& batch) {
  batch_ = &batch;
  for (rows_.start(chunk); rows_.next();) {
    batch.line = rows_.line_number();
    batch.record = rows_.text();
    if (rows_.is_broken()) {
      batch.reject(rows_.fault());
      continue;
    }
    if (rows_.condition() == RowReader::Condition::kMended) batch.note(Oddity::kMended);
    if (rows_.condition() == RowReader::Condition::kGuessed) batch.note(Oddity::kMendedByGuess);
    cells_.start(rows_.row(), batch);
    if (const std::string_view id = read_id(); !read_step(id)) read_job(id);
  }
  batch.lines = static_cast<std::int64_t>(rows_.line_count());
}

/// Empty if the id was rounded, and would pass for a repeat of others.
std::string_view RowParser::read_id() {
  const std::string_view id = cells_.raw(plan_.has(kId) ? kId : kRawId);
  if (is_rounded_id(id)) return {};
  return plan_.has_float_ids() ? without_point_zero(id) : id;
}

bool RowParser::read_step(std::string_view id) {
  if (const auto step = split_step_id(id, plan_.has_numbered_steps())) {
    batch_->add_step(step->job, facts_of_step(step->step));
    if (plan_.has(kUsageTotal) || plan_.has(kUsageMean)) read_step_use(*step);
    if (batch_->keeps_host_rows) read_host_step(*step);
    return true;
  }
  // A step that a spreadsheet has made `12` of `12.0` is found later, beside its job.
  if (!spec_.layout.is_sacct || (!id.empty() && !cells_.is_cut(id))) return false;

  // Without an id, a step still shows by the columns that only jobs fill.
  const std::string_view name = cells_.raw(kName);
  bool is_step = name == "batch" || name == "extern";
  for (const Field field : {kUser, kPartition, kLimit, kQos}) {
    if (!cells_.raw(field).empty()) return false;
    is_step |= plan_.has(field);
  }
  if (!is_step || is_total(rows_.row()[0])) return false;
  batch_->add_step(id, {});
  return true;
}

void RowParser::read_step_use(const StepId& id) {
  const bool is_total = plan_.has(kUsageTotal);
  const std::string_view usage = cells_.raw(is_total ? kUsageTotal : kUsageMean);
  const bool lacks_accounting = usage.empty() && parse_digits(id.step);
  if (!lacks_accounting && (!tells_gpu_util(usage) || cells_.is_cut(usage))) return;

  StepUse use = step_named(id.step);
  read_tres_usage(usage, use);
  use.start_s = cells_.time(kStart).s;
  use.seconds = cells_.span_s(kDuration);
  if (!use.seconds) use.seconds = cells_.time(kEnd).s - use.start_s;
  use.tasks = is_total ? 1.0 : parse_tres_count(cells_.raw(kTasks));
  use.gpus = allocations_.get(cells_.raw(kAllocTres), parse_tres).value.gpus().gpus;
  batch_->add_step_use(id.job, use);
}

void RowParser::read_host_step(const StepId& id) {
  HostRow& step = batch_->host_rows.emplace_back(host_columns_.read(rows_.row()));
  step.job_id = id.job;
  step.kind = step_named(id.step).kind;
  step.state = parse_state(cells_.raw(kState)).value_or(State::kUnknown);
  step.start_s = cells_.time(kStart).s;
  step.seconds = cells_.span_s(kDuration).or_else(cells_.time(kEnd).s - step.start_s);
  step.tasks = parse_tres_count(cells_.raw(kTasks));
  step.nodes = allocations_.get(cells_.raw(kAllocTres), parse_tres)
                   .value.node_count()
                   .or_else(parse_tres_count(cells_.raw(kNodeCount)));
}

void RowParser::read_job(std::string_view id) {
  // GCC clears a local one with `rep stos`, which is so slow to start that it shows in the total.
  JobDraft& draft = *new (&draft_) JobDraft;
  read_identity(id, draft);
  read_times(draft);
  draft.state = read_state();
  read_gpus(draft);

  const bool is_undated = !draft.submit.s && !draft.start.s && !draft.end.s;
  if (is_undated && draft.state == State::kUnknown) {
    const bool is_bare =
        draft.id.empty() && draft.user.empty() && !draft.elapsed_s && !draft.allocated.gpus;
    const bool lacks_all_times =
        plan_.has(kSubmit) || (plan_.has(kStart) && !draft.allocated.gpus && !draft.requested.gpus);
    if (is_total(rows_.row()[0])) cells_.set_fault("it is a row of totals, not a job");
    if (cells_.fault().empty() && (is_bare || (lacks_all_times && !draft.elapsed_s)))
      cells_.set_fault("it has no time and no state, so it is no job");
  }
  if (!cells_.fault().empty()) {
    batch_->reject(cells_.fault());
    return;
  }

  if (draft.state == State::kCancelled && draft.start.s &&
      (spec_.layout.is_sacct ||
       (spec_.layout.starts_cancelled_jobs && draft.start.s == draft.end.s))) {
    draft.was_allocated = draft.was_allocated.value_or(false);
  }
  if (amend_) amend_(rows_.row(), draft, *batch_);
  if (!add_job(draft, *batch_)) return;
  if (batch_->keeps_host_rows && spec_.layout.is_sacct)
    batch_->host_rows.emplace_back(host_columns_.read(rows_.row())).job = batch_->jobs.size() - 1;
  const std::string_view comment = cells_.raw(kAdminComment);
  if (is_jobstats_summary(comment)) add_jobstats(comment, *batch_);
}

void RowParser::read_identity(std::string_view id, JobDraft& draft) {
  // Cut ids would pass for repeats of one another.
  if (!cells_.word(plan_.has(kId) ? kId : kRawId).empty() && !cells_.is_cut(id))
    set_slurm_id(draft, id);
  if (const std::string_view cell = cells_.raw(kRawId); draft.raw_id == 0 || !same_text(cell, id)) {
    if (const auto raw_id = parse_digits(without_point_zero(cell)))
      draft.raw_id = as_raw_id(static_cast<double>(*raw_id));
  }
  draft.cluster = cells_.word(kCluster);
  draft.user = cells_.word(kUser);
  draft.account = cells_.word(kAccount);
  draft.partition = cells_.word(kPartition);
  draft.qos = cells_.word(kQos);
  draft.name = cells_.word(kName);
  draft.workload = cells_.word(kWorkload);
  if (plan_.has(kSubmitLine))
    draft.launch = launch_by_command(cells_.raw(kSubmitLine), draft.launch);

  const std::string_view nodes = cells_.word(kNodes);
  const bool is_unassigned = is_none_assigned(nodes);
  if (!nodes.empty() && spec_.layout.is_sacct) draft.was_allocated = !is_unassigned;
  if (!is_unassigned && !cells_.is_cut(nodes)) draft.nodes = nodes;
}

void RowParser::read_times(JobDraft& draft) {
  if (plan_.has_date_columns()) {
    read_times_of_day(draft);
  } else {
    draft.submit = cells_.time(kSubmit);
    draft.start = cells_.time(kStart, kBadStart);
    draft.end = cells_.time(kEnd, kBadEnd);
  }
  draft.eligible = cells_.time(kEligible);
  draft.tells_start = plan_.has(kStart) && !cells_.is_cut(cells_.raw(kStart));
  draft.tells_end = plan_.has(kEnd) && !cells_.is_cut(cells_.raw(kEnd));
  draft.elapsed_s =
      cells_.span_s(kDuration, draft.tells_start && draft.tells_end ? "" : kBadRunTime);
  draft.wait_s = cells_.span_s(kWait);
  draft.limit_s = cells_.span_s(kLimit);
  draft.prefers_elapsed = spec_.options.as_published && !spec_.layout.is_sacct;
}

/// A time without a date of its own comes within a day of the one before.
void RowParser::read_times_of_day(JobDraft& draft) {
  std::string_view date;
  Maybe<> last_s;
  const auto read = [&](Field time, Field own_date, std::string_view fault) {
    if (!plan_.is_time_of_day(time)) return cells_.time(time, fault);
    if (plan_.has(own_date)) date = cells_.raw(own_date);
    Moment moment = cells_.time_on(date, time, fault);
    while (!plan_.has(own_date) && moment.s < last_s) moment.s = moment.s + kDay;
    last_s = moment.s.or_else(last_s);
    return moment;
  };
  draft.submit = read(kSubmit, kSubmitDate, "");
  draft.start = read(kStart, kStartDate, kBadStart);
  draft.end = read(kEnd, kEndDate, kBadEnd);
}

State RowParser::read_state() {
  const std::string_view cell = cells_.raw(kState);
  if (cell.empty()) return State::kUnknown;
  if (const auto own = own_state(cell, spec_.options)) return *own;
  // Each `CANCELLED by UID` would take an entry of its own.
  if (cell.starts_with("CANCELLED")) return State::kCancelled;
  const std::optional<State>& state = states_.get(cell, parse_state);
  if (!state && !means_nothing(cell))
    batch_->note(cells_.is_cut(cell) ? Oddity::kCutCell : Oddity::kUnknownState, cell);
  return state.value_or(State::kUnknown);
}

}  // namespace gputally
