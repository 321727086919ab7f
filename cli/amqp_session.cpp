#include "cli/amqp_session.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "cli/connection_options.h"
#include "cli/output.h"
#include "config/settings.h"
#include "net/tls.h"

namespace baton::cli {
namespace {

std::string amqp_url_in(const config::Settings& settings) {
  if (!settings.listen.amqp) throw UsageError("{} opens no AMQP port: see [listen]", settings.file.string());
  const bool tls = settings.tls.amqp.has_value();
  return (tls ? "amqps://" : "amqp://") +
         address_to_dial(*settings.listen.amqp, *settings.advertise.amqp, tls).text();
}

}  // namespace

client::ConnectionOptions amqp_options(const Arguments& arguments) {
  // With this idle timeout, the command gives up on a frozen member in time to try another before --timeout.
  client::ConnectionOptions options{.retry_delay = 50ms, .idle_timeout = 4s};
  const auto file = arguments.text("--config");
  const config::Settings settings = file ? config::load_settings(*file) : config::default_settings();
  for (const auto& list : arguments.texts("--url"))
    for (auto& url : client::parse_urls(list)) options.urls.push_back(std::move(url));
  if (options.urls.empty()) options.urls = client::parse_urls(amqp_url_in(settings));
  const std::string authorities = settings.tls.amqp ? settings.tls.amqp->ca_file.string() : "";
  for (const auto& url : options.urls) {
    if (!url.tls || options.tls) continue;
    options.tls = std::make_shared<net::TlsContext>(
        net::TlsContext::Side::kClient, net::TlsFiles{arguments.text("--certificate-file").value_or(""),
                                                      arguments.text("--key-file").value_or(""),
                                                      arguments.text("--ca-file").value_or(authorities)});
  }
  const Credentials credentials = credentials_in(arguments);
  options.user = credentials.user;
  options.password = credentials.password;
  options.container_id = arguments.text("--client-id").value_or("");
  return options;
}

Command& talks_amqp(Command& command) {
  return command
      .option("--url", "URL,...", "Brokers to fail over between (default amqp://127.0.0.1:5672)",
              Occurs::kAnyNumber)
      .option("--config", "FILE", "Instead of --url: the settings of the live member")
      .flag("--topic", "The address is a topic")
      .option("--timeout", "DURATION", "Give up after this long without an answer (default 10s); 0 for never")
      .logs_in()
      .option("--ca-file", "FILE", "Trust these authorities for amqps (default the system's)")
      .option("--certificate-file", "FILE", "Show this certificate to an amqps broker that asks")
      .option("--key-file", "FILE", "The key of that certificate");
}

std::string amqp_address(const Arguments& arguments) {
  auto address = arguments.required("ADDRESS");
  if (address.empty()) throw UsageError("ADDRESS is empty");
  return address;
}

bool is_utf8(const std::string& text) {
  const Json json = text;
  return json.dump(-1, ' ', false, Json::error_handler_t::ignore) ==
         json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

AmqpSession::AmqpSession(const Arguments& arguments)
    : timeout_(timeout_in(arguments, 10s)), connection_(loop_, with_handlers(amqp_options(arguments))) {}

void AmqpSession::fail(const std::string& cause) {
  if (!failure_) failure_ = cause;
}

bool AmqpSession::wait(const std::function<bool()>& done, Duration limit) {
  loop_.run_until([&] { return failure_ || done(); }, limit);
  if (failure_) throw Error("{}", *failure_);
  return done();
}

void AmqpSession::require(const std::function<bool()>& done, std::string_view otherwise) {
  if (wait(done, timeout_)) return;
  const auto limit = format_duration(timeout_);
  if (connection_.connected() != nullptr) throw Error("{} within {}", otherwise, limit);
  throw Error("no broker answered within {} ({})", limit, connection_.last_failures());
}

bool AmqpSession::close() {
  connection_.close([this](bool answered) { close_answered_ = answered; });
  loop_.run_until([&] { return close_answered_.has_value(); }, timeout_);
  return close_answered_.value_or(false);
}

client::ConnectionOptions AmqpSession::with_handlers(client::ConnectionOptions options) {
  options.on_failed = [this](const std::string& cause) { fail(cause); };
  options.on_disconnected = [](const std::string& cause) { print_note("Reconnecting: " + cause); };
  return options;
}

}  // namespace baton::cli
