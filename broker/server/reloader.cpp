#include "broker/server/reloader.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/log.h"

namespace baton {
namespace {

std::vector<std::string> old_secrets_in(const config::Settings& settings) {
  std::vector<std::string> keys;
  if (settings.ha && settings.ha->old_secret) keys.emplace_back("ha.old_secret");
  if (settings.ha && settings.ha->old_zookeeper_secret) keys.emplace_back("ha.old_zookeeper_secret");
  if (settings.gateway.old_secret) keys.emplace_back("gateway.old_secret");
  return keys;
}

}  // namespace

// What the worker has read.
struct Reloader::Files {
  std::optional<config::Settings> settings;
  std::optional<config::Users> users;
  ReloadOutcome outcome;

  void read_settings(const std::filesystem::path& file) {
    try {
      if (!file.empty()) settings = config::load_settings(file);
    } catch (const std::exception& error) {
      outcome.error = error.what();
    }
  }

  void read_certificates(Certificates& certificates) {
    const std::vector<std::string> refusals = certificates.reload();
    for (const std::string& refusal : refusals) refuse("kept the old certificate: " + refusal);
    if (refusals.empty() && !certificates.status().empty()) log::info("reloaded the certificates");
    for (const std::string& warning : certificates.warnings()) log::warning("{}", warning);
  }

  void read_users(const std::filesystem::path& file) {
    try {
      if (!file.empty()) users = config::load_users(file);
    } catch (const Error& error) {
      refuse(fmt::format("kept the old users: {}", error.what()));
    }
  }

  void refuse(const std::string& line) {
    log::error("{}", line);
    outcome.refused.push_back(line);
  }
};

Reloader::Reloader(Scheduler& loop, config::Settings& settings, Certificates& certificates, Events events)
    : loop_(loop), settings_(settings), certificates_(certificates), events_(std::move(events)) {}

void Reloader::reload(Finished finished) {
  if (finished) next_.push_back(std::move(finished));
  again_ = true;
  if (!under_way_) begin();
}

void Reloader::begin() {
  again_ = false;
  current_ = std::exchange(next_, {});
  under_way_.emplace();
  worker_.post([this, settings_file = settings_.file, users_file = settings_.security.users_file] {
    Files files;
    files.read_settings(settings_file);
    files.read_certificates(certificates_);
    files.read_users(users_file);
    loop_.post([this, files = std::move(files)]() mutable { take(std::move(files)); });
  });
}

void Reloader::take(Files files) {
  under_way_ = std::move(files.outcome);
  if (files.users) events_.on_users(std::move(*files.users));
  if (!files.settings || !take_settings(*files.settings)) return finish();
  zookeeper_wait_ =
      loop_.after(kZooKeeperWait, [this] { on_zookeeper_verdict("ZooKeeper has not answered yet"); });
}

// Returns whether ZooKeeper has yet to take changed secrets.
bool Reloader::take_settings(const config::Settings& loaded) {
  std::optional<config::Reload> reload;
  try {
    reload = config::reload(settings_, loaded);
  } catch (const UsageError& error) {
    under_way_->error = error.what();
    return false;
  }
  under_way_->applied = std::move(reload->applied);
  needs_restart_ = std::move(reload->needs_restart);
  zookeeper_error_.clear();
  const config::Settings before = std::exchange(settings_, std::move(reload->settings));
  for (const std::string& warning : settings_.warnings) log::warning("{}", warning);
  return events_.on_settings(before, [this](const std::string& error) { on_zookeeper_verdict(error); });
}

void Reloader::on_zookeeper_verdict(const std::string& error) {
  zookeeper_error_ =
      error.empty()
          ? ""
          : "the changed ZooKeeper secrets are not in use yet, and the member keeps trying: " + error;
  if (std::exchange(zookeeper_wait_, nullptr) == nullptr) return events_.on_change();
  // Posted, because the next reload replaces this callback.
  loop_.post([this] { finish(); });
}

void Reloader::finish() {
  ReloadOutcome outcome = *std::exchange(under_way_, std::nullopt);
  outcome.needs_restart = needs_restart_;
  file_error_ = outcome.error;
  if (!zookeeper_error_.empty()) {
    std::erase_if(outcome.applied, [](const std::string& key) { return key.ends_with("zookeeper_secret"); });
    outcome.refused.push_back(zookeeper_error_);
  }
  if (!outcome.error.empty()) {
    log::error("kept the old settings: {}", outcome.error);
  } else if (!settings_.file.empty()) {
    log::at(needs_restart_.empty() ? log::Level::kInfo : log::Level::kWarning, "reloaded the settings: {}{}",
            outcome.applied.empty() ? "nothing to apply"
                                    : fmt::format("applied {}", fmt::join(outcome.applied, ", ")),
            needs_restart_.empty()
                ? ""
                : fmt::format("; a restart is needed for {}", fmt::join(needs_restart_, ", ")));
  }
  events_.on_change();
  for (const Finished& finished : std::exchange(current_, {})) finished(outcome);
  if (again_ && !under_way_) begin();
}

std::string Reloader::warning() const {
  std::vector<std::string> sentences;
  if (!file_error_.empty())
    sentences.push_back(
        fmt::format("The settings file was refused, so the earlier settings stay: {}. Correct it, and run "
                    "`baton config reload`.",
                    file_error_));
  if (!needs_restart_.empty())
    sentences.push_back(fmt::format("Changed settings wait for a restart of this member: {}.",
                                    fmt::join(needs_restart_, ", ")));
  if (!zookeeper_error_.empty())
    sentences.push_back(fmt::format("Do not restart this member: {}.", zookeeper_error_));
  if (const auto old = old_secrets_in(settings_); !old.empty())
    sentences.push_back(
        fmt::format("An old secret still counts ({}). `baton config secrets` says when to remove it.",
                    fmt::join(old, ", ")));
  return fmt::format("{}", fmt::join(sentences, " "));
}

}  // namespace baton
