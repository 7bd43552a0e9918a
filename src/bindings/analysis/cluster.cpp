#include "bindings/analysis/cluster.hpp"

#include <exception>
#include <filesystem>
#include <unordered_map>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "analysis/rows/job_rows.hpp"
#include "analysis/rows/use_rows.hpp"
#include "base/time.hpp"
#include "bindings/analysis/analysis.hpp"
#include "bindings/analysis/arrow_table.hpp"
#include "cli/report_words.hpp"
#include "formats/arrow/arrow_source.hpp"
#include "report/cluster/input_summaries.hpp"
#include "report/cluster/operations/sections.hpp"

// python/gputally/_cluster/calls.py gives these their public form.
namespace gputally::bindings {
namespace {

/// Unlike a string, it takes bytes that are not UTF-8, as a file's name may have.
using Word = std::filesystem::path;

/// Whoever makes the batches may take the GIL for it.
class FrameSource : public ByteSource {
 public:
  explicit FrameSource(std::unique_ptr<ByteSource> rows) : rows_(std::move(rows)) {}

  std::size_t read(std::span<char> buffer) override {
    std::size_t count = 0;
    std::exception_ptr failure;
    enter_interpreter([&] {
      try {
        count = rows_->read(buffer);
      } catch (const std::exception&) {
        failure = std::current_exception();
      }
    });
    if (failure) std::rethrow_exception(failure);
    return count;
  }

 private:
  std::unique_ptr<ByteSource> rows_;
};

/// Not before it is read, since a second query on one connection can end the first.
std::unique_ptr<ByteSource> open_frame(nb::handle opener) {
  arrow::Owned<arrow::Stream> stream;
  with_gil([&] {
    const nb::object capsule = call(opener);
    void* offered = PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream");
    if (offered == nullptr) throw nb::python_error();
    stream = arrow::Owned(*static_cast<arrow::Stream*>(offered));
  });
  if (stream->release == nullptr) throw InputError("it has been read already", "Make it anew.");
  return std::make_unique<FrameSource>(arrow::as_csv(std::move(stream)));
}

ParsedRequest parsed_request(const std::vector<Word>& words,
                             const std::vector<std::pair<Word, nb::object>>& frames) {
  ParsedRequest request{.report = parse_report_words({words.begin(), words.end()})};
  for (const auto& [name, opener] : frames) {
    const nb::handle borrowed = request.openers.emplace_back(opener);
    request.report.cluster.streams[name] = [borrowed] { return open_frame(borrowed); };
  }
  return request;
}

/// `start_s` becomes the timestamp `start_time`, where the clock has dates.
void add_under(const rows::Heading& heading, Clock clock, const ArrowTable::CellAt& cell_at,
               ArrowTable& table) {
  std::string name(heading.name);
  const bool is_time = heading.type == rows::Type::kTime;
  if (is_time && clock == Clock::kUnix) name.replace(name.rfind('_'), 2, "_time");
  table.add(name, is_time && clock != Clock::kUnix ? rows::Type::kReal : heading.type, cell_at);
}

void add_use(const ClusterContext& context, const std::vector<rows::JobRow>& jobs,
             ArrowTable& table) {
  const Join join = join_telemetry(context);
  std::unordered_map<const Job*, const JobUse*> uses;
  for (const JobUse& use : join.jobs) uses[use.job] = &use;
  for (const auto& column : rows::use_columns()) {
    const bool is_unobserved = column.heading.name == "unobserved_gpu_hours";
    const auto cell_at = [&](std::size_t row) {
      if (const auto use = uses.find(jobs[row].job); use != uses.end())
        return column.of(*use->second);
      // Of a job that nothing saw, this much is known.
      return is_unobserved ? rows::real_cell(jobs[row].gpu_s / kHour) : rows::Cell();
    };
    add_under(column.heading, context.table().clock, cell_at, table);
  }
}

/// What became of the inputs. It takes a whole report to tell whether samples fit the jobs.
Document doubts_about(const ClusterContext& context, unsigned threads) {
  if (context.telemetry != nullptr) return cluster_report(context, {.threads = threads});
  Document document{.inputs = summarise_inputs(context.table(), context.names),
                    .notices = input_notices(context.table(), context.names)};
  for (const auto& more : {operations::overview_notices(context, {}),
                           operations::coverage_notices(context, infer_coverage(context))}) {
    document.notices.insert(document.notices.end(), more.begin(), more.end());
  }
  return document;
}

std::pair<ArrowTable, Document> jobs_of(const ClusterRequest& request) {
  const LoadedCluster cluster(load_cluster(request, load_settings(request.settings)));
  const ClusterContext& context = cluster.context();
  const JobTable& read = context.table();
  const std::vector<rows::JobRow> jobs = rows::job_rows(context.selection);
  ArrowTable table(jobs.size());
  for (const auto& column : rows::job_columns()) {
    add_under(
        column.heading, read.clock, [&](std::size_t row) { return column.of(jobs[row]); }, table);
  }
  if (context.telemetry != nullptr || !read.reported_use.empty()) add_use(context, jobs, table);
  return {std::move(table), doubts_about(context, request.threads)};
}

}  // namespace

void bind_cluster(nb::module_& module) {
  using namespace nb::literals;
  // NOLINTNEXTLINE(bugprone-unused-raii): making it is what binds it
  nb::class_<ParsedRequest>(module, "Request");
  module.def("request", parsed_request, "words"_a, "frames"_a);
  module.def(
      "report",
      [](const ParsedRequest& request) {
        return interruptibly([&] { return report_and_write(request.report); });
      },
      "request"_a);
  module.def(
      "read_jobs",
      [](const ParsedRequest& request) {
        return interruptibly([&] { return jobs_of(request.report.cluster); });
      },
      "request"_a);
}

}  // namespace gputally::bindings
