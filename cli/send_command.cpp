#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <system_error>
#include <utility>

#include "base/bytes.h"
#include "base/error.h"
#include "base/ids.h"
#include "cli/amqp_session.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "client/message.h"

namespace baton::cli {
namespace {

// Numbers and booleans keep their type, so that selectors can compare them.
client::Value property_value(const std::string& text) {
  const auto json = Json::parse(text, nullptr, false);
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer() && std::to_string(json.get<std::int64_t>()) == text)
    return json.get<std::int64_t>();
  if (json.is_number_float() && text.find('.') != std::string::npos) return json.get<double>();
  return json.is_string() ? json.get<std::string>() : text;
}

client::Message message_from(const Arguments& arguments) {
  client::Message message;
  message.subject = arguments.text("--subject").value_or("");
  message.group_id = arguments.text("--group-id").value_or("");
  message.time_to_live = arguments.duration("--time-to-live").value_or(0ms);
  if (message.time_to_live.count() > UINT32_MAX) throw UsageError("--time-to-live can be 49 days at most");
  const auto priority = arguments.number("--priority").value_or(message.priority);
  if (priority > 9) throw UsageError("--priority is a number from 0 to 9");
  message.priority = static_cast<std::uint8_t>(priority);
  if (const auto delay = arguments.duration("--delay"))
    message.annotations["x-opt-delivery-delay"] = std::int64_t{delay->count()};
  for (const auto& property : arguments.texts("--property")) {
    const auto equals = property.find('=');
    if (equals == 0 || equals == std::string::npos)
      throw UsageError("--property takes NAME=VALUE, not \"{}\"", property);
    message.properties[property.substr(0, equals)] = property_value(property.substr(equals + 1));
  }
  if (const auto id = arguments.filled_text("--duplicate-id")) message.properties[client::kDuplicateId] = *id;
  return message;
}

// The bodies to send, one at a time.
class Bodies {
 public:
  explicit Bodies(const Arguments& arguments)
      : lines_(arguments.has("--lines")),
        path_(arguments.text("--file")),
        left_(arguments.number("--count").value_or(1)) {
    if (arguments.has("BODY") && (lines_ || arguments.has("--file")))
      throw UsageError("BODY goes with neither --file nor --lines");
    if (lines_ && arguments.has("--count")) throw UsageError("--count does not go with --lines");
    // Without this, may_block() cannot see how much input is waiting, and a failed read looks like the end.
    std::ios::sync_with_stdio(false);
    if (path_) file_.open(*path_, std::ios::binary);
    if (path_ && !file_.is_open()) throw_unreadable();
    if (arguments.has("BODY")) {
      buffer_ = arguments.required("BODY");
    } else if (!lines_) {
      while (read_more()) {
      }
    }
  }

  std::optional<std::string> next() {
    if (!lines_) return left_-- > 0 ? std::optional(buffer_) : std::nullopt;
    while (!has_whole_line() && read_more()) {
    }
    if (line_start_ == buffer_.size()) return std::nullopt;
    std::string line = buffer_.substr(line_start_, line_end_ - line_start_);
    line_start_ = line_end_ = std::min(line_end_ + 1, buffer_.size());
    if (std::exchange(first_line_, false) && line.starts_with("\xef\xbb\xbf")) line.erase(0, 3);
    if (line.ends_with('\r')) line.pop_back();
    return line;
  }

  // Whether next() may wait for somebody to type or write the rest of a line.
  [[nodiscard]] bool may_block() {
    while (lines_ && !has_whole_line())
      if (input().rdbuf()->in_avail() <= 0 || !read_more()) return true;
    return false;
  }

 private:
  std::istream& input() { return path_ ? file_ : std::cin; }

  bool has_whole_line() {
    line_end_ = std::min(buffer_.find('\n', line_end_), buffer_.size());
    return line_end_ < buffer_.size();
  }

  // Waits for input, and appends what has arrived to the buffer. False at the end of the input.
  bool read_more() {
    buffer_.erase(0, line_start_);
    line_end_ -= std::exchange(line_start_, 0);
    std::array<char, 8 * kKiB> piece{};
    input().peek();
    const std::streamsize size = input().readsome(piece.data(), piece.size());
    if (input().bad()) throw_unreadable();
    buffer_.append(piece.data(), size);
    return size > 0;
  }

  [[noreturn]] void throw_unreadable() const {
    throw Error("cannot read {}: {}", path_.value_or("standard input"),
                std::generic_category().message(errno));
  }

