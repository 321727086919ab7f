cmake_minimum_required(VERSION 3.25)
file(STRINGS base/release.h release REGEX kRelease)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" release "${release}")
project(Baton VERSION ${release} LANGUAGES CXX DESCRIPTION "A highly available AMQP 1.0 message broker")

option(BATON_TESTS "Build the tests" ON)
set(BATON_SANITIZERS "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

# What each folder may use. Its sources are the files in it.
baton_library(base USES fmt::fmt Threads::Threads PRIVATE spdlog::spdlog OpenSSL::Crypto)
baton_library(config USES baton_base PRIVATE tomlplusplus::tomlplusplus PkgConfig::Argon2 PkgConfig::Sodium)
baton_library(net USES baton_base PRIVATE Boost::headers OpenSSL::SSL)
baton_library(journal USES baton_base PRIVATE RocksDB::rocksdb-shared PkgConfig::IsaL)
baton_library(quorum USES baton_journal PRIVATE ZooKeeper::client nlohmann_json::nlohmann_json)
baton_library(replication USES baton_journal baton_net)
baton_library(broker USES baton_config baton_quorum baton_replication
                          nlohmann_json::nlohmann_json Proton::proton OpenSSL::Crypto)
baton_library(client USES baton_net PRIVATE Proton::proton)
baton_program(baton cli USES baton_broker baton_client CLI11::CLI11)
# Quicker than the C library's allocator when one thread frees what another took. Sanitizers bring their own.
if(NOT BATON_SANITIZERS)
  target_link_libraries(baton PRIVATE PkgConfig::Jemalloc)
endif()

foreach(folder IN ITEMS broker bench packaging)
  include(${folder}/Build.cmake OPTIONAL)
endforeach()

if(BATON_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
