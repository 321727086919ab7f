#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/parse.h"
#include "base/text.h"
#include "broker/admin/message_json.h"
#include "broker/message/message.h"
#include "broker/message/payload.h"
#include "broker/queues/stored.h"
#include "broker/queues/unreadable.h"
#include "broker/queues/unshipped.h"
#include "cli/amqp_session.h"
#include "cli/journal_commands.h"
#include "cli/journal_target.h"
#include "cli/output.h"
#include "journal/diverged_log.h"
#include "journal/saved.h"
#include "journal/saved_prefix.h"

namespace baton::cli {
namespace {

constexpr std::uint64_t kSavedShownByDefault = 100;
constexpr std::size_t kSavedBodyPreviewBytes = 60;

std::vector<journal::SavedItem> saved_items(const Arguments& arguments) {
  const auto data_dir = *JournalTarget::of(arguments).data_dir;
  if (!std::filesystem::is_directory(data_dir))
    throw Error("there is no data directory {}", data_dir.string());
  return journal::list_saved(data_dir);
}

journal::SavedItem named_saved_item(const Arguments& arguments) {
  const std::string name = arguments.required("ITEM");
  for (const auto& item : saved_items(arguments)) {
    if (item.name == name || item.number == parse_number(name)) return item;
  }
  throw Error("nothing under saved/ is called {}. `baton journal saved list` shows what is there", name);
}

using VisitMessage = std::function<bool(const Message&)>;

// These two return how many messages they passed over because those cannot be decoded.
std::uint64_t visit_all_saved(const journal::SavedItem& item, const VisitMessage& visit) {
  queues::UnreadableCount unreadable;
  journal::visit_saved_messages(item, [&](std::string_view key, std::string_view value) {
    const auto message = queues::decode_stored_message(key, value);
    if (!message) unreadable.add_row(value);
    return !message || visit(*message);
  });
  return unreadable.waiting;
}

std::uint64_t visit_unshipped(const journal::SavedItem& item, const VisitMessage& visit) {
  try {
    const journal::DivergedLog log(item);
    queues::Unshipped unshipped;
    log.visit([&](const Changes& changes) { unshipped.add_entry(changes); });
    return unshipped.visit([&](const std::string& key) { return log.row(key); }, visit);
  } catch (const journal::DivergedLog::Unknown& cause) {
    throw Error(
        "cannot tell which messages of {} are unshipped: {}. Without --unshipped, `baton journal saved show "
        "{}` "
        "lists all its messages. Pick from those with --first, --last and --address, or resend them to a "
        "queue of "
        "their own with --to",
        item.name, cause.what(), item.number);
  }
}

// Visits the messages that the options pick, until `visit` returns false. The item's messages, or with
// --unshipped its unshipped ones, are numbered from 1, picked or not.
void visit_picked(const Arguments& arguments,
                  const std::function<bool(std::uint64_t, const Message&)>& visit) {
  const auto item = named_saved_item(arguments);
  const auto address = arguments.text("--address");
  const auto first = arguments.number("--first").value_or(1);
  const auto last = arguments.number("--last").value_or(std::numeric_limits<std::uint64_t>::max());
  std::uint64_t number = 0;
  const VisitMessage pick = [&](const Message& message) {
    if (++number > last) return false;
    return number < first || (address && message.address != *address) || visit(number, message);
  };
  std::uint64_t unreadable = 0;
  try {
    unreadable = arguments.has("--unshipped") ? visit_unshipped(item, pick) : visit_all_saved(item, pick);
  } catch (const journal::Damaged& finding) {
    throw Error("{} cannot be read beyond message {}: {}", item.name, number, finding.what());
  }
  if (unreadable > 0)
    print_note(
        fmt::format("{} messages in {} cannot be decoded, and were passed over.", unreadable, item.name));
}

Exit list_saved_items(const Arguments& arguments) {
  Json items = Json::array();
  std::vector<std::vector<std::string>> rows;
  for (const auto& item : saved_items(arguments)) {
    const std::uint64_t bytes = journal::bytes_under(item.path);
    const journal::SavedPrefix prefix = journal::read_prefix(item);
    const Json index = prefix.index ? Json(number(*prefix.index)) : Json();
    items.push_back({{"item", item.number},
                     {"kind", item.kind},
                     {"saved_at", item.time},
                     {"bytes", bytes},
                     {"common_prefix", index},
                     {"foreign", prefix.foreign},
                     {"path", item.path.string()}});
    rows.push_back({std::to_string(item.number), item.kind, item.time, format_bytes(bytes),
                    prefix.foreign ? "foreign" : shown(index), item.path});
  }
  report(arguments, items, [&] {
    rows.empty() ? print_line("Nothing is saved.")
                 : print_table({"ITEM", "KIND", "SAVED", "SIZE", "COMMON PREFIX", "PATH"}, rows);
  });
  return Exit::kDone;
}

Exit show_saved_messages(const Arguments& arguments) {
  const auto limit = arguments.number("--limit").value_or(kSavedShownByDefault);
  Json messages = Json::array();
  std::vector<std::vector<std::string>> rows;
  visit_picked(arguments, [&](std::uint64_t number, const Message& message) {
    if (messages.size() == limit) {
      print_note(fmt::format("There are more. Go on with --first {}.", number));
      return false;
    }
    const auto summary = summary_of(message);
    Json& json = messages.emplace_back(Json{{"number", number},
                                            {"address", message.address},
                                            {"sent_at", format_time(message.sent_at)},
                                            {"message_id", admin::text_or_null(summary.message_id)},
                                            {"bytes", message.size()}});
    admin::add_body(json, summary, kSavedBodyPreviewBytes);
    rows.push_back({std::to_string(number), message.address, format_time(message.sent_at),
                    shown(json.at("message_id")), format_bytes(message.size()), shown_body(json)});
    return true;
  });
  report(arguments, messages, [&] {
    rows.empty() ? print_line("No messages.")
                 : print_table({"NUMBER", "ADDRESS", "SENT", "ID", "SIZE", "BODY"}, rows);
  });
  return Exit::kDone;
}

// Sends stored payloads unchanged, to any number of addresses. It cannot add a duplicate ID, so it stops when
// a message's outcome is unknown, instead of sending it again.
class Resender {
 public:
  explicit Resender(const Arguments& arguments) : session_(arguments) {}

