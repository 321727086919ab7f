#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/admin_client.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "net/http.h"

namespace baton::cli {
namespace {

void print_transactions(const Json& transactions) {
  if (transactions.empty()) return print_line("No XA transaction is prepared.");
  std::vector<std::vector<std::string>> rows;
  bool any_in_doubt = false;
  for (const Json& each : transactions) {
    const bool in_doubt = each.at("possibly_decided");
    any_in_doubt |= in_doubt;
    const std::string state = shown(each.at("state"));
    const Duration age{static_cast<std::int64_t>(1000 * each.at("age_seconds").get<double>())};
    rows.push_back({shown(each.at("xid")),
                    state != "prepared" ? state + " by an operator"
                    : in_doubt          ? "possibly decided"
                                        : state,
                    format_duration(age), shown(each.at("sends")), shown(each.at("acknowledgements")),
                    shown(each.at("client"))});
  }
  print_table({"XID", "STATE", "AGE", "SENDS", "ACKS", "CLIENT"}, rows);
  if (any_in_doubt)
    print_note(
        "A transaction that is possibly decided was prepared before a promotion or a forced start, and its "
        "decision may have been lost. Look up its outcome in the other resource, and decide it the same "
        "way.");
}

Exit list_transactions(const Arguments& arguments) {
  const Json answer = AdminClient(arguments).get("/api/transactions");
  report(arguments, answer, [&] { print_transactions(answer); });
  return Exit::kDone;
}

struct TransactionVerb {
  const char* name;
  const char* help;
  const char* question;
  const char* result;
};

constexpr std::array kTransactionVerbs{
    TransactionVerb{"commit", "Commit a prepared transaction whose manager will not",
                    "Commit it? If its manager rolls it back, the other resources will disagree.",
                    "Committed"},
    TransactionVerb{"rollback", "Roll back a prepared transaction whose manager will not decide it",
                    "Roll it back? Its sends are dropped, even if its manager commits it.", "Rolled back"},
    TransactionVerb{"forget", "Drop the record of an operator's decision, which no manager will ask for",
                    "Forget it? Its manager will not learn how it was decided.", "Forgot"},
};

Exit change_transaction(const Arguments& arguments, const TransactionVerb& verb) {
  AdminClient client(arguments);
  const std::string xid = arguments.required("XID");
  confirm(arguments, verb.question);
  const Json answer = client.call(
      "POST", fmt::format("/api/transactions/{}/{}", net::percent_encode(xid), verb.name), nullptr);
  report(arguments, answer, [&] { print_line(fmt::format("{} the transaction {}.", verb.result, xid)); });
  return Exit::kDone;
}

}  // namespace

void add_transaction_commands(Command& program) {
  Command& family = program.add("transaction", "Show and decide prepared XA transactions");
  family.add("list", "List the prepared transactions, and those that an operator has decided")
      .talks_to_member()
      .reports()
      .runs(list_transactions);
  for (const TransactionVerb& verb : kTransactionVerbs) {
    family.add(verb.name, verb.help)
        .argument("XID", "As `baton transaction list` shows it")
        .talks_to_member()
        .asks_first()
        .reports()
        .runs([&verb](const Arguments& arguments) { return change_transaction(arguments, verb); });
  }
}

}  // namespace baton::cli
