#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include <nanobind/nanobind.h>

#include "bindings/interpreter.hpp"

namespace gputally::bindings {

/// Gives a class `to_dict`, `repr`, `==` and pickling, from its `_fields` and `_figures`.
void add_record_methods(nb::handle type);

/// Binds a plain struct as a read-only value, naming each of its fields once.
template <typename T>
class Record {
 public:
  Record(nb::module_& module, const char* name, const char* doc) : type_(module, name, doc) {
    type_.attr("_fields") = fields_;
    type_.attr("_figures") = figures_;
    const auto set_state = [setters = setters_](T* place, const nb::dict& state) {
      T value;
      for (const auto& set : *setters) set(value, state);
      std::construct_at(place, std::move(value));
    };
    type_.def("__setstate__", set_state,
              nb::sig("def __setstate__(self, state: dict[str, typing.Any], /) -> None"));
    add_record_methods(type_);
  }

  template <typename Value>
  Record& field(const char* name, Value T::* member, const char* doc = "") {
    type_.def_ro(name, member, nb::rv_policy::copy, doc);
    fields_.append(name);
    setters_->emplace_back([name, member](T& value, const nb::dict& state) {
      value.*member = nb::cast<Value>(state[name]);
    });
    return *this;
  }

  /// What follows from the fields.
  template <typename Getter>
  Record& figure(const char* name, Getter getter, const char* doc = "") {
    type_.def_prop_ro(name, std::move(getter), doc);
    figures_.append(name);
    return *this;
  }

  nb::class_<T>& type() { return type_; }

 private:
  using Setters = std::vector<std::function<void(T&, const nb::dict&)>>;

  nb::class_<T> type_;
  nb::list fields_;
  nb::list figures_;
  std::shared_ptr<Setters> setters_ = std::make_shared<Setters>();
};

}  // namespace gputally::bindings
