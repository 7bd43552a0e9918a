#include "bindings/analysis/analysis.hpp"
#include "bindings/errors.hpp"

NB_MODULE(_analysis, module) {
  gputally::bindings::translate_errors();
  gputally::bindings::bind_table(module);
  gputally::bindings::bind_document(module);
  gputally::bindings::bind_cluster(module);
  gputally::bindings::bind_crew(module);
  gputally::bindings::bind_profile(module);
  gputally::bindings::bind_predict(module);
}
