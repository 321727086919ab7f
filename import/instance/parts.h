#pragma once

#include "import/instance/draft.h"
#include "import/instance/wildcards.h"

// The parts of an import, in the order in which they run. Each has a file of its own.
namespace baton::instance_import {

void import_acceptors(const Element& core, Draft& draft);
void import_ha_policy(const Element& core, Draft& draft);
void import_addresses(const Element& root, const Element& core, const Wildcards& wildcards, Draft& draft);
void import_diverts(const Element& core, const Wildcards& wildcards, Draft& draft);
void import_address_settings(const Element& core, const Wildcards& wildcards, Draft& draft);
void import_security_settings(const Element& core, const Wildcards& wildcards, Draft& draft);
// `bootstrap` is empty if the instance has no bootstrap.xml.
void import_users(const Element& core, const Element& bootstrap, Draft& draft);
// Gives a verdict on everything below `element` that no part has dealt with.
void report_remaining_elements(const Element& element, Draft& draft);
void report_remaining_files(Draft& draft);

// Copies the filter of a queue or divert into `fields`. If Baton refuses it, this reports `owner` as left
// out.
[[nodiscard]] bool import_filter(const Element& owner, toml::table& fields, Draft& draft);

}  // namespace baton::instance_import
