find_package(Boost 1.81 REQUIRED COMPONENTS url)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Protobuf MODULE REQUIRED)
find_package(RocksDB REQUIRED)
find_package(spdlog REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(Argon2 REQUIRED IMPORTED_TARGET libargon2)
pkg_check_modules(IsaL REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(Jemalloc REQUIRED IMPORTED_TARGET jemalloc)
pkg_check_modules(Sodium REQUIRED IMPORTED_TARGET libsodium)
pkg_check_modules(Zstd REQUIRED IMPORTED_TARGET libzstd)

find_library(ZOOKEEPER_LIBRARY zookeeper_mt REQUIRED)
add_library(ZooKeeper::client UNKNOWN IMPORTED)
# The header declares the synchronous calls only with THREADED.
set_target_properties(ZooKeeper::client PROPERTIES
  IMPORTED_LOCATION ${ZOOKEEPER_LIBRARY} INTERFACE_COMPILE_DEFINITIONS THREADED)

# Debian's pkg-config file for Proton names an include folder that does not exist.
find_library(PROTON_LIBRARY qpid-proton REQUIRED)
add_library(Proton::proton UNKNOWN IMPORTED)
set_target_properties(Proton::proton PROPERTIES IMPORTED_LOCATION ${PROTON_LIBRARY})
