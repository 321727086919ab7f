#include "tests/fuzz/amqp_client.h"

#include <algorithm>

namespace baton::fuzz {
namespace {

namespace put = amqp::encode;

constexpr std::uint32_t kHandles = 4;

std::string composite(amqp::Descriptor kind, const std::vector<std::string>& fields = {}) {
  std::string items;
  for (const std::string& field : fields) items.append(field.empty() ? put::kNull : field);
  return put::described(kind, put::list(items, static_cast<std::uint32_t>(fields.size())));
}

std::string boolean(bool value) { return std::string(value ? put::kTrue : put::kFalse); }
std::string one_entry(const std::string& key, const std::string& value) { return put::map(key + value, 2); }
std::string some_error() { return composite(amqp::Descriptor::kError, {put::symbol("amqp:not-found")}); }

// For any field, whatever type it should have.
const std::vector<std::string>& oddities() {
  static const std::vector<std::string> values{"",
                                               "",
                                               "",
                                               boolean(true),
                                               boolean(false),
                                               put::uint(0),
                                               put::uint(1),
                                               put::uint(2),
                                               put::uint(512),
                                               put::uint(0x7fffffff),
                                               put::uint(0xffffffff),
                                               put::ubyte(0),
                                               put::ubyte(1),
                                               put::ubyte(9),
                                               put::ushort(0),
                                               put::ushort(0xffff),
                                               put::string(""),
                                               put::string(std::string(600, 'n')),
                                               put::binary(""),
                                               put::binary(std::string(40, 't')),
                                               put::list({}),
                                               put::map("", 0),
                                               some_error()};
  return values;
}

}  // namespace

RandomClient::RandomClient(Dice& dice, Ledger& ledger, const std::string& temporary_address)
    : checker(ledger),
      dice_(dice),
      ledger_(ledger),
      temporary_address_(temporary_address),
      careless_(dice.one_in(3)) {
  if (dice_.one_in(6)) log_in();
  unsent += amqp::kAmqpHeader;
  if (!careless_ || !dice_.one_in(40)) open();
}

void RandomClient::log_in() {
  const std::string mechanism = dice_.pick({"PLAIN", "PLAIN", "PLAIN", "ANONYMOUS", "EXTERNAL"});
  const std::string response =
      put::binary(std::string("\0user\0", 6) + (dice_.one_in(8) ? "wrong" : "right"));
  const bool waits_for_challenge = mechanism == "PLAIN" && dice_.one_in(3);
  unsent += amqp::kSaslHeader;
  amqp::put_frame(
      unsent, amqp::FrameType::kSasl, 0,
      composite(Descriptor::kSaslInit, {put::symbol(mechanism), waits_for_challenge ? "" : response}));
  if (waits_for_challenge)
    amqp::put_frame(unsent, amqp::FrameType::kSasl, 0, composite(Descriptor::kSaslResponse, {response}));
}

void RandomClient::send(Descriptor kind, Fields fields, std::string_view payload) {
  const std::uint32_t mistake = careless_ ? dice_.roll(256) : 0;
  if (mistake >= 226 && mistake < 230) fields.resize(dice_.roll(fields.size() + 1));
  if (mistake >= 230 && mistake < 255) {
    const std::size_t place = dice_.roll(fields.size() + 2);
    fields.resize(std::max(fields.size(), place + 1));
    fields[place] = oddities()[dice_.roll(oddities().size())];
  }
  std::string body = composite(kind, fields).append(payload);
  checker.from_client(channel_, body);
  const std::size_t start = unsent.size();
  amqp::put_frame(unsent, amqp::FrameType::kAmqp, channel_, body);
  if (mistake == 255) {
    checker.lose_track();
    const std::size_t place = start + dice_.roll(unsent.size() - start);
    unsent[place] = static_cast<char>(dice_.roll(256));
  }
}

void RandomClient::step() {
  const std::uint32_t choice = dice_.roll(128);
  if (choice >= 123) channel_ = 1 - channel_;
  const bool out_of_place = careless_ && dice_.one_in(40);
  if (checker.session(channel_) == nullptr) return out_of_place ? send(Descriptor::kEnd, {}) : begin();
  if (choice == 119 || (session().ended_by_broker() && choice < 32)) return send(Descriptor::kEnd, {});
  if (choice == 118) return out_of_place ? begin() : send(Descriptor::kClose, {});

  const std::uint32_t handle = dice_.roll(kHandles);
  const Link* link = session().link(handle);
  if (out_of_place)
    return choice % 3 == 0 ? attach(handle) : choice % 3 == 1 ? flow(handle) : transfer(handle, link);
  if (link == nullptr) return attach(handle);
  if ((choice >= 112 && choice < 118) || (link->detached_by_broker && choice < 80))
    return send(Descriptor::kDetach, {put::uint(handle), flag(2), choice % 4 == 3 ? some_error() : ""});
  if (link->client_sends) return choice < 106 ? transfer(handle, link) : flow(handle);
  session().first_undecided() < session().deliveries_received() || choice < 8 ? dispose() : flow(handle);
}

void RandomClient::open() {
  const std::uint32_t id = dice_.roll(8);
  const std::uint32_t claim = dice_.roll(8);
  send(Descriptor::kOpen,
       {put::string(id % 2 == 0 ? "one" : "two"), "", dice_.one_in(2) ? put::uint(512) : "", "",
        id == 7 ? put::uint(2000) : "", "", "", "",
        claim >= 6 ? put::symbol("sole-connection-for-container") : "",
        claim == 7   ? one_entry(put::symbol("sole-connection-enforcement-policy"), put::uint(1))
        : claim == 5 ? one_entry(put::symbol("product"), put::string("QpidJMS"))
                     : ""});
}

void RandomClient::begin() {
  send(Descriptor::kBegin, {"", put::uint(dice_.one_in(4) ? 0xfffffffd : 0), window(), put::uint(100)});
}

// Each handle has its usual role, so that most sessions can send, receive and commit.
void RandomClient::attach(std::uint32_t handle) {
  const std::uint32_t role = dice_.one_in(6) ? dice_.roll(kHandles) : handle;
  const bool receives = role % 2 == 1;
  const std::uint32_t extras = dice_.roll(16);
  const std::string only_accepted =
      composite(Descriptor::kSource, {"", "", "", "", "", "", "", "", "", put::symbol("amqp:accepted:list")});
  send(Descriptor::kAttach,
       {put::string(fmt::format("n{}|{}", extras % 2, handle)), put::uint(handle), boolean(receives),
        put::ubyte(dice_.pick({0, 0, 2, 2, 1})), put::ubyte(dice_.roll(2)),
        receives       ? source()
        : extras == 15 ? only_accepted
                       : "",
        receives    ? ""
        : role == 2 ? composite(Descriptor::kCoordinator)
                    : target(),
        "", "", put::uint(extras == 14 ? 0xfffffffe : 0), extras == 13 ? put::ulong(500) : ""});
  if (receives) flow(handle);
}

std::string RandomClient::address() {
  if (!dice_.one_in(3)) return std::string(Ledger::kAuditedQueue);
  return dice_.pick<std::string>(
      {"r", "t", "t", "t::s", "#", "DLQ", "", "", "bad\n", temporary_address_, temporary_address_});
}

std::string RandomClient::source() {
  const std::string name = address();
  const std::uint32_t kind = dice_.roll(16);
  const std::string default_outcome = dice_.one_in(4) ? outcome() : "";
  if (name.empty()) {
    if (kind < 6) return "";
    return composite(Descriptor::kSource,
                     {"", "", kind % 2 == 0 ? put::symbol("link-detach") : "", "", boolean(true), "", "", "",
                      "", "", kind >= 12 ? put::symbol("temporary-topic") : ""});
  }
  const bool topic = name[0] == 't' || name == "#";
  const std::string capabilities = !topic          ? ""
                                   : kind % 4 == 3 ? put::symbols({"shared", "global"})
                                                   : put::symbol(kind % 4 == 2 ? "shared" : "topic");
  std::string filter;
  if (kind == 12) filter = put::described(Descriptor::kNoLocalFilter, put::list({}));
  if (kind >= 13)
    filter =
        put::described(Descriptor::kSelectorFilter, put::string(dice_.pick({"n = 1", "n IS NULL", "("})));
  return composite(Descriptor::kSource, {put::string(name), put::uint(topic && dice_.one_in(2) ? 2 : 0), "",
                                         "", "", "", !topic && kind == 11 ? put::symbol("copy") : "",
                                         filter.empty() ? "" : one_entry(put::symbol("f"), filter),
                                         default_outcome, "", capabilities});
}

std::string RandomClient::target() {
  const std::string name = address();
  return composite(Descriptor::kTarget,
                   {name.empty() ? "" : put::string(name), "", "", "", name.empty() ? flag(3) : "", "",
                    name == "t" ? put::symbol("topic") : ""});
}

void RandomClient::flow(std::uint32_t handle) {
  if (checker.session(channel_) == nullptr) return;
  const Link* link = session().link(handle);
  const std::uint32_t kind = dice_.roll(16);
  const auto count = static_cast<std::uint32_t>(link != nullptr ? link->first_count + link->count : 0);
  const bool acquires = kind % 4 == 2 && in_transaction();
  send(Descriptor::kFlow,
       {put::uint(session().frames_received()), window(), put::uint(0), put::uint(100),
        kind == 15 ? "" : put::uint(handle), put::uint(count), put::uint((dice_.roll(8) + 5) % 8), "",
        boolean(kind % 3 == 1), boolean(kind >= 13),
        acquires ? one_entry(put::symbol("txn-id"), transaction()) : ""});
}

void RandomClient::transfer(std::uint32_t handle, const Link* link) {
  const bool begins = link == nullptr || link->sending == nullptr;
  const bool to_coordinator = link != nullptr && link->coordinator;
  std::string& rest = unsent_parts_[link];
  if (begins) rest = to_coordinator ? request() : message();

  const std::uint32_t kind = dice_.roll(64);
  const bool more = kind % 8 == 7;
  const std::string piece = rest.substr(0, more ? rest.size() * dice_.roll(4) / 3 : rest.size());
  rest.erase(0, piece.size());
  const bool transacted = !to_coordinator && (begins || !link->sending->transaction) && in_transaction();
  send(Descriptor::kTransfer,
       {put::uint(handle), begins ? put::uint(session().next_send()) : "", put::binary("t"),
        begins && kind == 62 ? put::uint(1) : "", boolean(kind >= (to_coordinator ? 53U : 48U) && kind < 54),
        boolean(more), "", transacted ? composite(Descriptor::kTransactionalState, {transaction()}) : "",
        boolean(kind == 61), boolean(kind == 60 || (!begins && kind >= 56))},
       piece);
}

// The ledger expects the mark as the message ID, and the `to` after it.
std::string RandomClient::message() {
  enum { kExpires = 24, kDuplicate, kDuplicateToo, kDelayed, kGrouped, kSelected, kUrgent, kMalformed };
  const std::uint32_t kind = dice_.roll(32);
  const bool has_duplicate_id = kind == kDuplicate || kind == kDuplicateToo;
  if (kind == kGrouped) ledger_.note_grouped();
  std::string payload;
  if (kind == kExpires || kind == kUrgent)
    payload += composite(Descriptor::kHeader, {"", put::ubyte(9), kind == kExpires ? put::uint(5) : ""});
  if (kind == kDelayed)
    payload += put::described(Descriptor::kMessageAnnotations,
                              one_entry(put::symbol("x-opt-delivery-delay"), put::uint(20)));
  payload +=
      composite(Descriptor::kProperties, {put::string(ledger_.new_mark(kind == kExpires || has_duplicate_id)),
                                          "", put::string(address()), "", "", "", "", "", "", "",
                                          kind == kGrouped ? put::string("g") : ""});
  if (has_duplicate_id || kind == kSelected)
    payload += put::described(
        Descriptor::kApplicationProperties,
        one_entry(put::string(has_duplicate_id ? "_AMQ_DUPL_ID" : "n"), put::uint(dice_.roll(3))));
  const std::size_t size = kind % 4 == 3 ? dice_.pick({500, 900, 900, 1500, 1500, 3000, 5000}) : 5;
  payload += put::described(Descriptor::kValue, put::string(std::string(size, 'x')));
  return kind == kMalformed ? payload + "\x01" : payload;
}

std::string RandomClient::request() {
  const bool declares = checker.transactions().open.empty() != dice_.one_in(8);
  return put::described(Descriptor::kValue,
                        declares ? composite(Descriptor::kDeclare)
                                 : composite(Descriptor::kDischarge, {transaction(), flag(4)}));
}

void RandomClient::dispose() {
  const std::uint32_t received = session().deliveries_received();
  if (received == 0) return;
  const std::uint32_t kind = dice_.roll(16);
  const std::uint32_t first =
      kind == 15 ? dice_.roll(received) : std::min(session().first_undecided(), received - 1);
  const std::string stated = outcome();
  send(Descriptor::kDisposition,
       {boolean(kind != 14), put::uint(first), kind % 4 == 3 ? put::uint(received - 1) : "",
        boolean(kind % 3 != 2),
        in_transaction() ? composite(Descriptor::kTransactionalState, {transaction(), stated}) : stated});
}

std::string RandomClient::outcome() {
  const std::uint32_t kind = dice_.roll(12);
  if (kind < 6) return composite(Descriptor::kAccepted);
  if (kind == 6) return composite(Descriptor::kReleased);
  if (kind == 7) return composite(Descriptor::kRejected);
  if (kind == 8) return composite(Descriptor::kReceived, {put::uint(0), put::ulong(0)});
  return kind == 9 ? "" : composite(Descriptor::kModified, {boolean(true), boolean(kind == 11)});
}

bool RandomClient::in_transaction() {
  return checker.transactions().open.empty() ? dice_.one_in(64) : !dice_.one_in(3);
}

// It never guesses the ID of a transaction that the broker has yet to declare, since the checker could not
// tell whether the work is part of it.
std::string RandomClient::transaction() {
  const SeenTransactions& seen = checker.transactions();
  const std::vector<std::string>& ids = seen.open.empty() || dice_.one_in(16) ? seen.declared : seen.open;
  return put::binary(ids.empty() ? "none" : ids[dice_.roll(ids.size())]);
}

std::string RandomClient::window() {
  const std::uint32_t kind = dice_.roll(16);
  return put::uint(kind < 12 ? 1000 : kind - 12);
}

std::string RandomClient::flag(std::size_t one_in) { return boolean(dice_.one_in(one_in)); }

}  // namespace baton::fuzz
