#pragma once

#include <string>
#include <vector>

// Encoded AMQP values, from which a conversation's input chooses.
namespace baton::fuzz {

using Words = std::vector<std::string>;

// The first two of each are a queue and a topic.
Words amqp_sources(const std::string& temporary_address);
Words amqp_targets(const std::string& temporary_address);
Words amqp_states(const std::string& transaction_id);
// The first three are a declare, a commit and a rollback.
Words amqp_payloads(const std::string& transaction_id);
// For any field, whatever type it should have.
const Words& amqp_oddities();

std::string amqp_list(const Words& items);

}  // namespace baton::fuzz
