#include "member/site_commands.h"

#include <utility>

#include "base/error.h"
#include "base/log.h"

namespace baton {
namespace {

using RequestKind = message::SiteRequest::Kind;

std::string promotion_note(const JournalState& state, const PromotionPlan& plan, const std::string& name,
                           const std::string& lag) {
  const std::string start = fmt::format("{} has the furthest journal of this site, up to entry {}.", name,
                                        number(state.whole_point()->index));
  if (plan.loses_nothing) return start + " That is where this site stepped down, so nothing is lost.";
  return fmt::format(
      "{} {} Messages that the other site acknowledged beyond that entry will be missing here, and those "
      "that it delivered will "
      "come again. If it still serves somewhere, both sites will until they reach each other.{}",
      start, lag, plan.risk);
}

}  // namespace

void SiteCommands::run(const message::SiteRequest& request, Reply reply) {
  const char* refusal = context_.ha.site.name.empty()
                            ? "this member has no [ha.site], so there is no other site"
                        : reply_ ? "another site command is under way. Try again"
                                 : nullptr;
  if (refusal != nullptr)
    return context_.loop().post([reply = std::move(reply), refusal] { reply({refusal}); });
  if (request.kind == RequestKind::kSwitchover && events_.is_live()) return switch_site(request.site, reply);
  request_ = request;
  reply_ = std::move(reply);
  result_ = {};
  if (request.kind == RequestKind::kRefuse) return store_refusal(kRefusalAttempts);
  survey_.emplace(context_, [this](const Situation& situation) {
    try {
      decide(situation);
    } catch (const Error& error) {
      finish(error.what());
    }
  });
}

// Other requests may come while this one waits, such as the promotion that undoes it.
void SiteCommands::switch_site(const std::string& site, const Reply& reply) {
  const std::string note = fmt::format("Site {} has handed over, and is the standby now. Nothing was lost.",
                                       context_.ha.site.name);
  events_.switch_site(
      site,
      [&loop = context_.loop(), reply](const std::string& refusal) {
        loop.post([reply, refusal] { reply({refusal}); });
      },
      [reply, note](const std::string& error) { reply({error, note, true, true}); });
}

void SiteCommands::decide(const Situation& situation) {
  if (request_.kind == RequestKind::kSwitchover) {
    const Record* record = situation.record();
    if (record != nullptr && !record->serving()) request_.site = context_.ha.site.name;
    return pass_on(plan_site_switchover(situation), request_,
                   [this](const message::SiteReply& reply) { finish_as(reply); });
  }
  if (request_.kind == RequestKind::kPreview || request_.kind == RequestKind::kPromote)
    return promote(situation);
  if (request_.kind != RequestKind::kFollow) throw Error("the request came out of turn");

  const auto step_down = plan_follow(context_.log().state(), situation);
  if (!step_down) return finish("");
  context_.quorum().claim(
      step_down_claim(context_.claimant, *situation.read->view, *step_down),
      lifetime_.guard([this](const ClaimResult& result) {
        result_.changed = result.outcome == ClaimOutcome::kUnknown;
        finish(result.outcome == ClaimOutcome::kWon
                   ? ""
                   : fmt::format("the record may not have been written ({}). Try again", result.error));
      }));
}

void SiteCommands::promote(const Situation& situation) {
  const JournalState& state = context_.log().state();
  const PromotionPlan plan = plan_promotion(state, situation);
  if (plan.by) {
    return pass_on(*plan.by, request_, [this](const message::SiteReply& reply) { finish_as(reply); });
  }
  result_.lossless = plan.loses_nothing;
  result_.note = promotion_note(state, plan, context_.claimant.self.name, events_.describe_lag());
  if (request_.kind == RequestKind::kPreview) return finish("");
  if (request_.lossless && !plan.loses_nothing)
    throw Error(
        "nothing was promoted, because it is no longer certain that nothing would be lost. Run the command "
        "again");
  // The record was read before the other site is asked. So if that site is being promoted at the same time,
  // and asks this one in turn, at most one of the two claims can win.
  collect_refusals({*situation.read->view, plan.epoch}, plan);
}

void SiteCommands::collect_refusals(const Search::Promotion& promotion, PromotionPlan plan) {
  if (plan.must_refuse.empty()) {
    log::warning("Promoting this site to epoch {}. {}", promotion.epoch.number, result_.note);
    return events_.promote(promotion, lifetime_.guard([this](const std::string& error) {
      result_.changed = true;
      finish(error);
    }));
  }
  const Address next = plan.must_refuse.back();
  plan.must_refuse.pop_back();
  pass_on(next, {.kind = RequestKind::kRefuse, .epoch = plan.undone},
          [this, promotion, plan](const message::SiteReply& reply) {
            if (reply.error.empty()) return collect_refusals(promotion, plan);
            finish("nothing was promoted, because the other site did not confirm that it stays a standby: " +
                   reply.error +
                   ". To promote this site without that, stop that site's members and run the command again");
          });
}

void SiteCommands::store_refusal(int attempts_left) {
  context_.quorum().read(lifetime_.guard([this, attempts_left](const QuorumRead& read) {
    if (!read.view) return finish(read.error);
    const auto& record = read.view->record;
    if (!record || record->site != context_.ha.site.name) return finish("it has no record of its own");
    if (record->serving()) return finish("it has been promoted");
    if (request_.epoch != Epoch{} && record->activation.epoch > request_.epoch)
      return finish(
          "it has served since this site stepped down, so `baton site promote` there would lose less");
    context_.quorum().claim(step_down_claim(context_.claimant, *read.view, {record->role, request_.epoch}),
                            lifetime_.guard([this, attempts_left](const ClaimResult& result) {
                              if (result.outcome == ClaimOutcome::kWon) return finish("");
                              attempts_left > 1 ? store_refusal(attempts_left - 1)
                                                : finish("it could not write its record: " + result.error);
                            }));
  }));
}

void SiteCommands::pass_on(const Address& to, const message::SiteRequest& what, Reply then) {
  passed_on_ = request(context_.loop(), context_.dialer, to, {context_.ha.group},
                       context_.site_request_timeout(), what, std::move(then));
}

void SiteCommands::finish_as(const message::SiteReply& other) {
  result_ = other;
  finish(other.error);
}

void SiteCommands::finish(const std::string& error) {
  result_.error = error;
  context_.loop().post([reply = std::exchange(reply_, nullptr), result = result_] { reply(result); });
}

}  // namespace baton
