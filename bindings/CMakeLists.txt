option(PROFILE "Keep function names, for a profiler" OFF)

function(add_wasm_module name)
  add_executable(${name} ${ARGN})
  target_compile_definitions(${name} PRIVATE EMSCRIPTEN_HAS_UNBOUND_TYPE_NAMES=0)
  target_link_options(${name} PRIVATE
    -msimd128 -fno-rtti --no-entry -Wno-version-check -sSUPPORT_LONGJMP=0
    -sALLOW_MEMORY_GROWTH -sSTACK_SIZE=1MB -sFILESYSTEM=0 $<$<BOOL:${PROFILE}>:--profiling-funcs>)
  # Else Binaryen joins all codecs in one function, which is slow until V8 has spent 90 ms on it.
  target_link_options(${name} PRIVATE -sBINARYEN_EXTRA_PASSES=--one-caller-inline-max-function-size=200)
endfunction()

# The codecs. The decoder's hot loops are unrolled by hand, so the rest can be compiled for size.
set(CODEC_OPTIONS -fno-exceptions -flto)
set(CODEC_LINK_OPTIONS -flto -sINITIAL_HEAP=8MB -sMALLOC=emmalloc)
add_core(core-small)
foreach(library core core-small zstd)
  target_compile_options(${library} PRIVATE ${CODEC_OPTIONS})
endforeach()
target_compile_options(core-small PUBLIC -Os)

# The runtime. Only the kernels are compiled twice, and only their loops for speed.
add_part(kernels-relaxed ${KERNEL_SOURCES})
add_part(casts ../src/tensor/cast.cpp ../src/tensor/half.cpp)
add_part(one-thread ${PARALLEL})
add_part(threads ${PARALLEL})
foreach(library tensor kernels kernels-relaxed runtime casts one-thread threads)
  target_compile_options(${library} PRIVATE -fwasm-exceptions -fno-threadsafe-statics -Os)
endforeach()
target_compile_options(runtime PRIVATE -Oz)
target_compile_options(kernels-relaxed PRIVATE -mrelaxed-simd)
target_compile_options(threads PRIVATE -matomics)

function(add_exports name)
  list(TRANSFORM ARGN REPLACE ".+" "plain/\\0.cpp")
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PRIVATE ../src)
  target_compile_options(${name} PRIVATE -fwasm-exceptions -fno-threadsafe-statics -Oz)
endfunction()
add_exports(tensor-exports tensors)
add_exports(layer-exports layers)
add_exports(session-exports memory session)
add_exports(thread-exports threads)

# With the suffix .wasm, Emscripten makes a module that needs no glue.
add_wasm_module(decode plain/memory.cpp plain/decoder.cpp)
target_link_libraries(decode PRIVATE core-small)
target_compile_options(decode PRIVATE ${CODEC_OPTIONS})
target_link_options(decode PRIVATE ${CODEC_LINK_OPTIONS} -fno-exceptions -Oz)
set_target_properties(decode PROPERTIES SUFFIX .wasm)

file(GLOB EMBIND_SOURCES CONFIGURE_DEPENDS *.cpp)
add_library(codec-exports OBJECT ${EMBIND_SOURCES} plain/memory.cpp plain/decoder.cpp)
target_link_libraries(codec-exports PRIVATE core)
target_compile_definitions(codec-exports PRIVATE EMSCRIPTEN_HAS_UNBOUND_TYPE_NAMES=0)
target_compile_options(codec-exports PRIVATE ${CODEC_OPTIONS})

foreach(simd "" "-relaxed")
  add_wasm_module(tensorpress${simd})
  target_link_libraries(tensorpress${simd} PRIVATE
    codec-exports tensor-exports layer-exports kernels${simd} tensor one-thread core embind)
  # js/engine/init.ts compiles the module, so the glue needs no loader and knows no platform.
  target_link_options(tensorpress${simd} PRIVATE ${CODEC_LINK_OPTIONS} -fwasm-exceptions
    -sEMBIND_AOT -sMODULARIZE -sINCOMING_MODULE_JS_API=instantiateWasm -sENVIRONMENT=web
    -sDYNAMIC_EXECUTION=0 -sEXPORTED_RUNTIME_METHODS=wasmMemory)

  foreach(module run${simd} run-threads${simd})
    add_wasm_module(${module})
    target_link_libraries(${module} PRIVATE session-exports tensor-exports runtime kernels${simd} tensor casts)
    target_link_options(${module} PRIVATE -Os -fwasm-exceptions -sINITIAL_MEMORY=2MB -sMAXIMUM_MEMORY=4GB -sMALLOC=dlmalloc)
    set_target_properties(${module} PROPERTIES SUFFIX .wasm)
  endforeach()
  target_link_libraries(run${simd} PRIVATE one-thread)
  # Workers only run kernels, which never call the C library. So its single-threaded build serves.
  target_link_libraries(run-threads${simd} PRIVATE thread-exports layer-exports threads)
  target_link_options(run-threads${simd} PRIVATE
    -sIMPORTED_MEMORY LINKER:--shared-memory,--no-check-features)
endforeach()
# js/engine takes its types from this file.
target_link_options(tensorpress PRIVATE --emit-tsd=tensorpress.d.ts)
