#include "broker/server/member_process.h"

#include <fmt/format.h>

#include <csignal>

#include "base/error.h"
#include "base/log.h"
#include "base/release.h"
#include "base/text.h"
#include "broker/server/api.h"
#include "broker/server/config_routes.h"
#include "broker/server/first_definitions.h"
#include "broker/server/host.h"
#include "broker/server/live_service.h"
#include "net/link_acceptor.h"
#include "net/link_dialer.h"

namespace baton {
namespace {

// How long the process may take to exit, on top of a handover, which takes failure_timeout at most.
constexpr Duration kTimeToClose = 5s;

MemberOptions member_options(const config::Settings& settings) {
  const config::Listeners& at = settings.advertise;
  return {settings.name,
          settings.data_dir,
          settings.journal,
          settings.ha,
          {.member = at.member, .admin = at.admin, .amqp = at.amqp, .gateway = at.gateway, .core = at.core},
          settings.broker.limits.min_free_disk,
          {at.core, settings.amqp_advertised ? at.amqp : std::nullopt}};
}

void log_start(const config::Settings& settings) {
  std::vector<std::string> ports;
  const auto describe = [&](std::string_view name, const std::optional<Address>& address, bool tls,
                            bool logins) {
    if (!address) return;
    ports.push_back(fmt::format("{} on {}{}", name, address->text(), tls ? " (TLS)" : ""));
    if (logins && !tls && !config::is_loopback(address->host))
      log::warning("passwords reach the {} port unencrypted; see [tls]", name);
  };
  const bool users = !settings.security.users_file.empty();
  describe("amqp", settings.listen.amqp, settings.tls.amqp.has_value(), users);
  describe("core", settings.listen.core, settings.tls.core.has_value(), users);
  describe("admin", settings.listen.admin, settings.tls.admin.has_value(), users);
  describe("member", settings.listen.member, settings.tls.member.has_value(), false);
  describe("gateway", settings.listen.gateway, settings.tls.gateway.has_value(), false);
  log::info("Baton {} starts as {} ({}) on {}: {}", kRelease, settings.name,
            settings.ha ? fmt::format("{} of group {}", config::role_name(settings), settings.ha->group)
                        : "standalone",
            settings.data_dir.string(), fmt::join(ports, ", "));
  log::info("the memory budget (limits.max_memory) is {}", format_bytes(settings.broker.limits.max_memory));
  for (const std::string& warning : settings.warnings) log::warning("{}", warning);
}

// Owns every part of a member. The order of the fields matters: files are read first, then ports are bound,
// and only then is the journal opened.
class MemberProcess final {
 public:
  explicit MemberProcess(config::Settings settings)
      : settings_(std::move(settings)),
        signals_(loop_.on_signals({SIGTERM, SIGINT, SIGHUP}, [this](int signal) { on_signal(signal); })),
        certificates_(settings_),
        users_(loop_, settings_.security.users_file),
        accounts_(loop_, users_, [this] { loop_.post([this] { on_accounts_changed(); }); }),
        service_(
            loop_, settings_, certificates_, users_, accounts_, [this] { return member_.identity(); },
            [this]() -> const JournalState& { return member_.journal_state(); }, link_counters_),
        http_(take_admin_port()),
        member_port_(take_member_port()),
        dialer_(loop_, link_options(certificates_.member_dialer)),
        member_(loop_, member_options(settings_), dialer_, service_,
                {[this] { on_opened(); }, [this] { on_change(); },
                 [this](const std::string& cause) { fail(cause); }}),
        api_({loop_, settings_, member_, service_, users_, accounts_, certificates_, *link_counters_}),
        gateway_dialer_(loop_, service_.gateway_links()),
        secret_check_({loop_, settings_, member_, service_.gateways(), dialer_, gateway_dialer_}),
        reloader_(loop_, settings_, certificates_,
                  {std::bind_front(&MemberProcess::replace_users, this),
                   std::bind_front(&MemberProcess::apply_settings, this), [this] { update_warning(); }}) {
    add_config_routes(api_.routes(), settings_, reloader_, secret_check_);
  }

  void run() {
    log_start(settings_);
    for (const std::string& warning : certificates_.warnings()) log::warning("{}", warning);
    update_warning();
    loop_.run();
    if (!fatal_.empty()) throw Error("{}", fatal_);
  }

 private:
  net::LinkOptions link_options(std::shared_ptr<net::TlsContext> tls) {
    return {[this] { return member_.identity(); }, group_secrets_, std::move(tls), link_counters_};
  }

  std::unique_ptr<net::HttpServer> take_admin_port() {
    if (!settings_.listen.admin) return nullptr;
    return std::make_unique<net::HttpServer>(
        loop_, *settings_.listen.admin, certificates_.admin_listener,
        [this](std::shared_ptr<net::HttpExchange> exchange) { api_.port().handle(exchange); });
  }

