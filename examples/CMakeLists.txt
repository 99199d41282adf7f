# Each NAME.c is a program that checks its own answer. CTest runs it without arguments on 1 and 3 ranks,
# unless NAME.cmake says how.

find_package(PNG REQUIRED)

msv_glob_sources(sources *.c)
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
