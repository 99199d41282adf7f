# A project that passes floating-point flags on to Missive in every way: CMAKE_C_FLAGS, the folder's options and
# a library that all targets link.
cmake_minimum_required(VERSION 3.21)
project(fast LANGUAGES C)

separate_arguments(flags UNIX_COMMAND "${CMAKE_C_FLAGS}")
add_compile_options(${flags})
add_link_options(${flags})
add_library(fast INTERFACE IMPORTED)
target_compile_options(fast INTERFACE ${flags})
target_link_libraries(fast INTERFACE ${flags})
link_libraries(fast)

add_subdirectory(${MISSIVE_SOURCE} missive)
foreach(library missive missive_static)
    add_executable(with_${library} results.c)
    target_link_libraries(with_${library} PRIVATE missive::${library})
endforeach()
