# Zstandard and xxHash are compiled from source, for wasm too. scripts/toolchain.js fetches them.
set(ZSTD_DIR "" CACHE PATH "Zstandard's lib folder")
set(XXHASH_DIR "" CACHE PATH "The folder of xxhash.h")
if(NOT EXISTS "${ZSTD_DIR}/zstd.h" OR NOT EXISTS "${XXHASH_DIR}/xxhash.h")
  message(FATAL_ERROR "Set ZSTD_DIR and XXHASH_DIR, or let `npm run build` do it")
endif()

add_library(xxhash INTERFACE)
target_include_directories(xxhash SYSTEM INTERFACE ${XXHASH_DIR})

# Built for size: it only sees headers and graphs, and its decoder is in every page's download.
file(GLOB ZSTD_SOURCES ${ZSTD_DIR}/common/*.c ${ZSTD_DIR}/compress/*.c ${ZSTD_DIR}/decompress/*.c)
add_library(zstd STATIC ${ZSTD_SOURCES})
target_include_directories(zstd SYSTEM PUBLIC ${ZSTD_DIR})
target_compile_options(zstd PRIVATE -Os)
target_compile_definitions(zstd PRIVATE
  DYNAMIC_BMI2=0 ZSTD_DISABLE_ASM ZSTD_NO_TRACE ZSTD_STRIP_ERROR_STRINGS
  HUF_FORCE_DECOMPRESS_X1 HUF_DISABLE_FAST_DECODE ZSTD_FORCE_DECOMPRESS_SEQUENCES_SHORT
  ZSTD_EXCLUDE_DFAST_BLOCK_COMPRESSOR ZSTD_EXCLUDE_GREEDY_BLOCK_COMPRESSOR
  ZSTD_EXCLUDE_LAZY_BLOCK_COMPRESSOR ZSTD_EXCLUDE_BTLAZY2_BLOCK_COMPRESSOR
  ZSTD_EXCLUDE_BTOPT_BLOCK_COMPRESSOR ZSTD_EXCLUDE_BTULTRA_BLOCK_COMPRESSOR)
file(GLOB ZSTD_DECODER_SOURCES ${ZSTD_DIR}/common/*.c ${ZSTD_DIR}/decompress/*.c)
set_source_files_properties(${ZSTD_DECODER_SOURCES} PROPERTIES
  COMPILE_DEFINITIONS "ZSTD_NO_INLINE;XXH_SIZE_OPT=2" COMPILE_OPTIONS -Oz)

add_library(simd INTERFACE)
if(EMSCRIPTEN)
  return()
endif()

include(FetchContent)

find_path(SIMDE_DIR simde/wasm/simd128.h)
if(NOT SIMDE_DIR)
  FetchContent_Declare(simde URL https://github.com/simd-everywhere/simde/archive/refs/tags/v0.8.2.tar.gz)
  FetchContent_MakeAvailable(simde)
  set(SIMDE_DIR ${simde_SOURCE_DIR})
endif()
target_include_directories(simd SYSTEM INTERFACE ${SIMDE_DIR})
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_options(simd INTERFACE -msse4.2)
endif()

FetchContent_Declare(Catch2
  URL https://github.com/catchorg/Catch2/archive/refs/tags/v3.8.1.tar.gz
  FIND_PACKAGE_ARGS 3)
FetchContent_MakeAvailable(Catch2)
