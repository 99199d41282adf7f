# A user's project. It takes Missive from an installation, or from the git URL in MISSIVE_URL.
cmake_minimum_required(VERSION 3.21)
project(user LANGUAGES CXX)

if(MISSIVE_URL)
    enable_language(C)
    include(FetchContent)
    FetchContent_Declare(missive GIT_REPOSITORY ${MISSIVE_URL} GIT_TAG main)
    FetchContent_MakeAvailable(missive)
else()
    find_package(missive 0.1 REQUIRED)
endif()

add_executable(user_c user.c)
target_link_libraries(user_c PRIVATE missive::missive)
add_executable(user_static user.c)
target_link_libraries(user_static PRIVATE missive::missive_static)
add_executable(user_cxx histogram.cpp)
target_link_libraries(user_cxx PRIVATE missive::missive)
