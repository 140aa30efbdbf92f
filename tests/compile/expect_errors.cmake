# Checks that each line of SOURCE marked "// error: words" is refused in those words.
#
# Each is compiled with the other marked lines blanked, so its words cannot come from a neighbour.
# With all of them blanked the file must compile. COMPILE is a host compiler's command, which must
# not echo the source, since that has the words too. WORK is a folder for this test alone. The
# #include lines are precompiled, so nothing above them may matter to them.
cmake_minimum_required(VERSION 3.20)
file(READ "${SOURCE}" text)
cmake_path(GET SOURCE FILENAME name)
cmake_path(GET SOURCE PARENT_PATH folder)
list(APPEND COMPILE "-I${folder}")

string(REGEX MATCHALL "#include [<\"][^\n]*" includes "${text}")
list(JOIN includes "\n" includes)
file(WRITE "${WORK}/prelude.hpp" "${includes}\n")
execute_process(COMMAND ${COMPILE} -x c++-header "${WORK}/prelude.hpp" -o "${WORK}/prelude.hpp.gch"
                COMMAND_ERROR_IS_FATAL ANY)

set(marked_line "[^\n]*// error: ([^\n]*)")
function(blank result code)
  string(REGEX REPLACE "${marked_line}" "" code "${code}")
  string(REGEX REPLACE "#include [<\"][^\n]*" "" code "${code}")
  set(${result} "${code}" PARENT_SCOPE)
endfunction()

# Sets `status` and `output`.
function(compile code)
  file(WRITE "${WORK}/${name}" "${code}")
  execute_process(COMMAND ${COMPILE} -fsyntax-only -include "${WORK}/prelude.hpp" "${WORK}/${name}"
                  RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
  set(status "${status}" PARENT_SCOPE)
  set(output "${output}" PARENT_SCOPE)
endfunction()

blank(control "${text}")
compile("${control}")
if(NOT status EQUAL 0)
  message(FATAL_ERROR "${name} does not compile without its marked lines:\n${output}")
endif()
if(NOT text MATCHES "${marked_line}")
  message(FATAL_ERROR "no line of ${name} is marked")
endif()

set(before "")
set(after "${text}")
while(after MATCHES "${marked_line}")
  set(line "${CMAKE_MATCH_0}")
  set(words "${CMAKE_MATCH_1}")
  string(FIND "${after}" "${line}" start)
  string(LENGTH "${line}" length)
  string(SUBSTRING "${after}" 0 ${start} skipped)
  math(EXPR end "${start} + ${length}")
  string(SUBSTRING "${after}" ${end} -1 after)

  blank(before "${before}${skipped}")
  blank(rest "${after}")
  compile("${before}${line}${rest}")
  if(status EQUAL 0 OR NOT output MATCHES "error: [^\n]*${words}")
    message(SEND_ERROR "not refused with \"${words}\":\n${line}\n${output}")
  endif()
endwhile()
file(REMOVE "${WORK}/prelude.hpp.gch")
