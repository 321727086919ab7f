#include "broker/admin/definition_routes.h"

#include <nlohmann/json.hpp>

#include "base/base64.h"
#include "replication/compression.h"

namespace baton::admin {
namespace {

using definitions::Applier;

void answer_with_changes(const Reply& reply, const Applier::Result& result) {
  using Status = Applier::Result::Status;
  if (result.status == Status::kInvalid) return reply.fail(Failure::kBadRequest, result.error);
  if (result.status == Status::kFailed) return reply.fail(Failure::kFailed, result.error);
  if (result.status == Status::kNeedsConsent)
    return reply.fail(Failure::kConflict,
                      fmt::format("that would delete up to {} messages, and delete_messages is not set",
                                  result.plan->messages()));
  reply.ok_list(result.plan->changes.size(), [plan = result.plan](std::size_t index) {
    const definitions::Change& change = plan->changes[index];
    return Json{{"action", name_of(change.action)},
                {"section", name_of(change.section)},
                {"name", change.name},
                {"detail", change.detail},
                {"messages", change.messages}};
  });
}

void apply_definitions(Applier& applier, const Request& request, const Reply& reply) {
  const bool packed = request.has("text_zstd");
  if (packed == request.has("text")) throw UsageError("give either text or text_zstd");
  const auto read = [packed, given = request.required(packed ? "text_zstd" : "text"),
                     file = request.text("file").value_or("definitions")] {
    const auto text =
        packed ? message::decompress(from_base64(given).value_or(""), definitions::kMaxFileBytes) : given;
    if (!text)
      throw UsageError("text_zstd is not base64 of a Zstandard frame of up to {} bytes",
                       definitions::kMaxFileBytes);
    return definitions::read_definitions(*text, file);
  };
  const auto flag = [&](const char* name) { return request.boolean(name).value_or(false); };
  applier.apply(read, {flag("dry_run"), flag("prune"), flag("delete_messages")},
                std::bind_front(answer_with_changes, reply));
}

}  // namespace

void add_definition_routes(RouteTable& routes, const std::function<Applier&()>& applier) {
  routes.add({"GET",
              "/api/definitions",
              Scope::kGroup,
              Need::kAdministerAll,
              {},
              [applier](const Request&, const Reply& reply) {
                applier().write_out([reply](const std::string& text) { reply.ok({{"text", text}}); });
              }});
  routes.add_refusing({"POST",
                       "/api/definitions",
                       Scope::kGroup,
                       Need::kAdministerAll,
                       {"text", "text_zstd", "file", "dry_run", "prune", "delete_messages"},
                       [applier](const Request& request, const Reply& reply) {
                         apply_definitions(applier(), request, reply);
                       }});
}

}  // namespace baton::admin
