#include "app/doctor/doctor_command.hpp"

#include <cstdio>

#include <fmt/format.h>
#include <unistd.h>

#include "app/doctor/capture.hpp"
#include "app/doctor/doctor_report.hpp"
#include "base/error.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"

namespace gputally {

void run_doctor(const DoctorRequest& request) {
  check_outputs(request.output, {});
  if (request.capture_path == "-")
    throw UsageError("standard output is for the report", "Give --capture a file.");
  if (request.scope.checks) {
    // Tried first, so that a bad path costs no waiting, and let go, so that Ctrl-C leaves no file.
    static_cast<void>(OutputFile(request.capture_path));
    if (isatty(STDERR_FILENO) != 0)
      static_cast<void>(
          std::fputs("Watching each device in turn; this changes nothing on them.\n", stderr));
  }

  const doctor::Examination examination = doctor::examine(request.scope);
  Document document = doctor::document_of(examination);
  if (request.scope.checks && !examination.devices.empty()) {
    write_file(request.capture_path, doctor::capture_of(examination));
    document.answer.push_back(
        fmt::format("The readings are in {}.", excerpt(request.capture_path, 300)));
  }
  publish(document, request.output);
}

}  // namespace gputally