  void send(std::uint64_t number, const std::string& address, bool topic, std::string_view payload) {
    client::Sender*& sender = senders_[address];
    if (sender == nullptr) sender = &open_sender(address, topic);
    unsettled_.insert(number);
    session_.require([&] { return sender->ready(); }, fmt::format("{} took no more messages", address));
    sender->send(payload, number);
  }

  void finish() {
    session_.require([&] { return unsettled_.empty(); }, "the broker did not accept the last messages");
    session_.close();
  }

  [[nodiscard]] std::uint64_t accepted() const { return accepted_; }
  // The numbers of the messages that are not known to have been accepted.
  [[nodiscard]] const std::set<std::uint64_t>& unsettled() const { return unsettled_; }

 private:
  client::Sender& open_sender(const std::string& address, bool topic) {
    const auto refused = [this, address](const std::string& cause) {
      session_.fail(fmt::format("cannot send to {}: {}", address, cause));
    };
    const auto settled = [this, refused](std::uint64_t number, const client::Result& result) {
      if (!result.accepted()) return refused(result.cause);
      unsettled_.erase(number);
      ++accepted_;
    };
    return session_.connection().open_sender(
        {.address = address, .topic = topic, .window = 64, .on_outcome = settled, .on_refused = refused});
  }

  std::set<std::uint64_t> unsettled_;
  std::uint64_t accepted_ = 0;
  std::map<std::string, client::Sender*> senders_;
  AmqpSession session_;
};

Exit resend_saved_messages(const Arguments& arguments) {
  std::uint64_t count = 0;
  visit_picked(arguments, [&](std::uint64_t number, const Message& message) {
    if (message.parts)
      throw Error(
          "nothing was sent: message {} has {} and was streamed, so it cannot be resent. Leave it out with "
          "--first and --last",
          number, format_bytes(message.size()));
    return ++count > 0;
  });
  std::uint64_t sent = 0;
  if (count > 0) {
    confirm(arguments, fmt::format("Send {} again? Consumers may get some of them twice. Nothing records "
                                   "that they were sent, so do this once, on one member.",
                                   messages_text(count)));
    const auto other_address = arguments.text("--to");
    Resender resender(arguments);
    try {
      visit_picked(arguments, [&](std::uint64_t number, const Message& message) {
        resender.send(number, other_address.value_or(message.address),
                      other_address ? arguments.has("--topic") : message.kind == AddressKind::kTopic,
                      message.payload);
        return true;
      });
      resender.finish();
    } catch (const Error&) {
      if (!resender.unsettled().empty()) {
        print_note(fmt::format("Accepted {}. Go on with --first {}; a few from there on may have arrived.",
                               messages_text(resender.accepted()), *resender.unsettled().begin()));
      }
      throw;
    }
    sent = resender.accepted();
  }
  report(arguments, {{"sent", sent}}, [&] { print_line(fmt::format("Sent {}.", messages_text(sent))); });
  return Exit::kDone;
}

Command& picks_saved_messages(Command& command) {
  return names_directory(command)
      .argument("ITEM", "Its number in the list")
      .flag("--unshipped", "Only the messages that were stored after the common prefix, and not consumed")
      .option("--address", "ADDRESS", "Only the messages that were sent to this address")
      .option("--first", "N", "Start at this message")
      .option("--last", "N", "End with this message")
      .reports();
}

}  // namespace

void add_saved_commands(Command& family) {
  Command& saved = family.add("saved", "Look into the data that was cut or replaced");
  names_directory(saved.add("list", "List what is kept under saved/")).reports().runs(list_saved_items);
  picks_saved_messages(saved.add("show", "List the messages of a saved item"))
      .option("--limit", "N", "At most this many (default 100)")
      .runs(show_saved_messages);
  Command& resend =
      picks_saved_messages(saved.add("resend", "Send the messages of a saved item again, over AMQP"))
          .option("--url", "URL,...", "The group's brokers", Occurs::kAtLeastOnce)
          .option("--to", "ADDRESS", "Send them here instead of where they were sent");
  talks_amqp(resend).asks_first().runs(resend_saved_messages);
}

}  // namespace baton::cli
