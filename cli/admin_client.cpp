#include "cli/admin_client.h"

#include <nlohmann/json.hpp>

#include "base/base64.h"
#include "base/text.h"
#include "cli/connection_options.h"
#include "net/event_loop.h"
#include "net/http.h"
#include "net/tls.h"

namespace baton::cli {
namespace {

// A member sends something on an event stream every two seconds.
constexpr Duration kMaxStreamSilence = 10s;

// A download pauses only while the member reads its disk.
constexpr Duration kMaxDownloadSilence = 1min;

Address admin_address_in(const config::Settings& settings) {
  if (!settings.listen.admin)
    throw UsageError("{} opens no admin port: see [listen]", settings.file.string());
  return address_to_dial(*settings.listen.admin, *settings.advertise.admin, settings.tls.admin.has_value());
}

config::Settings settings_to_reach_a_member(const Arguments& arguments) {
  const auto file = arguments.text("--config");
  try {
    return file ? config::load_settings(*file) : config::default_settings();
  } catch (const UsageError& error) {
    throw UsageError(
        "{}\nA running member keeps its old settings. To reach it without this file, use --admin, and "
        "--ca-file if it has TLS.",
        error.what());
  }
}

}  // namespace

class AdminClient::Impl {
 public:
  Impl(const Arguments& arguments, Address member, const std::optional<config::TlsSettings>& tls)
      : address(std::move(member)) {
    if (tls || arguments.has("--tls") || arguments.has("--ca-file")) {
      const std::filesystem::path ca = arguments.text("--ca-file").value_or(tls ? tls->ca_file.string() : "");
      tls_ = std::make_shared<net::TlsContext>(net::TlsContext::Side::kClient, net::TlsFiles{.ca = ca});
    }
    if (const auto [user, password] = credentials_in(arguments); !user.empty())
      headers_["authorization"] = "Basic " + to_base64(user + ":" + password);
  }

  [[nodiscard]] net::HttpCall prepare(const std::string& method, const std::string& target,
                                      Duration timeout) const {
    return {address, tls_, {method, target, headers_}, timeout};
  }

  // Throws unless the member answered with success.
  [[nodiscard]] const std::string& body_of(const net::HttpResult& result, bool changes) const {
    if (!result.response && !result.sent)
      throw Unreachable("cannot reach a member at {}: {}", address.text(), result.cause);
    if (!result.response)
      throw Error("no answer from {}: {}{}", address.text(), result.cause,
                  changes ? "; the outcome is unknown, so check before repeating the command"
                  : tls_  ? ""
                          : "; if its admin port uses TLS, pass --tls, --ca-file or --config");
    const net::HttpResponse& response = *result.response;
    if (response.status / 100 == 2) return response.body;

    const Json answer = Json::parse(response.body, nullptr, /*allow_exceptions=*/false);
    if (!answer.contains("message") || !answer["message"].is_string())
      throw Error("{} answered with HTTP status {}; is it a member's admin port?", address.text(),
                  response.status);
    const std::string message = answer["message"];
    if (response.status == 400) throw UsageError("{}", message);
    const bool sent_no_user = response.status == 401 && headers_.empty();
    throw Refusal("{}{}", message,
                  sent_no_user ? ": pass --user, and --password-file or BATON_PASSWORD" : "");
  }

  [[nodiscard]] Json parsed(std::string_view text) const {
    Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
    if (json.is_discarded())
      throw Error("{} did not answer with JSON; is it a member's admin port?", address.text());
    return json;
  }

  const Address address;
  net::EventLoop loop;

