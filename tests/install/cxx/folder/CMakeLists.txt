find_package(missive REQUIRED)
add_library(dependencies INTERFACE)
target_link_libraries(dependencies INTERFACE missive::missive)
