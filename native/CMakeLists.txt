cmake_minimum_required(VERSION 3.21)
project(deepmimic C)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(deepmimic STATIC ${sources})
target_compile_features(deepmimic PRIVATE c_std_11)
set_target_properties(deepmimic PROPERTIES POSITION_INDEPENDENT_CODE ON)

# Only the public header is offered, as the others have names that a game may use too.
configure_file(deepmimic.h include/deepmimic.h COPYONLY)
target_include_directories(deepmimic INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/include)

if(NOT MSVC)
  target_link_libraries(deepmimic PUBLIC m)
  target_compile_options(deepmimic PRIVATE -fno-fast-math)
endif()

if(PROJECT_IS_TOP_LEVEL)
  add_executable(shove examples/shove.c)
  target_link_libraries(shove PRIVATE deepmimic)
endif()
