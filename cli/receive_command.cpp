#include <algorithm>
#include <csignal>
#include <iostream>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "broker/admin/message_json.h"
#include "cli/amqp_session.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "client/message.h"

namespace baton::cli {
namespace {

Json fields_json(const std::map<std::string, client::Value>& fields) {
  Json json = Json::object();
  for (const auto& [name, value] : fields) json[name] = admin::property_json(value);
  return json;
}

std::string shown_message(const Arguments& arguments, const client::Message& message) {
  if (arguments.has("--raw")) return message.body;
  if (!arguments.has("--json")) return printable(message.body) + "\n";
  // Under the names that `baton queue browse` gives them.
  Json json{{"message_id", admin::text_or_null(message.id)},
            {"correlation_id", admin::text_or_null(message.correlation_id)},
            {"subject", admin::text_or_null(message.subject)},
            {"reply_to", admin::text_or_null(message.reply_to)},
            {"content_type", admin::text_or_null(message.content_type)},
            {"group_id", admin::text_or_null(message.group_id)},
            {"priority", message.priority},
            {"failed_deliveries", message.delivery_count},
            {"properties", fields_json(message.properties)},
            {"annotations", fields_json(message.annotations)}};
  admin::add_body(json, message.body, is_utf8(message.body), message.body.size());
  return to_text(json) + "\n";
}

Exit receive_messages(const Arguments& arguments) {
  constexpr std::uint64_t kBatch = 100;
  const auto address = amqp_address(arguments);
  if (arguments.has("--raw") && arguments.has("--json")) throw UsageError("--raw does not go with --json");
  if (arguments.filled_text("--subscription") && !arguments.filled_text("--client-id"))
    throw UsageError("--subscription needs --client-id");
  const auto wanted = arguments.number("--count").value_or(UINT64_MAX);
  const auto wait = arguments.duration("--wait").value_or(arguments.has("--count") ? 10s : 1s);

  AmqpSession session(arguments);
  client::Receiver* receiver = nullptr;
  std::uint64_t received = 0;
  std::uint64_t credit = 0;  // Never more than is still wanted, so that nothing is fetched and left.
  bool drained = false;
  bool interrupted = false;
  const auto signals = session.loop().on_signals({SIGINT, SIGTERM}, [&](int) { interrupted = true; });
  const auto on_message = [&](client::DeliveryId id, std::string_view encoded) {
    if (interrupted) return;  // It could no longer be acknowledged.
    --credit;
    const auto message =
        client::Message::decode(encoded).value_or(client::Message{.body = std::string(encoded)});
    // A message is consumed only once it has been written.
    const bool written = !(std::cout << shown_message(arguments, message) << std::flush).fail();
    receiver->settle(id, written ? client::Disposition::kAccept : client::Disposition::kRelease);
    received += written ? 1 : 0;
  };
  receiver = &session.connection().open_receiver({
      .address = address,
      .topic = arguments.has("--topic"),
      .subscription = arguments.text("--subscription").value_or(""),
      .selector = arguments.text("--selector").value_or(""),
      .browse = arguments.has("--browse"),
      .prefetch = 0,
      .on_attached = [&] { credit = 0; },
      .on_message = on_message,
      .on_drained = [&] { drained = true, credit = 0; },
      .on_refused =
          [&](const std::string& cause) {
            session.fail(fmt::format("cannot receive from {}: {}", address, cause));
          },
  });

  while (received < wanted && !interrupted && std::cout) {
    session.require([&] { return receiver->attached() || interrupted; }, "the broker did not open the link");
    const auto more = std::min(kBatch, wanted - received) - credit;
    credit += more;
    receiver->add_credit(more);
    const auto changed = [&, before = received] {
      return received > before || interrupted || !receiver->attached() || !std::cout;
    };
    if (session.wait(changed, arguments.has("--follow") ? 1h : wait) || arguments.has("--follow")) continue;
    // Drain the link: only the broker can tell whether the queue is empty or just slow.
    drained = false;
    receiver->drain();
    session.require([&] { return drained || !receiver->attached(); },
                    "the broker did not say whether it has more");
    if (!changed()) break;
  }
  if (!session.close() && received > 0)
    print_note("The broker did not confirm the last messages, and may deliver them again.");
  if (!std::cout) throw Error("cannot write to standard output; the remaining messages stay in {}", address);
  if (arguments.has("--count") && received < wanted) {
    print_note(fmt::format("Received {} of {}.", received, messages_text(wanted)));
    return Exit::kCheckFailed;
  }
  if (received == 0) print_note(fmt::format("No messages in {}.", address));
  return Exit::kDone;
}

}  // namespace

void add_receive_command(Command& program) {
  auto& command =
      program.add("receive", "Consume messages over AMQP, and print one on each line")
          .argument("ADDRESS", "A queue or a topic")
          .option("--count", "N", "Stop after this many, and exit with 3 if fewer come (default all)")
          .option("--wait", "DURATION",
                  "Stop after this long without a message (default 1s, with --count 10s)")
          .flag("--follow", "Wait for messages until interrupted")
          .option("--selector", "EXPRESSION", "Take only what this JMS selector matches")
          .flag("--browse", "Leave the messages in the queue")
          .option("--subscription", "NAME", "Use this durable subscription to a topic")
          .option("--client-id", "ID", "The AMQP container ID, which owns the subscription")
          .flag("--raw", "Write the bodies as they are, with nothing between them")
          .flag("--json", "Print each message as one line of JSON, with its properties");
  talks_amqp(command).runs(receive_messages);
}

}  // namespace baton::cli
