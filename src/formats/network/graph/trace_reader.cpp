#include <cmath>

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/io/input.hpp"
#include "formats/network/formats.hpp"
#include "formats/network/graph/graph.hpp"
#include "formats/network/limits.hpp"

namespace gputally::predict::reading {
namespace {

constexpr double kTraceVersion = 1;

/// A whole number below `end`.
double trace_number(JsonValue value, double end) {
  const Maybe<> number = value.number();
  if (number >= 0 && number < end && *number == std::floor(*number)) return *number;
  throw InputError("this trace is damaged", "Write it again with gputally.predict.trace.");
}

GraphTensor traced_tensor(JsonValue json) {
  GraphTensor tensor;
  for (const JsonValue size : json["shape"].elements())
    tensor.axes.push_back(
        trace_number(size, tensor.axes.size() < 4 * kMostAxes ? kLargestSize : 0));
  const std::string_view origin = json["origin"].text();
  if (origin == "input") {
    tensor.origin = GraphTensor::Origin::kInput;
    tensor.bytes_each = trace_number(json["element_bytes"], 64);
  }
  if (origin == "parameter") tensor.origin = GraphTensor::Origin::kParameter;
  if (origin == "frozen") tensor.origin = GraphTensor::Origin::kFrozenParameter;
  return tensor;
}

Graph traced_pass(JsonValue json, JsonValue trace) {
  Graph graph{.batch = trace_number(json["batch"], kLargestSize),
              .sequence = json["sequence"] ? trace_number(json["sequence"], kLargestSize) : 0,
              .is_decoder = trace["is_decoder"].is_true(),
              .is_literal = true};
  for (const JsonValue tensor : json["tensors"].elements())
    graph.tensors.push_back(traced_tensor(tensor));
  const auto indices = [&](JsonValue list) {
    std::vector<std::size_t> tensors;
    for (const JsonValue each : list.elements())
      tensors.push_back(
          static_cast<std::size_t>(trace_number(each, static_cast<double>(graph.tensors.size()))));
    return tensors;
  };
  for (const JsonValue call : json["calls"].elements()) {
    GraphCall& added =
        graph.calls.emplace_back(GraphCall{.function = std::string(call["function"].text()),
                                           .inputs = indices(call["inputs"]),
                                           .outputs = indices(call["outputs"]),
                                           .is_causal = call["is_causal"].is_true(),
                                           .has_dropout = call["has_dropout"].is_true()});
    if (call["block"])
      added.block = static_cast<std::size_t>(trace_number(call["block"], kLargestSize));
    if (added.outputs.empty()) graph.calls.pop_back();
  }
  if (const auto output = indices(json["output"]); !output.empty()) graph.output = output.front();
  return graph;
}

}  // namespace

bool is_trace(JsonValue json) { return json["format"].text() == "gputally-network"; }

Network read_trace(JsonValue json) {
  if (trace_number(json["version"], kLargestSize) > kTraceVersion)
    throw InputError("a newer gputally wrote this trace",
                     "Upgrade gputally, or trace the model again with this one.");
  std::vector<Graph> passes;
  for (const JsonValue pass : json["passes"].elements()) passes.push_back(traced_pass(pass, json));
  if (passes.empty())
    throw InputError("this trace is empty", "Write it again with gputally.predict.trace.");
  Network network = graph_network(std::move(passes), "trace");
  network.name = excerpt(json["name"].text(), 200);
  if (json["batch"].number() >= 1) network.batch = trace_number(json["batch"], kLargestSize);
  if (network.sequence && json["max_sequence"].number() >= 1)
    network.max_sequence = json["max_sequence"].number();
  network.weight_type = excerpt(json["weight_type"].text());
  if (json["has_guessed_values"].is_true()) {
    network.notices.push_back(
        {.id = "values-assumed",
         .text = "The module asks for the values of tensors, which a trace does not have. "
                 "Tests of them were taken to be false, and numbers to be 1."});
  }
  return network;
}

}  // namespace gputally::predict::reading
