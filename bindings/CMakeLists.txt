function(add_wasm_module name)
  add_executable(${name} ${ARGN})
  target_compile_definitions(${name} PRIVATE EMSCRIPTEN_HAS_UNBOUND_TYPE_NAMES=0)
  target_link_options(${name} PRIVATE
    -flto -msimd128 -fno-exceptions -fno-rtti --no-entry -Wno-version-check -sSUPPORT_LONGJMP=0
    -sALLOW_MEMORY_GROWTH -sINITIAL_HEAP=8MB -sSTACK_SIZE=1MB -sMALLOC=emmalloc -sFILESYSTEM=0
    $<$<BOOL:${PROFILE}>:--profiling-funcs>)
  # Else Binaryen joins all codecs in one function, which is slow until V8 has spent 90 ms on it.
  target_link_options(${name} PRIVATE -sBINARYEN_EXTRA_PASSES=--one-caller-inline-max-function-size=200)
endfunction()

option(PROFILE "Keep function names, for a profiler" OFF)

add_wasm_module(decode decoder.cpp)
target_link_libraries(decode PRIVATE core-small)
# With this suffix, Emscripten makes a module that needs no glue.
set_target_properties(decode PROPERTIES SUFFIX .wasm)

file(GLOB ALL_BINDINGS CONFIGURE_DEPENDS *.cpp)
foreach(variant "" "-relaxed")
  add_wasm_module(tensorpress${variant} ${ALL_BINDINGS})
  target_link_libraries(tensorpress${variant} PRIVATE layers${variant} embind)
  # js/engine/init.ts compiles the module, so the glue needs no loader and knows no platform.
  target_link_options(tensorpress${variant} PRIVATE
    -sEMBIND_AOT -sMODULARIZE -sINCOMING_MODULE_JS_API=instantiateWasm -sENVIRONMENT=web
    -sDYNAMIC_EXECUTION=0 -sEXPORTED_RUNTIME_METHODS=wasmMemory)
endforeach()
# js/engine takes its types from this file.
target_link_options(tensorpress PRIVATE --emit-tsd=tensorpress.d.ts)
