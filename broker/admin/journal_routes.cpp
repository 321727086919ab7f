#include "broker/admin/journal_routes.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.h"
#include "broker/admin/archive_download.h"
#include "broker/admin/group_json.h"
#include "broker/admin/journal_report.h"
#include "journal/data_directory.h"

namespace baton::admin {
namespace {

// Each one keeps a snapshot's files on the disk, for as long as its caller reads.
constexpr int kMaxArchives = 2;

// Every archive under way holds a copy of `places`, so its use count is one more than their number.
void send_archive(Member& member, const std::filesystem::path& data_dir, const Handle& places,
                  const Reply& reply) {
  if (places.use_count() > kMaxArchives)
    return reply.fail(Failure::kUnavailable,
                      fmt::format("{} archives are being sent already; try again later", kMaxArchives));
  const journal::Path snapshot = journal::new_snapshot_path(data_dir);
  member.backup(snapshot, [reply, snapshot, place = places](const std::string& error) {
    if (!error.empty()) return reply.fail(Failure::kFailed, error);
    reply.ok_download(std::make_unique<ArchiveDownload>(snapshot, place));
  });
}

}  // namespace

void add_journal_routes(RouteTable& routes, Member& member, const config::Settings& settings) {
  const auto add = [&](Route route) {
    route.handle = [&member, handle = std::move(route.handle)](const Request& request, const Reply& reply) {
      if (member.journal_state().marks.member_id == MemberId{}) {
        return reply.fail(Failure::kUnavailable, "the member is still opening its journal");
      }
      handle(request, reply);
    };
    routes.add(std::move(route));
  };

  add({"GET", "/api/journal", Scope::kMember, Need::kLogin, {}, [&](const Request&, const Reply& reply) {
         const auto answer = [&, reply](const QuorumRead& read) {
           Json report{{"name", settings.name}};
           report.update(
               age_report(member.journal_state(), {!settings.ha, read, member.status().copies > 0}));
           if (settings.ha) {
             report["copies"] = member.status().copies;
             report["members"] = status_event_json(member, settings).at("members");
           }
           reply.ok(report);
         };
         member.quorum() != nullptr ? member.quorum()->read(answer) : answer({});
       }});

  add({"GET",
       "/api/journal/history",
       Scope::kMember,
       Need::kLogin,
       {},
       [&](const Request&, const Reply& reply) { reply.ok(history_report(member.journal_state())); }});

  add({"POST",
       "/api/journal/verify",
       Scope::kMember,
       Need::kAdministerAll,
       {},
       [&](const Request&, const Reply& reply) {
         const auto unreadable = std::make_shared<queues::UnreadableCount>();
         const auto answer = [reply, unreadable](const std::string& error) {
           if (!error.empty() && !journal::tells_of_damage(error)) return reply.fail(Failure::kFailed, error);
           reply.ok(verify_report(error, *unreadable));
         };
         member.verify(answer, [unreadable](std::string_view /*key*/, std::string_view value) {
           unreadable->add_row(value);
         });
       }});

  add({"POST",
       "/api/journal/backup",
       Scope::kMember,
       Need::kAdministerAll,
       {"directory"},
       [&](const Request& request, const Reply& reply) {
         const std::string directory = request.required("directory");
         if (!directory.starts_with('/') || directory.find('\0') != std::string::npos) {
           throw UsageError("directory must be an absolute path on the member's machine");
         }
         if (journal::is_snapshot_path(settings.data_dir, directory))
           throw Error("a backup cannot go inside the data directory {}", settings.data_dir.string());
         member.backup(directory, [reply, directory](const std::string& error) {
           error.empty() ? reply.ok({{"directory", directory}}) : reply.fail(Failure::kFailed, error);
         });
       }});

  add({"POST",
       "/api/journal/archive",
       Scope::kMember,
       Need::kAdministerAll,
       {},
       [&, places = Handle(std::make_shared<char>())](const Request&, const Reply& reply) {
         send_archive(member, settings.data_dir, places, reply);
       }});

  add({"GET", "/api/quorum", Scope::kMember, Need::kLogin, {}, [&](const Request&, const Reply& reply) {
         if (member.quorum() == nullptr) throw Error("a standalone broker has no record in ZooKeeper");
         member.quorum()->read([&, reply](const QuorumRead& read) {
           read.view ? reply.ok(quorum_report(settings.ha->group, *read.view))
                     : reply.fail(Failure::kUnavailable, read.error);
         });
       }});
}

}  // namespace baton::admin
