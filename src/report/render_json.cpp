#include <algorithm>
#include <functional>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/version.hpp"
#include "report/json_writer.hpp"
#include "report/render.hpp"
#include "report/values.hpp"

namespace gputally {
namespace {

using Layout = JsonWriter::Layout;
using Write = std::function<void(JsonWriter&)>;

constexpr int kSchema = 1;

/// Gathers values under dotted paths into nested objects, in order of first mention.
class KeyTree {
 public:
  void add(std::string_view path, Write write) {
    Node* node = &root_;
    for (const std::string_view name : split(path, '.')) {
      if (node->write) throw collision(path);
      const auto child = std::ranges::find(node->children, name, &Node::name);
      node = child != node->children.end() ? &*child : &node->children.emplace_back(name);
    }
    if (node->write || !node->children.empty()) throw collision(path);
    node->write = std::move(write);
  }

  void add_value(std::string_view path, Value value) {
    add(path, [value = std::move(value)](JsonWriter& json) { json.value(value); });
  }

  void write(JsonWriter& json) const { write_node(json, root_); }

 private:
  struct Node {
    std::string_view name;
    Write write;
    std::vector<Node> children;
  };

  static std::logic_error collision(std::string_view path) {
    return std::logic_error(fmt::format("the JSON key {} collides with another", path));
  }

  static void write_node(JsonWriter& json, const Node& node) {  // NOLINT(misc-no-recursion)
    if (node.write) {
      node.write(json);
      return;
    }
    json.open_object();
    for (const Node& child : node.children) write_node(json.key(child.name), child);
    json.close();
  }

  Node root_;
};

void write_table(JsonWriter& json, const Table& table, const Document& document) {
  check_shape(table);
  json.open_list();
  for (const auto& row : table.rows) {
    json.open_object(Layout::kOneLine);
    for (std::size_t i = 0; i < row.size(); ++i) {
      json.key(table.columns[i].key).value(exported(row[i], table.columns[i].unit, document));
    }
    json.close();
  }
  json.close();
}

void write_members(JsonWriter& json, const Finding& finding) {
  json.key("id").value(finding.id);
  json.key("title").value(finding.title);
  json.key("evidence").value(finding.evidence);
  json.key("gpu_hours").value(finding.gpu_hours);
  json.key("saved_gpu_kwh").value(finding.saved_gpu_kwh);
  json.key("recoverable_s").value(finding.recoverable_s);
  json.key("assumption").value(Value::unless_empty(finding.assumption));
  json.key("job_count").value(finding.job_count);
  json.key("job_ids").texts(finding.job_ids, Layout::kOneLine);
  json.key("next_step").value(finding.next_step);
  json.key("command").value(Value::unless_empty(finding.command));
}

void write_members(JsonWriter& json, const Notice& notice) {
  json.key("id").value(notice.id);
  json.key("level").value(notice.level == Notice::Level::kWarning ? "warning" : "note");
  json.key("text").value(notice.text);
  json.key("remedy").value(Value::unless_empty(notice.remedy));
  json.key("command").value(Value::unless_empty(notice.command));
  json.key("example").value(Value::unless_empty(notice.example));
  json.key("input").value(notice.input);
}

void write_members(JsonWriter& json, const InputSummary& input) {
  json.key("path").value(input.name);
  json.key("format").value(input.format);
  json.key("rows").value(input.rows);
  json.key("steps").value(input.steps);
  json.key("rejected").value(input.rejected);
  json.key("duplicates").value(input.duplicates);
  json.key("first_rejected").open_list();
  for (const InputSummary::Rejected& row : input.first_rejected) {
    json.open_object(Layout::kOneLine);
    json.key("line").value(row.line);
    json.key("reason").value(row.reason);
    json.key("excerpt").value(Value::unless_empty(row.excerpt));
    json.close();
  }
  json.close();
  json.key("columns").open_list();
  for (const auto& [name, taken_for] : input.columns) {
    json.open_object(Layout::kOneLine);
    json.key("name").value(name);
    json.key("taken_for").value(taken_for);
    json.close();
  }
  json.close();
}

template <typename Item>
Write list_of(const std::vector<Item>& items) {
  return [&items](JsonWriter& json) {
    json.open_list();
    for (const Item& item : items) {
      json.open_object();
      write_members(json, item);
      json.close();
    }
    json.close();
  };
}

void write_unanswered(JsonWriter& json, const Document& document) {
  json.open_list();
  for (const Section& section : document.sections) {
    for (const std::string& text : section.unanswered) {
      json.open_object(Layout::kOneLine);
      json.key("section").value(section.key);
      json.key("text").value(text);
      json.close();
    }
  }
  json.close();
}

void write_unknown_reasons(JsonWriter& json, const Document& document) {
  json.open_object();
  for (const Section& section : document.sections) {
    for (const Fact& fact : section.facts) {
      if (!fact.value.is_known()) json.key(fact.key).value(fact.note);
    }
  }
  json.close();
}

}  // namespace

std::string render_json(const Document& document) {
  KeyTree tree;
  tree.add_value("schema", kSchema);
  tree.add_value("version", version());
  tree.add_value("title", document.title);
  tree.add_value("subtitle", document.subtitle);
  tree.add_value("simulated", document.simulated);
  tree.add_value("timezone", document.relative_clock ? Value() : Value(document.zone.name()));
  tree.add_value("currency", Value::unless_empty(document.currency));
  tree.add("answer", [&](JsonWriter& json) { json.texts(document.answer); });
  tree.add("findings", list_of(document.findings));
  for (const Section& section : document.sections) {
    for (const Fact& fact : section.facts) {
      tree.add_value(fact.key, exported(fact.value, fact.unit, document));
    }
    for (const Table& table : section.tables) {
      tree.add(table.key, [&](JsonWriter& json) { write_table(json, table, document); });
    }
  }
  for (const auto& member : document.json_members) {
    tree.add(member.first, [&](JsonWriter& json) { json.verbatim(member.second); });
  }
  tree.add("inputs", list_of(document.inputs));
  tree.add("notices", list_of(document.notices));
  tree.add("unanswered", [&](JsonWriter& json) { write_unanswered(json, document); });
  tree.add("unknown_reasons", [&](JsonWriter& json) { write_unknown_reasons(json, document); });
  tree.add("credits", [&](JsonWriter& json) { json.texts(document.credits); });

  JsonWriter json;
  tree.write(json);
  return std::move(json).take() + '\n';
}

}  // namespace gputally
