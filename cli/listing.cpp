#include "cli/listing.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.h"
#include "cli/admin_client.h"
#include "cli/policy_options.h"
#include "net/http.h"

namespace baton::cli {

Command& with_listing(Command& command, const std::string& filtered_by, const std::string& sort_keys) {
  return command.option("--filter", "TEXT", fmt::format("Only those with this in their {}", filtered_by))
      .option("--sort", "KEY", "By " + sort_keys)
      .option("--order", "ORDER",
              "ascending or descending (default: texts from A, and numbers from the highest)")
      .option("--page", "N",
              "Only this page, from 1. With --json, the list is then in `items`, beside `total`")
      .option("--page-size", "N", "So many on a page (default 50, up to 1000)");
}

Exit print_listing(const Arguments& arguments, const std::string& path, Json fields, const char* none,
                   const std::vector<std::string>& headings,
                   const std::function<std::vector<std::string>(const Json&)>& row) {
  fields.update(fields_from(arguments, {"--filter", "--sort", "--order", "--page", "--page-size"}));
  const Json answer = AdminClient(arguments).get(with_query(path, fields));
  report(arguments, answer, [&] {
    std::vector<std::vector<std::string>> rows;
    for (const Json& each : answer.is_array() ? answer : answer.at("items")) rows.push_back(row(each));
    if (rows.empty()) return print_line(none);
    print_table(headings, rows);
    if (answer.is_array()) return;
    const std::uint64_t total = answer.at("total");
    const std::uint64_t size = answer.at("page_size");
    print_note(fmt::format("Page {} of {}, with {} in all.", shown(answer.at("page")),
                           (total + size - 1) / size, total));
  });
  return Exit::kDone;
}

std::string with_query(std::string path, const Json& fields) {
  char separator = '?';
  for (const auto& [field, value] : fields.items())
    path += fmt::format("{}{}={}", std::exchange(separator, '&'), field, net::percent_encode(shown(value)));
  return path;
}

std::string shown_prefetch(const Json& holder) {
  const Json bytes = holder.value("prefetch_bytes", Json());
  return bytes.is_null() ? shown(holder.value("prefetch", Json())) : format_bytes(bytes);
}

}  // namespace baton::cli
