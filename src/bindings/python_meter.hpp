#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <gputally/meter.hpp>

#include "bindings/interpreter.hpp"

namespace gputally::bindings {

/// A meter that waits for Python's frameworks and raises Python's warnings. Needs the GIL.
class PythonMeter {
 public:
  /// Looks up what it calls in the package. Once, on import.
  static void prepare();

  PythonMeter(MeterOptions options, bool synchronises);

  [[nodiscard]] const Meter& meter() const { return *meter_; }

  /// For the work that PyTorch, JAX or CuPy has queued on the meter's GPUs.
  void wait_for_frameworks() const;
  void before_edge() const {
    if (synchronises_) wait_for_frameworks();
  }

  /// Ends it even if the user interrupts the wait.
  void end(const Window& window) const;
  Measurement read(const Window& window);

  [[nodiscard]] nb::list warnings() const;
  void raise_new_warnings();

 private:
  /// The job's numbers for the GPUs that were chosen, or None for all.
  nb::object ordinals_;
  bool synchronises_;
  std::unique_ptr<Meter> meter_;
  std::set<std::string> raised_;
};

/// It keeps its meter, so that what went wrong can still be told when it is read.
struct PythonWindow {
  nb::object owner;
  PythonMeter* meter = nullptr;
  Window window;

  [[nodiscard]] Measurement read() const { return meter->read(window); }
};

}  // namespace gputally::bindings
