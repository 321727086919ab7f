include(GNUInstallDirs)

set(manual ${PROJECT_BINARY_DIR}/manual)
file(MAKE_DIRECTORY ${manual})
add_custom_command(OUTPUT ${manual}/baton.1.gz ${manual}/baton
  COMMAND baton manual man > ${manual}/baton.1
  COMMAND gzip -9nf ${manual}/baton.1
  COMMAND baton completion bash > ${manual}/baton
  DEPENDS baton)
add_custom_target(baton_manual ALL DEPENDS ${manual}/baton.1.gz ${manual}/baton)

install(TARGETS baton)
install(FILES ${manual}/baton.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${manual}/baton DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES packaging/baton.service DESTINATION lib/systemd/system)
install(FILES packaging/baton.toml DESTINATION ${CMAKE_INSTALL_DATADIR}/baton)
install(DIRECTORY config/ packaging/kubernetes packaging/prometheus packaging/grafana
        DESTINATION ${CMAKE_INSTALL_DATADIR}/baton/examples
        USE_SOURCE_PERMISSIONS REGEX "\\.(cpp|h)$" EXCLUDE)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/baton)
install(FILES README.md CONTRIBUTING.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/baton)
# The console's two libraries are compiled into the program, and their licences must go with it.
foreach(package IN ITEMS node-preact libjs-chart.js)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/baton
          RENAME copyright.${package})
endforeach()
# The manual links to the examples as ../config and ../packaging.
foreach(link IN ITEMS config packaging)
  file(CREATE_LINK ../../baton/examples ${manual}/${link} SYMBOLIC)
  install(FILES ${manual}/${link} DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/baton)
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME baton)
set(CPACK_PACKAGE_CONTACT "The Baton project" CACHE STRING "The package's Maintainer field")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "A primary and a backup sync every message to two disks before it is\nacknowledged, and ZooKeeper decides which of them may serve.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS adduser)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS zookeeper)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(script IN ITEMS postinst prerm postrm)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/debian/${script})
endforeach()
include(CPack)
