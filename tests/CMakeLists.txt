find_package(GTest REQUIRED)
include(GoogleTest)

baton_library(tests/support USES baton_net baton_client GTest::gmock nlohmann_json::nlohmann_json
                            PRIVATE ZooKeeper::client)
# Test code compiles twice as fast unoptimised, and the product does the heavy work. A program for which that is
# not so sets the property OPTIMISED.
target_compile_options(baton_tests_support PUBLIC $<$<NOT:$<BOOL:$<TARGET_PROPERTY:OPTIMISED>>>:-O0>)
# Preloaded into members, where it runs before any sanitizer is ready.
add_library(faulty_disk MODULE faulty_disk/preload.cpp)
target_include_directories(faulty_disk PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(faulty_disk PRIVATE -fno-sanitize=all)
target_link_options(faulty_disk PRIVATE -fno-sanitize=all)
set_target_properties(faulty_disk PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(baton_tests_support faulty_disk)
# Tests find the program beside their own, and the sources through this link.
file(CREATE_LINK ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/source SYMBOLIC)

# One program for each folder. The program of broker/queues is broker_queues_tests, and its tests carry the label
# broker_queues.
function(baton_tests folder)
  cmake_parse_arguments(ARG "" "" "USES" ${ARGN})
  string(MAKE_C_IDENTIFIER ${folder} suite)
  baton_program(${suite}_tests tests/${folder} USES baton_tests_support GTest::gmock_main ${ARG_USES})
  gtest_discover_tests(${suite}_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES TIMEOUT 240 LABELS ${suite})
endfunction()

baton_tests(base USES baton_base)
baton_tests(config USES baton_config)
baton_tests(net USES baton_net Boost::headers OpenSSL::SSL)
baton_tests(journal USES baton_journal RocksDB::rocksdb-shared LibArchive::LibArchive rapidcheck)
baton_tests(quorum USES baton_quorum ZooKeeper::client)
baton_tests(replication USES baton_replication)
baton_tests(member USES baton_member)
baton_library(tests/broker/rig USES baton_tests_support baton_broker_queues baton_replication)
baton_tests(broker/selector USES baton_broker_selector)
baton_tests(broker/queues USES baton_tests_broker_rig rapidcheck)
baton_tests(broker/access USES baton_broker_access)
baton_tests(broker/session USES baton_tests_broker_rig baton_broker_session)
baton_tests(broker/amqp USES baton_tests_broker_rig baton_broker_amqp)
baton_tests(broker/core USES baton_tests_broker_rig baton_broker_core ZLIB::ZLIB)
baton_tests(broker/gateway USES baton_tests_broker_rig baton_broker_gateway)
baton_tests(broker/definitions USES baton_broker_definitions)
baton_tests(broker/admin USES baton_tests_broker_rig baton_broker_admin)
baton_tests(import/instance USES baton_import_instance tomlplusplus::tomlplusplus)
baton_tests(client USES baton_client)
add_dependencies(client_tests baton baton-load)
baton_tests(import/messages USES baton_client)
add_dependencies(import_messages_tests baton)
baton_tests(sim USES baton_broker_admin)
# The product's random numbers then come from the seed: see sim/world.cpp.
target_link_options(sim_tests PRIVATE -Wl,--wrap=RAND_bytes)
set_target_properties(sim_tests PROPERTIES OPTIMISED ON)
baton_tests(system USES baton_broker_server ZooKeeper::client)
baton_program(fault_runner tests/faults USES baton_tests_support)
set_target_properties(fault_runner PROPERTIES OPTIMISED ON)
add_dependencies(fault_runner baton)
target_sources(system_tests PRIVATE faults/checker.cpp)
add_library(test_names MODULE names/names.cpp)
set_target_properties(test_names PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(system_tests test_names baton fault_runner)

include(fuzz/Build.cmake)
include(clients/Build.cmake OPTIONAL)
include(console/Build.cmake)
