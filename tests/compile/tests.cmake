# What the compilers and the linker see: refused mistakes, the documentation's code, symbols and layers.

set(here ${CMAKE_CURRENT_LIST_DIR})
include(${here}/mistakes.cmake)

set(user_flags -I${PROJECT_SOURCE_DIR}/include ${MSV_WARNINGS} -Werror)
foreach(folder IN LISTS MPI_C_INCLUDE_DIRS)
    list(APPEND user_flags -isystem ${folder})
endforeach()
add_test(NAME compile.documentation
         COMMAND ${here}/documentation ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR}/documentation
                 $<BOOL:${MISSIVE_MPI}> ${MSV_LAUNCH} ${CMAKE_C_COMPILER} ${CMAKE_CXX_COMPILER} ${user_flags}
                 ${MSV_SANITIZERS} -- ${MSV_SANITIZERS} $<TARGET_FILE:missive>
                 -Wl,-rpath,$<TARGET_FILE_DIR:missive> ${MPI_C_LIBRARIES})

add_test(NAME compile.old_standard
         COMMAND ${here}/old_standard ${PROJECT_SOURCE_DIR} $<BOOL:${MISSIVE_MPI}> ${CMAKE_C_COMPILER} ${user_flags})

# In GNU's dialects, __int128 and __float128 pass for an integer and a real.
foreach(standard c++17 gnu++20)
    add_test(NAME compile.elements.${standard}
             COMMAND ${CMAKE_CXX_COMPILER} -std=${standard} ${user_flags} -fsyntax-only ${here}/cxx_elements.cpp)
endforeach()

add_test(NAME compile.layers COMMAND ${here}/layers ${PROJECT_SOURCE_DIR})
add_test(NAME compile.copies COMMAND ${here}/copies ${PROJECT_SOURCE_DIR} ${CMAKE_C_COMPILER})
add_test(NAME compile.settings COMMAND ${here}/settings ${PROJECT_SOURCE_DIR})

# The sanitizers add symbols of their own.
if(NOT MISSIVE_SANITIZE)
    add_test(NAME compile.symbols
             COMMAND ${here}/symbols ${CMAKE_NM} $<TARGET_FILE:missive> $<TARGET_FILE:missive_static>
                     ${PROJECT_SOURCE_DIR}/include $<BOOL:${MISSIVE_MPI}>)
endif()

msv_add_test_program(cxx_caller ${here}/cxx_caller.cpp)
msv_add_job(NAME cxx_caller PROGRAM cxx_caller RANKS 1 3)
