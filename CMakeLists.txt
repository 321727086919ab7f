cmake_minimum_required(VERSION 3.25)
file(STRINGS base/release.h release REGEX kRelease)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" release "${release}")
project(Baton VERSION ${release} LANGUAGES CXX DESCRIPTION "A highly available message broker for AMQP 1.0 and Artemis Core clients")

option(BATON_TESTS "Build the tests" ON)
option(BATON_WARNINGS_AS_ERRORS "Fail on a compiler's warning, as CI does" OFF)
set(BATON_SANITIZERS "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

# Ninja starts with the targets that are declared first, and this one takes longest to compile.
add_executable(baton)

# One target for each folder, made from the files in it. A folder may include only from the targets on its line and from
# what those list under USES, which scripts/lint checks. PRIVATE targets are not passed on.
baton_library(base USES fmt::fmt Threads::Threads PRIVATE spdlog::spdlog OpenSSL::Crypto)
baton_library(config USES baton_base PRIVATE tomlplusplus::tomlplusplus PkgConfig::Argon2 PkgConfig::Sodium)
baton_library(net USES baton_base PRIVATE Boost::headers Boost::url OpenSSL::SSL)
baton_library(journal USES baton_base PRIVATE RocksDB::rocksdb-shared PkgConfig::IsaL LibArchive::LibArchive OpenSSL::Crypto)
baton_library(quorum USES baton_journal PRIVATE ZooKeeper::client nlohmann_json::nlohmann_json)
baton_library(replication USES baton_journal baton_net PRIVATE PkgConfig::Zstd)
baton_library(member USES baton_config baton_quorum baton_replication)
baton_library(broker/selector USES baton_base)
baton_library(broker/message USES baton_broker_selector)
baton_library(broker/state USES baton_journal)
baton_library(broker/queues USES baton_broker_message baton_broker_state baton_config)
baton_library(broker/access USES baton_config PRIVATE OpenSSL::Crypto)
baton_library(broker/session USES baton_broker_queues baton_broker_access baton_net)
baton_library(broker/amqp USES baton_broker_session)
baton_library(broker/core USES baton_broker_session
                          PRIVATE ICU::uc ZLIB::ZLIB PkgConfig::Sodium nlohmann_json::nlohmann_json)
baton_library(broker/gateway USES baton_broker_queues baton_replication)
baton_library(broker/definitions USES baton_broker_gateway baton_broker_access)
baton_library(broker/admin USES baton_member baton_broker_session baton_broker_definitions nlohmann_json::nlohmann_json)
baton_library(broker/server USES baton_broker_admin PRIVATE baton_broker_amqp baton_broker_core)
baton_library(client USES baton_net PRIVATE Proton::proton)
baton_library(import/instance USES baton_config
                              PRIVATE baton_broker_core LibXml2::LibXml2 ICU::uc tomlplusplus::tomlplusplus)
baton_library(import/messages USES baton_client nlohmann_json::nlohmann_json
                              PRIVATE baton_broker_core LibXml2::LibXml2 PkgConfig::Sodium ZLIB::ZLIB)
baton_program(baton cli USES baton_broker_server baton_client baton_import_instance baton_import_messages CLI11::CLI11)
# Quicker than the C library's allocator when one thread frees what another took. Sanitizers bring their own.
if(NOT BATON_SANITIZERS)
  target_link_libraries(baton PRIVATE PkgConfig::Jemalloc)
endif()

# Little or none of this code runs for each message, and -O1 compiles it in two thirds of the time.
foreach(target IN ITEMS baton baton_broker_server baton_broker_admin baton_broker_access baton_member baton_quorum
                        baton_config baton_broker_definitions baton_import_instance)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()

foreach(folder IN ITEMS broker bench packaging)
  include(${folder}/Build.cmake OPTIONAL)
endforeach()

if(BATON_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
