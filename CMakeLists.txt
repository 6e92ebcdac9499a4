cmake_minimum_required(VERSION 3.24)
project(tensorpress LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

option(SANITIZE "Build natively under ASan and UBSan" ON)
option(FUZZ "Build the libFuzzer targets, with Clang" OFF)

# A fused multiply-add rounds differently, and a .tpz must be the same bytes everywhere.
add_compile_options(-ffp-contract=off)
if(EMSCRIPTEN)
  add_compile_options(-msimd128 -fno-exceptions -fno-rtti -flto)
elseif(NOT SANITIZE)
  add_compile_options(-O2 -g -fno-omit-frame-pointer)
else()
  set(SANITIZERS -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_options(-O1 -g1 ${SANITIZERS})
  add_link_options(${SANITIZERS})
  if(FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
  endif()
endif()

include(cmake/libraries.cmake)

file(GLOB CORE_SOURCES CONFIGURE_DEPENDS src/base/*.cpp src/tensor/*.cpp src/entropy/*.cpp src/code/*.cpp
  src/frame/*.cpp src/quantize/*.cpp src/analyse/*.cpp)
function(add_core name)
  add_library(${name} STATIC ${CORE_SOURCES})
  target_include_directories(${name} PUBLIC src)
  target_compile_options(${name} PUBLIC -Wall -Wextra -Wno-missing-field-initializers -Wno-unknown-pragmas)
  target_link_libraries(${name} PUBLIC simd PRIVATE zstd xxhash)
endfunction()
add_core(core)

file(GLOB LAYER_SOURCES CONFIGURE_DEPENDS src/winograd/*.cpp src/nn/*.cpp)
function(add_layers name)
  add_library(${name} STATIC ${LAYER_SOURCES})
  target_link_libraries(${name} PUBLIC core)
endfunction()
add_layers(layers)

if(EMSCRIPTEN)
  # Only the layers are compiled twice, so both modules hold the very same codecs.
  add_layers(layers-relaxed)
  target_compile_options(layers-relaxed PUBLIC -mrelaxed-simd)
  # The decoder's hot loops are unrolled by hand, so the rest can be compiled for size.
  add_core(core-small)
  target_compile_options(core-small PUBLIC -Os)
  target_link_options(core-small PUBLIC -Oz)
  add_subdirectory(bindings)
else()
  if(NOT FUZZ)
    add_subdirectory(tests/cpp)
  endif()
  add_subdirectory(tests/fuzz)
endif()
