#pragma once

#include <functional>
#include <optional>
#include <string>

#include "member/search.h"
#include "member/site_rules.h"
#include "member/survey.h"

namespace baton {

// Carries out one SiteRequest at a time, from an operator or from another member. A request that is for
// another member is passed on to it.
class SiteCommands {
 public:
  using Reply = std::function<void(message::SiteReply)>;

  struct Events {
    std::function<bool()> is_live;
    std::function<std::string()> describe_lag;  // In a sentence.
    // These two call one of their callbacks.
    std::function<void(const std::string& site, Done refused, Done done)> switch_site;
    std::function<void(const Search::Promotion&, Done done)> promote;
  };

  SiteCommands(const MemberContext& context, Events events) : context_(context), events_(std::move(events)) {}

  // `reply` runs later, unless this is destroyed first.
  void run(const message::SiteRequest& request, Reply reply);

 private:
  static constexpr int kRefusalAttempts = 3;

  void switch_site(const std::string& site, const Reply& reply);
  void decide(const Situation& situation);
  void promote(const Situation& situation);
  void collect_refusals(const Search::Promotion& promotion, PromotionPlan plan);
  void store_refusal(int attempts_left);
  void pass_on(const Address& to, const message::SiteRequest& what, Reply then);
  void finish_as(const message::SiteReply& other);
  void finish(const std::string& error);

  const MemberContext& context_;
  Events events_;
  message::SiteRequest request_;
  Reply reply_;  // Set while a request runs.
  message::SiteReply result_;
  std::optional<Survey> survey_;
  Handle passed_on_;
  Lifetime lifetime_;
};

}  // namespace baton
