#include <algorithm>
#include <array>

#include "base/parse.h"
#include "import/instance/parts.h"

namespace baton::instance_import {
namespace {

// `names` are separated by spaces. "name=value" is unsupported only with another value, and `*` at either end
// of a name stands for any text. The first row that fits decides.
struct Advice {
  Verdict verdict;
  std::string_view names;
  std::string_view note;
};

constexpr Verdict kSpare = Verdict::kNotNeeded;
constexpr Verdict kLacking = Verdict::kUnsupported;

constexpr std::array kElementAdvice{
    Advice{kLacking, "bridges",
           "to copy addresses to another Baton site, create a gateway. To move messages within this broker, "
           "create a divert"},
    Advice{kLacking, "federations broker-connections",
           "to copy addresses to another Baton site, create a gateway. For a mirror, set up a standby site"},
    Advice{kLacking, "cluster-connection* grouping-handler connection-routers",
           "one live member serves all clients. Move the clients of the whole cluster to one group"},
    Advice{kLacking, "colocated", "run each member as a process of its own, with an [ha] table"},
    Advice{kLacking, "scale-down",
           "a backup takes over the journal itself. Drain a group before you remove it"},
    Advice{kLacking, "broadcast-groups discovery-groups",
           "there is no discovery by UDP or JGroups. List the members in each client's URL"},
    Advice{kLacking, "remoting-* broker-plugins connector-services",
           "Baton runs no Java. Move this work into an application"},
    Advice{kLacking, "security-setting-plugin security-manager",
           "write its users and rights into definitions.toml"},
    Advice{kLacking, "resource-limit-settings",
           "there are no limits for each user. Set those under [limits]"},
    Advice{kLacking, "database-store",
           "the journal is always on a local disk. Set data_dir, and use a pair for a second copy"},
    Advice{kLacking, "journal-retention-directory retroactive-message-count=0",
           "consumed messages are not kept. Divert a copy to a queue with a ring_size or time_to_live"},
    Advice{kLacking,
           "populate-validated-user=false reject-empty-validated-user=false enable-ingress-timestamp=false",
           "Baton does not add this to messages. Have the sender set a property"},
    Advice{kLacking, "transaction-timeout=300000",
           "an XA transaction has 5 minutes. Set another timeout in the transaction manager"},
    Advice{kLacking, "connection-ttl-override=-1",
           "set limits.idle_timeout for AMQP, and connectionTTL in the URL of a Core client"},
    Advice{kLacking, "wild-card-routing-enabled=true routing-enabled=true enabled=true literal-match-markers",
           "* and # are always wildcards. Rename the addresses that have them as words"},
    Advice{
        kLacking, "temporary-queue-namespace uuid-namespace",
        "temporary queues are named baton.temp.*, and any user may make one. Set a policy for baton.temp.#"},
    Advice{kLacking,
           "management-address=activemq.management management-notification-address=activemq.notifications",
           "there are no notifications, and only a few calls on activemq.management. Use the HTTP API and "
           "the metrics"},
    Advice{kLacking, "@purge-on-no-consumers=false default-purge-on-no-consumers=false",
           "the queue keeps its messages. Use a volatile subscription, or a time_to_live"},
    Advice{kLacking, "@enabled=true",
           "the queue takes messages. Leave it out of definitions.toml until it is needed"},
    Advice{kLacking,
           "*group-rebalance=false *group-rebalance-pause-dispatch=false *group-buckets=-1 *group-first-key",
           "a message group stays with its consumer until that leaves. Check that the application can do "
           "without this"},
    Advice{kLacking, "*consumers-before-dispatch=0 *delay-before-dispatch=-1",
           "delivery starts with the first consumer. Start consumers before producers if that matters"},
    Advice{kLacking, "min-expiry-delay=-1 max-expiry-delay=-1 no-expiry=false",
           "a message's own expiry is never changed. Set it in the sender, or set time_to_live for messages "
           "without one"},
    Advice{kLacking, "send-to-dla-on-no-route=false",
           "such messages are dropped. Watch baton_unrouted_messages_total"},
    Advice{kLacking, "slow-consumer-threshold=-1",
           "slow consumers are left alone. Alert on the queue's depth"},
    Advice{kLacking, "auto-delete-created-queues=false auto-delete-queues-message-count=0",
           "only empty queues that clients have made are deleted. Use baton queue delete for others"},
    Advice{kLacking, "config-delete-*=off", "run baton definitions apply --prune"},
    Advice{kLacking, "default-consumer-window-size", "set consumerWindowSize in the clients' URL"},
    Advice{kLacking, "max-size-bytes-reject-threshold=-1",
           "set when_full = \"refuse\" to fail sends to a full queue"},
    Advice{kLacking, "id-cache-size",
           "queues.duplicate_window holds for all addresses. Set it to the largest"},
    Advice{kSpare, "persistence-enabled persist-id-cache durable", "everything is stored and replicated"},
    Advice{kSpare, "journal-* log-journal-write-rate *-directory create-*-dir large-message-sync store",
           "Baton has its own journal, in data_dir, and always syncs it"},
    Advice{kSpare,
           "page-* *-page-messages *-page-bytes read-whole-page purge-page-folders initial-queue-buffer-size",
           "there is no paging: a queue's depth takes no memory"},
    Advice{kSpare, "global-max-* memory-*",
           "limits.max_memory bounds memory, and is half of the machine's by default"},
    Advice{kSpare, "max-disk-usage disk-scan-period disk-full-policy",
           "producers wait once less than limits.min_free_disk is free"},
    Advice{kSpare,
           "*thread-pool-max-size *-scan-period *-thread-priority *-check-interval "
           "async-connection-execution-enabled",
           "Baton schedules its own work"},
    Advice{kSpare, "critical-analyzer* network-check-* vote-* quorum-* check-for-*",
           "ZooKeeper and ha.failure_timeout decide which member is live"},
    Advice{kSpare,
           "cluster-name coordination-id *-replication-* max-saved-* restart-backup failback-delay "
           "failover-on-shutdown wait-for-activation",
           "members resynchronise, fail over and fail back by themselves"},
    Advice{kSpare, "live-only primary-only", "without [ha], Baton is a standalone broker"},
    Advice{kSpare, "cluster-user cluster-password", "the members of a group share ha.secret"},
    Advice{kSpare, "connectors",
           "only clusters and bridges use them. [advertise] says how others reach a member"},
    Advice{kSpare, "redistribution-delay",
           "there is one live member, so there is nowhere to redistribute to"},
    Advice{kSpare,
           "jmx-* metrics* enable-metrics message-counter-* management-* view-permission-* "
           "server-dump-interval suppress-session-notifications log-delegate-* web",
           "the console, the HTTP API and the metrics are on listen.admin, which is on loopback until you "
           "change it"},
    Advice{kSpare, "security-invalidation-interval authentication-cache-size authorization-cache-size",
           "changes to users and rights hold at once"},
    Advice{kSpare, "mask-password password-codec", "secrets are kept in files of their own"},
    Advice{kSpare,
           "graceful-shutdown-* file-deployment-enabled configuration-file-refresh-period "
           "system-property-prefix "
           "internal-naming-prefix resolve-protocols server",
           "it concerns only how Artemis's process starts, reloads or stops"},
    Advice{kSpare, "mqtt-* mirror-*", "it tunes a feature that Baton lacks"},
    Advice{kSpare, "slow-consumer-*", "it only tunes slow-consumer-threshold"},
    Advice{kSpare, "amqp-use-core-subscription-naming", "a subscription is the same through both protocols"},
    Advice{kSpare, "persist-delivery-count-before-delivery max-redelivery-records",
           "Baton stores failed deliveries, and does not count a failover as one"},
    Advice{kSpare, "auto-create-jms-* auto-delete-jms-*",
           "it is deprecated. The policy follows auto-create-queues and auto-delete-queues"},
    Advice{kSpare, "auto-delete-addresses-delay *-skip-usage-check",
           "auto_delete_delay alone decides when an unused queue or topic goes"},
    Advice{kSpare, "default-queue-routing-type",
           "a queue has the kind that its client asks for, or else default_kind"},
    Advice{kSpare, "routing-name user entry", "Baton does not record it"},
};

constexpr std::array kFileAdvice{
    Advice{kLacking, "broker.properties *.json",
           "broker properties are not read. Put what they set into broker.xml, and import again"},
    Advice{kSpare, "log4j2* logging.properties", "[log] sets Baton's level and format"},
    Advice{kSpare, "jolokia-access.xml management.xml",
           "there is no JMX. The right to administer governs the HTTP API"},
    Advice{kSpare, "*.profile *.profile.cmd",
           "Baton needs no JVM. Only the -D options of artemis.profile are read"},
    Advice{kSpare, "*.jks *.p12 *.ks *.ts *.jceks *.pfx *.keystore *.truststore",
           "Baton reads PEM files. The steps say how to convert the stores that are in use"},
    Advice{kSpare, "*", "nothing that was imported refers to it"},
};

bool name_fits(std::string_view wanted, std::string_view name) {
  const std::size_t star = wanted.find('*');
  if (star == std::string_view::npos) return wanted == name;
  if (star == 0 && wanted.size() > 1 && wanted.ends_with('*'))
    return name.find(wanted.substr(1, wanted.size() - 2)) != std::string_view::npos;
  return name.starts_with(wanted.substr(0, star)) && name.ends_with(wanted.substr(star + 1));
}

template <typename Table>
Advice advice_for(const Table& table, std::string_view name, std::string_view value) {
  for (const Advice& row : table) {
    for (const std::string& entry : split(row.names, ' ')) {
      const auto parts = split(entry, '=');
      if (!name_fits(parts.front(), name)) continue;
      return parts.size() == 2 && parts.back() == lower_case(value)
                 ? Advice{kSpare, "", "with this value it asks for nothing that Baton lacks"}
                 : row;
    }
  }
  return {kLacking, "", "it is unknown here, or repeats an earlier one. Check its spelling and its place"};
}

bool holds(const Element& element, std::string_view child) {
  return std::ranges::count(element.children, child, &Element::name) > 0;
}

}  // namespace

void report_remaining_elements(const Element& element, Draft& draft) {
  for (const Element& child : element.children) {
    if (child.seen == Element::Seen::kWithChildren) continue;
    if (child.seen == Element::Seen::kItself || holds(child, "database-store") ||
        holds(child, "scale-down")) {
      report_remaining_elements(child, draft);
      continue;
    }
    Advice advice = advice_for(kElementAdvice, child.name, child.content);
    if (advice.verdict == kLacking && !advice.names.empty() && child.children.empty() &&
        child.content.empty() && child.missing_property.empty() && child.name.ends_with('s'))
      advice = {kSpare, "", "the list is empty"};
    draft.add(advice.verdict, child.place, child.label, std::string(advice.note));
    // Each bridge, plugin and the like gets a line, so that none is overlooked.
    for (const Element& item : child.children)
      if (advice.verdict == kLacking && holds(item, "@name"))
        draft.add(kLacking, item.place, item.label, "left out with " + child.name);
  }
}

void report_remaining_files(Draft& draft) {
  for (const auto& entry : std::filesystem::directory_iterator(draft.etc)) {
    if (!entry.is_regular_file() ||
        draft.files_read.contains(std::filesystem::weakly_canonical(entry.path())))
      continue;
    const std::string name = entry.path().filename().string();
    const Advice advice = advice_for(kFileAdvice, name, "");
    draft.add(advice.verdict, name, "the file", std::string(advice.note));
  }
}

}  // namespace baton::instance_import