  const bool lines_;
  const std::optional<std::string> path_;
  bool first_line_ = true;
  std::uint64_t left_;
  std::ifstream file_;
  std::string buffer_;          // The whole body, or with `lines_` the input that has been read.
  std::size_t line_start_ = 0;  // Of the next line in the buffer.
  std::size_t line_end_ = 0;    // Its newline, or how far the buffer has been searched for one.
};

Exit send_messages(const Arguments& arguments) {
  constexpr std::size_t kMostPendingBytes = 16 * kMiB;
  constexpr std::size_t kMostPending = 1000;
  const auto address = amqp_address(arguments);
  auto message = message_from(arguments);
  const bool own_duplicate_id = message.properties.contains(client::kDuplicateId);
  Bodies bodies(arguments);

  std::map<std::uint64_t, std::string> pending;  // Encoded and not yet accepted, by number.
  std::set<std::uint64_t> unsent;
  std::set<std::uint64_t> in_doubt;  // Sent at least once, and neither accepted nor rejected.
  std::size_t pending_bytes = 0;
  std::uint64_t accepted = 0;
  AmqpSession session(arguments);
  client::Sender* sender = nullptr;
  const auto send_unsent = [&] {
    for (; !unsent.empty() && sender->ready(); unsent.erase(unsent.begin())) {
      in_doubt.insert(*unsent.begin());
      sender->send(pending.at(*unsent.begin()), *unsent.begin());
    }
  };
  const auto on_outcome = [&](std::uint64_t number, const client::Result& result) {
    if (result.outcome != client::Outcome::kInDoubt) in_doubt.erase(number);
    if (result.outcome == client::Outcome::kRejected) {
      session.fail(fmt::format("{} rejected message {}: {}", address, number, result.cause));
    } else if (result.outcome == client::Outcome::kInDoubt) {
      unsent.insert(number);
    } else {
      pending_bytes -= pending.extract(number).mapped().size();
      ++accepted;
    }
  };
  sender = &session.connection().open_sender({
      .address = address,
      .topic = arguments.has("--topic"),
      .on_ready = send_unsent,
      .on_outcome = on_outcome,
      .on_refused =
          [&](const std::string& cause) {
            session.fail(fmt::format("cannot send to {}: {}", address, cause));
          },
  });
  const auto await_progress = [&] {
    send_unsent();
    session.require([&, before = accepted] { return accepted > before; },
                    "the broker accepted nothing more (is the queue full, or is it waiting for its backup?)");
  };

  const auto run = Uuid::random().text();
  std::uint64_t number = 0;
  try {
    while (auto body = bodies.next()) {
      message.text = is_utf8(*body);
      message.body = std::move(*body);
      message.id = fmt::format("{}-{}", run, ++number);
      // With a duplicate ID, a message whose outcome is unknown can safely be sent again.
      if (!own_duplicate_id) message.properties[client::kDuplicateId] = message.id;
      pending_bytes += (pending[number] = message.encode()).size();
      unsent.insert(number);
      while (pending.size() >= kMostPending || pending_bytes >= kMostPendingBytes ||
             (!pending.empty() && bodies.may_block()))
        await_progress();
    }
    while (!pending.empty()) await_progress();
  } catch (const Error&) {
    if (accepted > 0 || !in_doubt.empty())
      print_note(fmt::format("Accepted {}. Up to {} more may have arrived.", messages_text(accepted),
                             in_doubt.size()));
    throw;
  }
  session.close();
  report(arguments, {{"address", address}, {"sent", accepted}},
         [&] { print_line(fmt::format("Sent {} to {}.", messages_text(accepted), address)); });
  return Exit::kDone;
}

}  // namespace

void add_send_command(Command& program) {
  auto& command =
      program.add("send", "Send messages over AMQP, once each even through a failover")
          .argument("ADDRESS", "A queue or a topic")
          .argument("BODY", "The message's text (default standard input)", Occurs::kOptional)
          .option("--file", "FILE", "Read the body here")
          .flag("--lines", "Send each line of the input as a message")
          .option("--count", "N", "Send this many copies (default 1)")
          .option("--property", "NAME=VALUE",
                  "An application property; numbers, true and false keep their type", Occurs::kAnyNumber)
          .option("--subject", "TEXT", "The subject, which JMS calls the type")
          .option("--group-id", "ID", "The message group")
          .option("--priority", "0-9", "Higher goes first (default 4)")
          .option("--time-to-live", "DURATION", "Expire after this long")
          .option("--delay", "DURATION", "Deliver no sooner than this")
          .option("--duplicate-id", "ID",
                  "The broker keeps one message for each ID (default a new one each)");
  talks_amqp(command).reports().runs(send_messages);
}

}  // namespace baton::cli
