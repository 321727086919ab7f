# The same targets run on fixed inputs in every build, and under libFuzzer in the fuzz preset.
if(BATON_SANITIZERS MATCHES fuzzer)
  baton_program(baton-fuzz tests/fuzz USES baton_broker_server baton_client GTest::gtest)
  target_sources(baton-fuzz PRIVATE sim/world.cpp)
  target_link_options(baton-fuzz PRIVATE -fsanitize=fuzzer)
else()
  baton_tests(fuzz USES baton_broker_server)
  target_sources(fuzz_tests PRIVATE sim/world.cpp)
endif()
