#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/assert.h"
#include "broker/admin/gateway_routes.h"
#include "broker/admin/message_routes.h"
#include "broker/admin/queue_routes.h"
#include "broker/admin/rule_routes.h"
#include "broker/gateway/gateways.h"
#include "broker/message/payload.h"
#include "net/event_loop.h"
#include "net/http_reader.h"
#include "tests/fuzz/rig.h"
#include "tests/fuzz/targets.h"

namespace baton::fuzz {
namespace {

std::optional<admin::Call> read_call(std::string bytes) {
  // The body is whatever follows the head, so that a mutation need not mend its length.
  const auto head_end = bytes.find("\r\n\r\n");
  if (head_end != std::string::npos && bytes.find("ncoding") > head_end)
    bytes.insert(head_end, fmt::format("\r\nContent-Length: {}", bytes.size() - head_end - 4));
  net::HttpReader reader(net::HttpReader::Kind::kRequest, kKiB, 4 * kKiB);
  if (reader.read(bytes) != net::HttpReader::State::kDone) return std::nullopt;
  const net::HttpMessage& request = reader.message();
  return admin::Call{request.method, request.target, request.body, "", config::Rights::all()};
}

// Every request is answered, with JSON.
void fuzz_admin(std::string_view input) {
  // They are never started, so a request is parsed but no receiver that it names is dialled.
  static net::EventLoop never_run;
  static gateway::Gateways gateways(never_run, {});

  Rig rig;
  for (int i = 0; i < 3; ++i) {
    Message message = parse_message(rich_payload(), {});
    message.duplicate_id.clear();
    if (i > 0) message.due_at.reset();
    rig.queues().publishing().publish(std::move(message), "", [] {});
  }
  admin::RouteTable routes;
  auto watch = std::make_unique<admin::QueueWatch>(rig.loop(), rig.queues());
  admin::add_queue_routes(routes, [&watch]() -> const admin::QueueWatch& { return *watch; });
  admin::add_message_routes(routes, rig.loop(), [&rig]() -> queues::Queues& { return rig.queues(); });
  admin::add_rule_routes(routes, [&rig]() -> queues::Queues& { return rig.queues(); });
  admin::add_gateway_routes(routes, gateways);

  for (const std::string& piece : pieces_of(input)) {
    const auto call = read_call(piece);
    if (!call) continue;
    std::optional<admin::Answer> answer;
    routes.execute(*call, admin::Reply([&answer](admin::Answer given) { answer = std::move(given); }));
    rig.run_for(100ms);
    BATON_ASSERT(answer && answer->status < 500 && Json::accept(answer->body));
  }
  watch.reset();
  rig.restart();
}

std::string admin_request(std::string_view line, std::string_view body = {}) {
  return fmt::format("{} HTTP/1.1\r\nHost: a\r\n\r\n{}", line, body);
}

}  // namespace

Target admin_target() {
  return {
      "admin",
      fuzz_admin,
      {joined({admin_request("GET /api/queues"), admin_request("GET /api/queues/q"),
               admin_request("GET /api/queues/q/messages?limit=2&selector=n%3E1")}),
       joined(
           {admin_request("PUT /api/queues/t::s",
                          R"({"topic":true,"max_messages":2,"max_bytes":"1KiB","time_to_live":"1s"})"),
            admin_request("PATCH /api/queues/q",
                          R"({"redelivery_delay":"5ms","dead_letter_queue":"d","expiry_queue":"q"})"),
            admin_request("POST /api/queues/q/move", R"({"to":"t::s","limit":1,"selector":"color = 'red'"})"),
            admin_request("POST /api/queues/q/pause"), admin_request("POST /api/queues/q/retry"),
            admin_request("POST /api/queues/q/purge"), admin_request("DELETE /api/queues/t")}),
       joined(
           {admin_request(
                "PUT /api/policies/%23",
                R"({"last_value_key":"color","ring_size":2,"auto_delete":true,"expiry_queue":"e::x.{queue}"})"),
            admin_request("PUT /api/diverts/d", R"({"from":"q.*","to":"t","selector":"n = 1"})"),
            admin_request("PATCH /api/queues/q", R"({"non_destructive":true,"unset":["ring_size"]})"),
            admin_request("GET /api/policies"), admin_request("DELETE /api/policies/%23")}),
       joined({admin_request("GET /api/queues?sort=growth&order=ascending&page=2&page_size=1&filter=q"),
               admin_request("GET /api/queues/q/history"),
               admin_request("POST /api/queues/q/messages", R"({"body":"b","properties":["a=1"]})"),
               admin_request("GET /api/queues/q/messages?state=scheduled&offset=0"),
               admin_request("GET /api/queues/q/messages?state=in-flight&consumer=a"),
               admin_request("POST /api/queues/q/messages/1-8-2/retry"),
               admin_request("DELETE /api/queues/q/messages/1-8-1"),
               admin_request("DELETE /api/queues/q/messages/2-s5-0")}),
       admin_request("POST /api/gateways",
                     R"({"name":"e","receiver":"127.0.0.1:1","addresses":["a"],"linger":"1s"})"),
       "POST /api/queues/q/purge HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\n\r\n"}};
}

}  // namespace baton::fuzz
