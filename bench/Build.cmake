baton_program(baton-load bench/load USES baton_client CLI11::CLI11)
baton_program(baton-disk-limit bench/disk_limit USES baton_base RocksDB::rocksdb-shared CLI11::CLI11)
baton_program(baton-slow-link bench/slow_link)

add_library(baton-slow-disk MODULE)
baton_sources(baton-slow-disk bench/slow_disk)
set_target_properties(baton-slow-disk PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# So that it needs no libstdc++, which would take the place of the one that RabbitMQ's Erlang brings.
target_compile_options(baton-slow-disk PRIVATE -fno-exceptions)
target_link_options(baton-slow-disk PRIVATE -Wl,--as-needed)

add_test(NAME bench.report WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
         COMMAND /usr/bin/python3 -m unittest tests.bench.test_report)