  std::unique_ptr<net::LinkAcceptor> take_member_port() {
    if (!settings_.listen.member) return nullptr;
    return std::make_unique<net::LinkAcceptor>(
        loop_, *settings_.listen.member, link_options(certificates_.member_listener),
        std::vector{net::Purpose::kReplication, net::Purpose::kCommand, net::Purpose::kSecretCheck});
  }

  void on_opened() {
    try {
      if (settings_.ha) join_group();
    } catch (const Error& error) {
      return fail(error.what());
    }
    // A member that is still waiting for its peer counts as started. Otherwise systemd could not boot the
    // members of a pair in either order.
    notify_systemd("READY=1");
  }

  void join_group() {
    api_.join_group(dialer_);
    member_port_->listen([this](std::unique_ptr<net::Link> link, net::Purpose purpose) {
      if (purpose == net::Purpose::kCommand) return api_.accept(std::move(link));
      if (purpose == net::Purpose::kSecretCheck) return secret_check_.accept(std::move(link));
      member_.accept(std::move(link));
    });
  }

  void on_change() {
    const MemberStatus status = member_.status();
    notify_systemd(printable(fmt::format("STATUS={}: {}", name_of(status.state), status.reason)));
    api_.port().on_change();
    if (settings_.ha) following_ = loop_.after(0ms, [this] { follow_accounts(); });
  }

  // Lets the journal's users log in to the admin port of a member that is not live.
  void follow_accounts() {
    constexpr Duration kLongestOutdated = 10s;
    following_ = loop_.after(500ms, [this] { follow_accounts(); });
    const MemberStatus status = member_.status();
    const bool follows =
        status.state == MemberState::kInSync || (status.state == MemberState::kStandby && status.ready);
    if (follows) accounts_.follow(member_.tables());
    if (follows || status.state == MemberState::kLive || status.state == MemberState::kStarting) {
      current_at_ = loop_.now();
    } else if (status.state != MemberState::kStopping &&
               elapsed(current_at_, loop_.now()) > kLongestOutdated) {
      accounts_.forget();
    }
  }

  void on_accounts_changed() {
    service_.review_access();
    update_warning();
  }

  void update_warning() {
    MemberStatus own{.warning = accounts_.warning()};
    own.add_warning(reloader_.warning());
    member_.set_warning(own.warning);
  }

  void fail(const std::string& cause) {
    fatal_ = cause;
    exit_within(kTimeToClose, 1);
    loop_.stop();
  }

  void on_signal(int signal) {
    if (signal == SIGHUP) return reloader_.reload(nullptr);
    if (std::exchange(stopping_, true)) return;
    notify_systemd("STOPPING=1");
    exit_within((settings_.ha ? settings_.ha->failure_timeout : 0s) + kTimeToClose, 0);
    member_.stop([this] { loop_.stop(); });
  }

  void replace_users(config::Users users) {
    const std::size_t count = users.size();
    users_.replace(std::move(users));
    service_.review_access();
    accounts_.note_file();
    log::info("reloaded the users: {} in all", count);
  }

  // For the parts that keep a copy of a setting. The others read settings_ each time.
  bool apply_settings(const config::Settings& before, Done on_verdict) {
    // A level that an operator has set by command outlasts a reload that is about something else.
    if (settings_.log.level != before.log.level) log::set_level(settings_.log.level);
    log::use_json(settings_.log.json ? settings_.name : "");
    service_.apply_settings();
    if (!settings_.ha) return false;
    group_secrets_->replace(settings_.ha->secrets());
    return member_.change_settings(*settings_.ha, settings_.journal, std::move(on_verdict));
  }

  config::Settings settings_;  // Those in force. The Reloader changes them in place.
  bool stopping_ = false;
  std::string fatal_;
  net::EventLoop loop_;
  Handle signals_;
  Certificates certificates_;
  UserDirectory users_;
  definitions::StoredAccounts accounts_;
  const std::shared_ptr<net::LinkCounters> link_counters_ = std::make_shared<net::LinkCounters>();
  const std::shared_ptr<net::LinkSecrets> group_secrets_ =
      std::make_shared<net::LinkSecrets>(settings_.ha ? settings_.ha->secrets() : Secrets{});
  LiveService service_;
  std::unique_ptr<net::HttpServer> http_;
  std::unique_ptr<net::LinkAcceptor> member_port_;
  net::LinkDialer dialer_;
  Member member_;
  Api api_;
  net::LinkDialer gateway_dialer_;
  SecretCheck secret_check_;
  Instant current_at_ = loop_.now();  // When its journal was last known to be current.
  Handle following_;
  Reloader reloader_;
};

}  // namespace

void serve(const config::Settings& settings) {
  raise_open_file_limit();
  if (!settings.definitions_file.empty()) std::ignore = load_definitions(settings.definitions_file);
  MemberProcess(settings).run();
}

}  // namespace baton
