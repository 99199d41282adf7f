# missive-bench. Commands, groups and benchmarks register themselves, so a new file needs no entry here.

# It is looked up at every build, and once now for tools that read the sources without building.
set(commit_folder ${CMAKE_CURRENT_BINARY_DIR}/generated)
set(record_commit ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DHEADER=${commit_folder}/commit.h
                  -P ${CMAKE_CURRENT_SOURCE_DIR}/Commit.cmake)
execute_process(COMMAND ${record_commit})
add_custom_target(bench_commit COMMAND ${record_commit} BYPRODUCTS ${commit_folder}/commit.h VERBATIM)

# The tests link these objects a second time, with faults added.
msv_glob_sources(sources *.c */*.c)
add_library(bench_objects OBJECT ${sources})
add_dependencies(bench_objects bench_commit)
target_include_directories(bench_objects PUBLIC . PRIVATE ${commit_folder})
target_link_libraries(bench_objects PUBLIC missive_static missive_private m ${CMAKE_DL_LIBS})
# Rivals get the library's flags.
target_compile_options(bench_objects PRIVATE $<TARGET_PROPERTY:missive_objects,COMPILE_OPTIONS>)
set(build "$<CONFIG>, ${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}, ${CMAKE_SYSTEM_PROCESSOR}")
if(MISSIVE_SANITIZE)
    string(APPEND build ", with sanitizers")
endif()
set_source_files_properties(info.c PROPERTIES COMPILE_DEFINITIONS "BENCH_BUILD=\"${build}\"")

msv_add_program(missive-bench)
target_link_libraries(missive-bench PRIVATE bench_objects)
# `compare --drop-in` loads it.
if(TARGET missive_mpi)
    add_dependencies(missive-bench missive_mpi)
    set_target_properties(missive-bench PROPERTIES BUILD_RPATH ${PROJECT_BINARY_DIR})
endif()

add_subdirectory(verify)
target_link_libraries(bench_objects PUBLIC missive_model)
