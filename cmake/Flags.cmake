# The language level, warnings and sanitizers of everything in this project.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)

set(MSV_WARNINGS -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wcast-qual -Wundef
                 -Wformat=2 -Wimplicit-fallthrough)
set(MSV_C_WARNINGS -Wstrict-prototypes -Wmissing-prototypes -Wold-style-definition)
add_compile_options(${MSV_WARNINGS} "$<$<COMPILE_LANGUAGE:C>:${MSV_C_WARNINGS}>")
if(MISSIVE_WERROR)
    add_compile_options(-Werror)
endif()

include(CheckCCompilerFlag)

# msv_append_if_known(LIST FLAG...): appends those of the flags that the C compiler knows.
function(msv_append_if_known list)
    foreach(flag IN LISTS ARGN)
        string(MAKE_C_IDENTIFIER MSV_KNOWS${flag} known)
        check_c_compiler_flag(${flag} ${known})
        if(${known})
            list(APPEND ${list} ${flag})
        endif()
    endforeach()
    set(${list} ${${list}} PARENT_SCOPE)
endfunction()

# IEEE arithmetic as written, whatever flags come before these. -fno-fast-math does not undo all of them.
set(MSV_IEEE_FLAGS -fno-fast-math)
msv_append_if_known(MSV_IEEE_FLAGS -fno-cx-limited-range -fno-cx-fortran-rules -mfpmath=sse)
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    # -Ofast also allows stores that the source does not make.
    msv_append_if_known(MSV_IEEE_FLAGS -fno-single-precision-constant -mieee-fp -fno-allow-store-data-races)
else()
    msv_append_if_known(MSV_IEEE_FLAGS -fdenormal-fp-math=ieee -ffp-eval-method=source -Wno-overriding-option
                        -Wno-overriding-t-option)
endif()
# A fused multiply-add would give different bits on different processors.
list(APPEND MSV_IEEE_FLAGS -ffp-contract=off)

if(MISSIVE_SANITIZE)
    set(MSV_SANITIZERS -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_compile_options(${MSV_SANITIZERS})
    add_link_options(${MSV_SANITIZERS})
endif()
