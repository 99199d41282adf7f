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

# A fused multiply-add would give different bits on different processors.
add_compile_options(-ffp-contract=off)

if(MISSIVE_SANITIZE)
    set(MSV_SANITIZERS -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_compile_options(${MSV_SANITIZERS})
    add_link_options(${MSV_SANITIZERS})
endif()
