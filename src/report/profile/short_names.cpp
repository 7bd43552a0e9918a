#include "report/profile/short_names.hpp"

#include "base/text.hpp"

namespace gputally::profile {

std::string bare_kernel_name(std::string_view name) {
  constexpr std::size_t kBareNameBytes = 48;
  if (name.starts_with("void ")) name.remove_prefix(5);
  for (const std::string_view unnamed : {"(anonymous namespace)::", "<unnamed>::"}) {
    const std::size_t at = name.find(unnamed);
    if (at != std::string_view::npos && at == name.find_first_of("<("))
      name.remove_prefix(at + unnamed.size());
  }
  // CUTLASS calls every kernel `Kernel`, and names it in the first argument.
  const std::size_t arguments = name.find('<');
  if (contains(name.substr(0, arguments), "::Kernel") && arguments != std::string_view::npos)
    name.remove_prefix(arguments + 1);
  // A copy's direction stands in brackets after a space.
  if (!contains(name.substr(0, name.find('<')), " ("))
    name = name.substr(0, name.find_first_of("<>("));
  if (const std::size_t scope = name.rfind("::"); scope != std::string_view::npos)
    name.remove_prefix(scope + 2);
  return excerpt(name, kBareNameBytes);
}

std::string name_of_captures(std::span<const Timeline> timelines) {
  std::string name = excerpt(timelines.front().path, 200);
  if (timelines.size() > 1) name += " and " + counted(std::ssize(timelines) - 1, "other file");
  return name;
}

}  // namespace gputally::profile
