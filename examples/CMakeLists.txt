# Each NAME.c is a program that checks its own answer. CTest runs it without arguments on 1 and 3 ranks,
# unless NAME.cmake says how.

find_package(PNG REQUIRED)

msv_glob_sources(sources *.c)
if(CMAKE_CXX_COMPILER_LOADED)
    msv_glob_sources(sources *.c *.cpp)
endif()
foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    msv_add_program(example_${name} ${source})
    set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
    target_link_libraries(example_${name} PRIVATE PNG::PNG)
    if(NOT EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cmake)
        msv_add_job(NAME example.${name} PROGRAM example_${name} RANKS 1 3)
    endif()
endforeach()

msv_glob_sources(scripts *.cmake)
foreach(script IN LISTS scripts)
    include(${script})
endforeach()

if(MISSIVE_PETSC AND MISSIVE_MPI)
    find_package(PkgConfig REQUIRED)
    pkg_check_modules(PETSC REQUIRED IMPORTED_TARGET PETSc)
    msv_add_program(example_poisson petsc/poisson.c)
    set_target_properties(example_poisson PROPERTIES OUTPUT_NAME poisson)
    target_link_libraries(example_poisson PRIVATE PkgConfig::PETSC)
    msv_add_job(NAME example.poisson PROGRAM example_poisson RANKS 1 3)
endif()
