file(GLOB TEST_SOURCES CONFIGURE_DEPENDS *.cpp)
add_executable(tests ${TEST_SOURCES})
target_link_libraries(tests PRIVATE runtime Catch2::Catch2WithMain)
set_source_files_properties(session_test.cpp PROPERTIES COMPILE_DEFINITIONS SAMPLE_FOLDER="${CMAKE_SOURCE_DIR}/sample")
