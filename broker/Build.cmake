# Builds the console's files into the program.
foreach(name IN ITEMS index.html console.css console.js icon.svg)
  set(file ${CMAKE_CURRENT_LIST_DIR}/admin/console/${name})
  file(READ ${file} ${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
endforeach()
configure_file(${CMAKE_CURRENT_LIST_DIR}/admin/console_files.cpp.in ${BATON_GENERATED}/console_files.cc @ONLY)
target_sources(baton_broker_admin PRIVATE ${BATON_GENERATED}/console_files.cc)
