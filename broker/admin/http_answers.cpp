#include "broker/admin/http_answers.h"

#include <string>
#include <utility>

namespace baton::admin {

net::HttpHeaders headers_for(std::string_view content_type) {
  return {{"content-type", std::string(content_type)},
          {"cache-control", "no-store"},
          {"x-content-type-options", "nosniff"},
          {"referrer-policy", "no-referrer"},
          {"content-security-policy",
           "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
           "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"}};
}

void respond_json(net::HttpExchange& exchange, Answer answer) {
  net::HttpResponse response{answer.status, headers_for("application/json"), std::move(answer.body) + "\n"};
  // The challenge makes a browser show its own login dialog, which a page with a login form does not want.
  if (answer.status == 401 && !exchange.request().headers.contains("x-requested-with"))
    response.headers["www-authenticate"] = R"(Basic realm="Baton", charset="UTF-8")";
  exchange.respond(response);
}

}  // namespace baton::admin