 private:
  std::shared_ptr<net::TlsContext> tls_;
  net::HttpHeaders headers_;
};

AdminClient::AdminClient(const Arguments& arguments) {
  const config::Settings settings = settings_to_reach_a_member(arguments);
  const auto address = arguments.address("--admin");
  impl_ =
      std::make_unique<Impl>(arguments, address ? *address : admin_address_in(settings), settings.tls.admin);
}

AdminClient::AdminClient(const Arguments& arguments, const config::Settings& settings)
    : impl_(std::make_unique<Impl>(arguments, admin_address_in(settings), settings.tls.admin)) {}

AdminClient::AdminClient(const Arguments& arguments, const Address& address)
    : impl_(std::make_unique<Impl>(arguments, address, std::nullopt)) {}

AdminClient::~AdminClient() = default;

const Address& AdminClient::address() const { return impl_->address; }

Json AdminClient::get(const std::string& target) { return call("GET", target, nullptr); }

Json AdminClient::call(const std::string& method, const std::string& target, const Json& body,
                       Duration timeout) {
  net::HttpCall request = impl_->prepare(method, target, timeout);
  if (!body.empty()) {
    request.request.headers["content-type"] = "application/json";
    request.request.body = to_text(body);
  }
  net::HttpResult result;
  const Handle pending = net::http_call(impl_->loop, std::move(request), [&](net::HttpResult ended) {
    result = std::move(ended);
    impl_->loop.stop();
  });
  impl_->loop.run();
  return impl_->parsed(impl_->body_of(result, method != "GET"));
}

bool AdminClient::watch(const std::string& target, const std::function<bool(const Json&)>& on_event,
                        Duration limit) {
  net::EventLoop& loop = impl_->loop;
  const Instant deadline = loop.now() + limit;
  std::string unread;
  std::optional<net::HttpResult> ended;
  bool began = false;
  net::HttpCall request = impl_->prepare("GET", target, kMaxStreamSilence);
  request.on_body = [&](std::string_view bytes) {
    began = true;
    unread += bytes;
  };
  const Handle pending =
      net::http_call(loop, std::move(request), [&](net::HttpResult result) { ended = std::move(result); });

  while (!ended) {
    const std::size_t known = unread.size();
    const Duration left = elapsed(loop.now(), deadline);
    if (!loop.run_until([&] { return ended || unread.size() > known; },
                        std::clamp<Duration>(left, 0s, kMaxStreamSilence))) {
      if (left <= kMaxStreamSilence) return false;
      throw Error("{} has been silent for {}", address().text(), format_duration(kMaxStreamSilence));
    }
    for (auto end = unread.find('\n'); end != std::string::npos; end = unread.find('\n')) {
      constexpr std::string_view kData = "data: ";
      const std::string line = unread.substr(0, end);
      unread.erase(0, end + 1);
      if (line.starts_with(kData) && !on_event(impl_->parsed(line.substr(kData.size())))) return true;
    }
  }
  if (!began) (void)impl_->body_of(*ended, false);
  throw Error("{} closed the connection", address().text());
}

std::function<std::string()> AdminClient::download(const std::string& target, Duration timeout) {
  struct Progress {
    std::string unread;
    std::uint64_t received = 0;
    std::optional<net::HttpResult> ended;
    Handle call;
  };
  const auto progress = std::make_shared<Progress>();
  net::HttpCall request = impl_->prepare("POST", target, timeout);
  request.on_body = [&now = *progress](std::string_view bytes) {
    now.unread += bytes;
    now.received += bytes.size();
  };
  progress->call =
      net::http_call(impl_->loop, std::move(request),
                     [&now = *progress](net::HttpResult result) { now.ended = std::move(result); });

  return [this, progress, timeout] {
    const Duration limit = progress->received == 0 ? timeout : kMaxDownloadSilence;
    if (!impl_->loop.run_until([&] { return progress->ended || !progress->unread.empty(); }, limit))
      throw Error("{} has been silent for {}, so the output is cut short", address().text(),
                  format_duration(limit));
    if (!progress->unread.empty()) return std::exchange(progress->unread, {});
    if (progress->received > 0 && !progress->ended->response)
      throw Error("the output is cut short after {}: {} stopped sending ({}). Its log may say why",
                  format_bytes(progress->received), address().text(), progress->ended->cause);
    (void)impl_->body_of(*progress->ended, false);
    return std::string();
  };
}

}  // namespace baton::cli
