#include "cli/named_things.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/admin_client.h"
#include "net/http.h"

namespace baton::cli {

std::string named_path(const std::string& collection, const Arguments& arguments, const char* label) {
  return collection + "/" + net::percent_encode(arguments.filled_text(label).value_or(""));
}

Exit list_from(const Arguments& arguments, const std::string& collection, const char* none,
               const std::vector<std::string>& headings,
               const std::function<std::vector<std::string>(const Json&)>& row) {
  const Json all = AdminClient(arguments).get(collection);
  report(arguments, all, [&] {
    std::vector<std::vector<std::string>> rows;
    for (const Json& each : all) rows.push_back(row(each));
    rows.empty() ? print_line(none) : print_table(headings, rows);
  });
  return Exit::kDone;
}

Exit delete_named(const Arguments& arguments, const std::string& collection, const char* label,
                  const char* what) {
  const Json answer =
      AdminClient(arguments).call("DELETE", named_path(collection, arguments, label), nullptr);
  report(arguments, answer,
         [&] { print_line(fmt::format("Deleted {} {}.", what, arguments.required(label))); });
  return Exit::kDone;
}

}  // namespace baton::cli
