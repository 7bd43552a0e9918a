#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include <gputally/meter.hpp>
#include <gputally/window_log.hpp>

#include "bindings/interpreter.hpp"
#include "bindings/warnings.hpp"

namespace gputally::bindings {

/// A meter that waits for Python's frameworks and raises Python's warnings. Needs the GIL.
class PythonMeter {
 public:
  /// Looks up what it calls in the package. Once, on import.
  static void prepare();

  PythonMeter(MeterOptions options, bool synchronises,
              const std::optional<std::filesystem::path>& log, WindowLogFormat log_format);

  [[nodiscard]] const Meter& meter() const { return *meter_; }
  /// Another meter made from these shares this one's thread and log.
  [[nodiscard]] const MeterOptions& options() const { return options_; }

  /// For the work that PyTorch, JAX or CuPy has queued on the meter's GPUs.
  void wait_for_frameworks() const;
  void before_edge() const {
    if (synchronises_) wait_for_frameworks();
  }

  /// Ends it even if the user interrupts the wait.
  void end(const Window& window) const;
  Measurement read(const Window& window);

  void flush_log() const;
  [[nodiscard]] std::vector<Warning> warnings() const;

 private:
  MeterOptions options_;
  /// The job's numbers for the GPUs that were chosen, or None for all.
  nb::object ordinals_;
  bool synchronises_;
  std::unique_ptr<WindowLog, DeleteWithoutGil> log_;
  std::unique_ptr<Meter> meter_;
  RaisedWarnings raised_;
};

/// It keeps its meter, so that what went wrong can still be told when it is read.
struct PythonWindow {
  nb::object owner;
  PythonMeter* meter = nullptr;
  Window window;

  [[nodiscard]] Measurement read() const { return meter->read(window); }
};

}  // namespace gputally::bindings
