#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "cli/admin_client.h"
#include "cli/amqp_session.h"
#include "cli/commands.h"
#include "cli/connection_options.h"
#include "cli/output.h"
#include "config/text_file.h"
#include "import/messages/import.h"
#include "net/tls.h"

namespace baton::cli {
namespace {

client::ConnectionOptions artemis_options(const Arguments& arguments) {
  // Artemis's own URLs say tcp://, and its main acceptor also takes AMQP.
  std::string url = arguments.required("--from");
  if (url.starts_with("tcp://")) url.replace(0, 3, "amqp");
  client::ConnectionOptions options{.urls = client::parse_urls(url), .reconnect = false, .idle_timeout = 0s};
  if (std::ranges::any_of(options.urls, &client::Url::tls))
    options.tls = std::make_shared<net::TlsContext>(
        net::TlsContext::Side::kClient, net::TlsFiles{.ca = arguments.text("--from-ca-file").value_or("")});
  options.user = arguments.filled_text("--from-user").value_or("");
  const auto file = arguments.text("--from-password-file");
  const char* variable = secure_getenv("BATON_FROM_PASSWORD");
  options.password = file ? config::read_secret_file(*file) : variable == nullptr ? "" : variable;
  if (options.user.empty() != options.password.empty())
    throw UsageError(
        "--from-user and a password, from --from-password-file or BATON_FROM_PASSWORD, go together");
  return options;
}

// Any member passes a call on to the live one, so this takes the first that answers.
auto admin_of_any_member(const Arguments& arguments, const std::vector<client::Url>& urls) {
  std::vector<std::shared_ptr<AdminClient>> members;
  for (const std::string& text : arguments.texts("--admin"))
    members.push_back(
        std::make_shared<AdminClient>(arguments, *Arguments({{"--admin", {text}}}).address("--admin")));
  if (members.empty() && arguments.has("--config"))
    members.push_back(std::make_shared<AdminClient>(arguments));
  if (members.empty())
    for (const client::Url& url : urls)
      members.push_back(std::make_shared<AdminClient>(
          arguments, Address{url.address.host, config::default_settings().listen.admin->port}));
  return [members](const std::string& method, const std::string& target, const Json& body) {
    for (std::size_t i = 0;; ++i) {
      try {
        return members[i]->call(method, target, body);
      } catch (const Unreachable& error) {
        if (i + 1 == members.size()) throw Error("{}; name Baton's admin port with --admin", error.what());
      }
    }
  };
}

// The first SIGINT or SIGTERM only makes the result true. The same signal again ends the process.
std::function<bool()> catch_interruption() {
  static volatile std::sig_atomic_t caught = 0;
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { caught = 1; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  return [] { return caught != 0; };
}

auto progress_each_second() {
  return [last = Instant{}](std::uint64_t done, std::uint64_t total) mutable {
    const Instant now = std::chrono::steady_clock::now();
    if (done == total || now - last < 1s) return;
    last = now;
    print_note(fmt::format("Imported {} of {} ({}%).", done, messages_text(total), 100 * done / total));
  };
}

Exit report_import(const Arguments& arguments, const message_import::Summary& summary) {
  Json queues = Json::array();
  std::vector<std::vector<std::string>> rows;
  bool agree = true;
  for (const auto& queue : summary.queues) {
    agree = agree && queue.problem.empty();
    queues.push_back({{"source_name", queue.source_name},
                      {"name", queue.name.empty() ? Json() : Json(queue.name)},
                      {"at_source", queue.at_source},
                      {"imported", queue.imported},
                      {"set_aside", queue.set_aside},
                      {"arrived", queue.arrived},
                      {"problem", queue.problem.empty() ? Json() : Json(queue.problem)}});
    const std::string fine = queue.arrived > queue.imported ? "ok, with messages from elsewhere" : "ok";
    rows.push_back({queue.name.empty() ? queue.source_name : queue.name, std::to_string(queue.at_source),
                    std::to_string(queue.imported), std::to_string(queue.arrived),
                    queue.problem.empty() ? fine : queue.problem});
  }
  const Json answer{{"complete", agree},
                    {"imported_now", summary.imported_now},
                    {"progress_queue", summary.progress_queue},
                    {"queues", queues}};
  report(arguments, answer, [&] {
    if (!rows.empty()) print_table({"QUEUE", "SOURCE", "IMPORTED", "IN BATON", "RESULT"}, rows);
    print_line(fmt::format("Imported {} in this run. {}", messages_text(summary.imported_now),
                           rows.empty() ? "The source has none."
                           : agree      ? "The counts agree."
                                        : "The counts do not agree."));
    print_line(fmt::format("The queue {} records this import. Delete it once you will not run it again.",
                           summary.progress_queue));
  });
  return agree ? Exit::kDone : Exit::kCheckFailed;
}

Exit import_messages(const Arguments& arguments) {
  if (arguments.has("--from") == arguments.has("--file")) throw UsageError("pass either --from or --file");
  const auto queues = arguments.texts("--queue");
  message_import::Options options{.baton = amqp_options(arguments),
                                  .patience = timeout_in(arguments, 60s),
                                  .queues = {queues.begin(), queues.end()},
                                  .append = arguments.has("--append"),
                                  .on_note = print_note,
                                  .on_progress = progress_each_second()};
  options.admin = admin_of_any_member(arguments, options.baton.urls);
  if (arguments.has("--from")) options.interrupted = catch_interruption();
  bool began = false;
  options.on_progress = [&began, show = options.on_progress](std::uint64_t done, std::uint64_t total) {
    began = true;
    show(done, total);
  };
  try {
    const auto file = arguments.filled_text("--file");
    return report_import(arguments, file
                                        ? message_import::import_file(*file, options)
                                        : message_import::import_broker(artemis_options(arguments), options));
  } catch (const Error&) {
    if (began) print_note("The import has stopped. The same command continues it.");
    throw;
  }
}

}  // namespace

void add_import_messages_command(Command& family) {
  family.add("messages", "Move Artemis's messages here, once each even if it is stopped and run again")
      .option("--file", "FILE", "Read the output of `artemis data exp`")
      .option("--from", "URL", "Instead of --file: take them out of a running Artemis, over AMQP")
      .option("--from-user", "NAME", "Log in to Artemis as this user")
      .option("--from-password-file", "FILE", "That user's password (default $BATON_FROM_PASSWORD)")
      .option("--from-ca-file", "FILE", "Trust these authorities for Artemis's amqps (default the system's)")
      .option("--queue", "NAME", "Only this queue, by Artemis's name (default all)", Occurs::kAnyNumber)
      .flag("--append", "Go ahead although the queues hold messages from another import")
      .option("--url", "URL,...", "Members to fail over between (default amqp://127.0.0.1:5672)",
              Occurs::kAnyNumber)
      .option("--admin", "HOST:PORT", "Their admin ports (default port 8161 of each host)",
              Occurs::kAnyNumber)
      .option("--config", "FILE", "Instead of --url and --admin: the settings of the live member")
      .option("--timeout", "DURATION", "Give up after this long without an answer (default 60s); 0 for never")
      .talks_to_member()
      .option("--certificate-file", "FILE", "Show this certificate to an amqps member that asks")
      .option("--key-file", "FILE", "The key of that certificate")
      .reports()
      .runs(import_messages);
}

}  // namespace baton::cli
