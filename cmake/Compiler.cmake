set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_FLAGS_DEBUG "-O0 -g1")

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wnon-virtual-dtor $<$<BOOL:${BATON_WARNINGS_AS_ERRORS}>:-Werror>
                    -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # g++ 12 reports these inside std::string and std::optional where nothing is wrong.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized -Wno-subobject-linkage)
  # TSan cannot follow Asio's fences. Its locks, which TSan does follow, give the same order.
  add_compile_options(-Wno-tsan)
  # Collecting its own garbage takes g++ a tenth of the time, and frees little. It starts at 1 GiB with this.
  add_compile_options(--param=ggc-min-heapsize=1048576)
else()
  # clang 19 reports this inside libstdc++ 12's std::stable_sort.
  add_compile_options(-Wno-deprecated-declarations)
endif()
add_compile_definitions(_GLIBCXX_ASSERTIONS)
# Assertions name files from the project's root, wherever it was built.
add_compile_options(-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)

if(BATON_SANITIZERS)
  add_compile_options(-O1 -fsanitize=${BATON_SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # This check opens a pipe, so it reports a fault wherever a test has used up the file descriptors.
  add_compile_options(-fno-sanitize=vptr)
  add_link_options(-fsanitize=${BATON_SANITIZERS})
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # Relative paths let two checkouts share their objects. The depend mode saves a run of the preprocessor.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 CCACHE_DEPEND=1 ${CCACHE})
endif()

find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()
