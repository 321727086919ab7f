# The console in Chromium, against real members. `scripts/test --suite console` builds this target.
add_custom_target(console_tests)
add_dependencies(console_tests baton faulty_disk)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_LIST_DIR} ${CMAKE_CURRENT_LIST_DIR}/test_*.py)
foreach(module IN LISTS modules)
  string(REGEX REPLACE "^test_(.*)\\.py$" "\\1" name ${module})
  add_test(NAME console.${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
           COMMAND /usr/bin/python3 -m unittest --verbose tests.console.test_${name})
  set_tests_properties(console.${name} PROPERTIES TIMEOUT 600 LABELS console
                       ENVIRONMENT BATON_BUILD=${PROJECT_BINARY_DIR})
endforeach()
