cmake_minimum_required(VERSION 3.18)
project(tfgrads LANGUAGES CXX)

option(TFGRADS_STRICT "Treat warnings as errors" OFF)
option(TFGRADS_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(Python REQUIRED COMPONENTS Interpreter)
execute_process(
  COMMAND "${Python_EXECUTABLE}" -c "import jaxlib; print(jaxlib.__path__[0], end='')"
  OUTPUT_VARIABLE JAXLIB_DIR)

add_compile_options(-Wall -Wextra -ffp-contract=fast -fno-math-errno)
if(TFGRADS_STRICT)
  add_compile_options(-Werror)
endif()
if(TFGRADS_SANITIZE)
  add_compile_options(-Og -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

set(SOURCE_DIR tfgrads/_native/csrc)
file(GLOB KERNELS CONFIGURE_DEPENDS ${SOURCE_DIR}/kernels/*.cc)

add_library(handler OBJECT ${SOURCE_DIR}/handler.cc)
target_include_directories(handler SYSTEM PRIVATE "${JAXLIB_DIR}/include")

# One library per instruction set. In a shared one, the linker could give the baseline kernels an
# inline function that was compiled for AVX-512.
function(add_kernels instruction_set)
  set(target kernels-${instruction_set})
  add_library(${target} MODULE $<TARGET_OBJECTS:handler> ${KERNELS})
  target_include_directories(${target} PRIVATE ${SOURCE_DIR})
  target_compile_options(${target} PRIVATE ${ARGN})
  set_target_properties(${target} PROPERTIES PREFIX "" SUFFIX ".so")
  install(TARGETS ${target} LIBRARY DESTINATION tfgrads/_native)
endfunction()

add_kernels(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_kernels(avx2 -mavx2 -mfma)
  add_kernels(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma)
endif()
