#include "bindings/record.hpp"

namespace gputally::bindings {
namespace {

nb::dict attributes_of(nb::handle record, const char* names) {
  nb::dict values;
  for (const nb::handle name : record.attr(names)) values[name] = record.attr(name);
  return values;
}

nb::dict fields_of(nb::handle record) { return attributes_of(record, "_fields"); }

// NOLINTBEGIN(misc-no-recursion): records hold records, but never of their own type
nb::dict to_dict(nb::handle record);

nb::object plain(nb::handle value) {
  if (nb::hasattr(value, "_fields")) return to_dict(value);
  if (PyExceptionInstance_Check(value.ptr())) return value.attr("__dict__").attr("copy")();
  if (!nb::isinstance<nb::list>(value)) return nb::borrow(value);
  nb::list items;
  for (const nb::handle item : value) items.append(plain(item));
  return items;
}

nb::dict to_dict(nb::handle record) {
  nb::dict values = attributes_of(record, "_figures");
  for (const auto [name, value] : fields_of(record)) values[name] = plain(value);
  return values;
}
// NOLINTEND(misc-no-recursion)

nb::str describe(nb::handle record) {
  nb::list parts;
  for (const auto [name, value] : fields_of(record))
    parts.append(nb::str("{}={!r}").format(name, value));
  return nb::str("{}({})").format(record.type().attr("__name__"),
                                  nb::str(", ").attr("join")(parts));
}

bool are_equal(nb::handle record, nb::handle other) {
  return record.type().is(other.type()) && to_dict(record).equal(to_dict(other));
}

}  // namespace

void add_record_methods(nb::handle type) {
  const auto add = [&](const char* name, auto function, const auto&... extras) {
    nb::cpp_function_def(function, nb::scope(type), nb::name(name), nb::is_method(), extras...);
  };
  add("to_dict", to_dict, nb::sig("def to_dict(self) -> dict[str, typing.Any]"),
      "Plain values, as JSON takes them.");
  add("__repr__", describe);
  add("__eq__", are_equal, nb::arg("other").none());
  add("__hash__", [](nb::handle record) { return nb::hash(describe(record)); });
  add("__getstate__", fields_of, nb::sig("def __getstate__(self) -> dict[str, typing.Any]"));
}

}  // namespace gputally::bindings
