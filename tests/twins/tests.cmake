add_test(NAME twins.lines COMMAND ${CMAKE_CURRENT_LIST_DIR}/lines ${PROJECT_SOURCE_DIR}/examples/twins)
