#include "cli/command.h"

#include <algorithm>

#include "base/error.h"
#include "base/parse.h"

namespace baton::cli {
namespace {

template <typename Parse>
auto parsed_argument(const Arguments& arguments, std::string_view name, Parse parse, std::string_view wanted)
    -> decltype(parse("")) {
  const auto text = arguments.text(name);
  if (!text) return std::nullopt;
  if (auto value = parse(*text)) return value;
  throw UsageError("{} needs {}, not \"{}\"", name, wanted, *text);
}

}  // namespace

std::string Arguments::required(std::string_view name) const {
  if (auto value = text(name)) return *value;
  throw UsageError("{} is required", name);
}

std::optional<std::string> Arguments::text(std::string_view name) const {
  const auto all = texts(name);
  return all.empty() ? std::nullopt : std::optional{all.back()};
}

std::vector<std::string> Arguments::texts(std::string_view name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::vector<std::string>{} : found->second;
}

std::optional<bool> Arguments::boolean(std::string_view name) const {
  return parsed_argument(*this, name, parse_boolean, "true or false");
}

std::optional<std::uint64_t> Arguments::number(std::string_view name) const {
  return parsed_argument(*this, name, parse_number, "a whole number");
}

std::optional<std::uint64_t> Arguments::bytes(std::string_view name) const {
  return parsed_argument(*this, name, parse_bytes, "a size such as 64MiB");
}

std::optional<Duration> Arguments::duration(std::string_view name) const {
  return parsed_argument(*this, name, parse_duration, "a duration such as 500ms, 30s or 2h");
}

std::optional<Address> Arguments::address(std::string_view name) const {
  return parsed_argument(*this, name, Address::parse, "HOST:PORT");
}

Command& Command::add(std::string subcommand, std::string subcommand_summary) {
  return subcommands.emplace_back(Command{std::move(subcommand), std::move(subcommand_summary)});
}

Command& Command::argument(std::string label, std::string help, Occurs occurs) {
  return option(std::move(label), "", std::move(help), occurs);
}

Command& Command::option(std::string label, std::string value, std::string help, Occurs occurs) {
  if (std::ranges::find(parameters, label, &Parameter::name) == parameters.end())
    parameters.push_back({std::move(label), std::move(value), std::move(help), occurs});
  return *this;
}

Command& Command::flag(std::string label, std::string help) {
  return option(std::move(label), "", std::move(help));
}

Command& Command::talks_to_member() {
  return option("--admin", "HOST:PORT", "The member's admin port (default 127.0.0.1:8161)")
      .option("--config", "FILE", "The member's settings, which give its admin port and TLS")
      .option("--user", "NAME", "Log in as this user (default $BATON_USER)")
      .option("--password-file", "FILE", "Read the user's password here (default $BATON_PASSWORD)")
      .flag("--tls", "Use TLS, and trust the system's authorities")
      .option("--ca-file", "FILE", "Use TLS, and trust these authorities");
}

Command& Command::reports() { return flag("--json", "Print JSON"); }

Command& Command::asks_first() { return flag("--yes", "Do not ask first"); }

}  // namespace baton::cli
