#include "cli/output.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <iostream>
#include <nlohmann/json.hpp>
#include <system_error>

#include "base/error.h"
#include "base/parse.h"
#include "base/text.h"

namespace baton::cli {
namespace {

std::size_t columns_of(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

void write_output(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0)
    throw Error("cannot write to standard output: {}", std::generic_category().message(errno));
}

void print_aligned(std::vector<std::vector<std::string>> rows, const std::vector<bool>& to_the_right) {
  std::vector<std::size_t> widths(to_the_right.size());
  for (auto& row : rows) {
    row.resize(widths.size());
    for (std::size_t column = 0; column < widths.size(); ++column) {
      row[column] = printable(row[column]);
      widths[column] = std::max(widths[column], columns_of(row[column]));
    }
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < widths.size(); ++column) {
      const std::string padding(widths[column] - columns_of(row[column]), ' ');
      line += (to_the_right[column] ? padding + row[column] : row[column] + padding) + "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    write_output(line + "\n");
  }
}

}  // namespace

void print_line(std::string_view line) { write_output(printable(line) + "\n"); }

void print_note(std::string_view line) { std::cerr << printable(line) + "\n"; }

void print_table(const std::vector<std::string>& headings,
                 const std::vector<std::vector<std::string>>& rows) {
  std::vector<bool> numeric(headings.size(), !rows.empty());
  for (const auto& row : rows)
    for (std::size_t column = 0; column < std::min(row.size(), headings.size()); ++column)
      if (!parse_number(row[column])) numeric[column] = false;
  std::vector<std::vector<std::string>> all{headings};
  all.insert(all.end(), rows.begin(), rows.end());
  print_aligned(std::move(all), numeric);
}

void print_fields(const std::vector<std::pair<std::string, std::string>>& fields) {
  std::vector<std::vector<std::string>> rows;
  for (const auto& [label, value] : fields)
    if (!value.empty()) rows.push_back({label, value});
  print_aligned(std::move(rows), {false, false});
}

std::string shown(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  if (value.empty()) return "-";
  if (!value.is_array()) return to_text(value);
  std::string list;
  for (const Json& item : value) list += (list.empty() ? "" : ", ") + shown(item);
  return list;
}

std::string shown_seconds(const Json& seconds) {
  if (!seconds.is_number()) return "-";
  return format_duration(std::chrono::round<Duration>(std::chrono::duration<double>(seconds.get<double>())));
}

std::string shown_body(const Json& message) {
  return fmt::format("{}{}{}", message.at("body_encoding") == "hex" ? "0x" : "", shown(message.at("body")),
                     message.at("body_truncated") == true ? "..." : "");
}

std::string messages_text(std::uint64_t count) {
  return fmt::format("{} message{}", count, count == 1 ? "" : "s");
}

void report(const Arguments& arguments, const Json& answer, const std::function<void()>& for_people) {
  if (arguments.has("--json")) {
    write_output(to_text(answer, 2) + "\n");
  } else {
    for_people();
  }
}

void confirm(const Arguments& arguments, std::string_view question) {
  if (arguments.has("--yes")) return;
  std::cerr << printable(question) << " [y/N] " << std::flush;
  std::string answer;
  if (!std::getline(std::cin, answer)) {
    std::cerr << "\n";
    throw UsageError("there is no answer to read, so nothing was changed; pass --yes to go ahead");
  }
  answer = lower_case(trimmed(answer));
  if (answer != "y" && answer != "yes") throw Error("nothing was changed");
}

}  // namespace baton::cli
