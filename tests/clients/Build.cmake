# Clients that others wrote, against a real pair. Those that need a further toolchain run only with
# `ctest -C all-clients`, which `scripts/test --all-clients` passes.
function(baton_client_test name)
  add_test(NAME clients.${name} ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
           COMMAND /usr/bin/python3 -m unittest --verbose tests.clients.test_${name})
  set_tests_properties(clients.${name} PROPERTIES TIMEOUT 600 LABELS clients
                       ENVIRONMENT BATON_BUILD=${PROJECT_BINARY_DIR})
endfunction()

baton_client_test(python)
foreach(name IN ITEMS jms spring rhea go core xa spring_artemis artemis_tools import_messages
                      moving certificates streams)
  baton_client_test(${name} CONFIGURATIONS all-clients)
endforeach()

# Baton's side of scripts/compare.
function(baton_compare_test name)
  add_test(NAME compare.${name} ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(compare.${name} PROPERTIES TIMEOUT 600 LABELS compare
                       ENVIRONMENT BATON_BUILD=${PROJECT_BINARY_DIR})
endfunction()

baton_compare_test(checks COMMAND /usr/bin/python3 -m unittest tests.compare.test_results)
baton_compare_test(amqp COMMAND /usr/bin/python3 -m tests.compare --client amqp)
foreach(name IN ITEMS jms core core-old cross)
  baton_compare_test(${name} CONFIGURATIONS all-clients
                     COMMAND /usr/bin/python3 -m tests.compare --client ${name})
endforeach()
