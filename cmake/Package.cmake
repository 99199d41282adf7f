# The source archive and the Debian package.

set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_CONTACT "The Missive developers")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)

set(CPACK_GENERATOR DEB)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The C library, its headers, missive-run for plain MPI programs, and missive-bench.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS zlib1g-dev)
if(MPI_EXECUTABLE_SUFFIX STREQUAL ".openmpi")
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libopenmpi-dev, openmpi-bin")
elseif(MPI_EXECUTABLE_SUFFIX STREQUAL ".mpich")
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libmpich-dev, mpich")
endif()

set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME ${PROJECT_NAME}-${PROJECT_VERSION})
string(REGEX REPLACE "[][.*+?^$()|]" "\\\\\\0" root "${PROJECT_SOURCE_DIR}")
set(CPACK_SOURCE_IGNORE_FILES "^${root}/(build[^/]*|\\.git|\\.cache)(/|$)" "/__pycache__(/|$)")

include(CPack)
