# SPDX-License-Identifier: MIT
#
# verbsim_add_test(NAME <name> COMMAND <command> [<argument>...] [SCENARIO <file>] [CONFIG <file>]
#                  [OPTIONS <option of verbsim run>...] [WORKING_DIRECTORY <folder>])
#
# add_test(), on a fabric of the test's own. See verbsim-install(7).

cmake_policy(PUSH)
cmake_policy(VERSION 3.18...3.25)

function(verbsim_add_test)
  set(single NAME SCENARIO CONFIG WORKING_DIRECTORY)
  set(keywords COMMAND OPTIONS ${single})

  # Each word stays in its ARGV<n>, and only references to them are collected: a CMake list would
  # lose the empty words, and split others at semicolons.
  foreach(keyword IN LISTS keywords)
    set(${keyword}_words "")
  endforeach()
  set(keyword "")
  set(given "")
  set(index 0)
  while(index LESS ARGC)
    set(word "${ARGV${index}}")
    if(word IN_LIST keywords)
      if(word IN_LIST given)
        message(FATAL_ERROR "verbsim_add_test: ${word} is given twice")
      endif()
      set(keyword ${word})
      list(APPEND given ${keyword})
    elseif(keyword STREQUAL "" OR (keyword IN_LIST single AND ${keyword}_words))
      list(JOIN keywords ", " choices)
      message(FATAL_ERROR "verbsim_add_test: unexpected \"${word}\" (the keywords are ${choices})")
    else()
      list(APPEND ${keyword}_words ARGV${index})
    endif()
    math(EXPR index "${index} + 1")
  endwhile()

  foreach(keyword NAME COMMAND ${given})
    set(${keyword}_first "")
    if(${keyword}_words)
      list(GET ${keyword}_words 0 first)
      set(${keyword}_first "${${first}}")
    endif()
    if(NOT keyword IN_LIST given)
      message(FATAL_ERROR "verbsim_add_test: ${keyword} is required")
    elseif(${keyword}_first STREQUAL "")
      message(FATAL_ERROR "verbsim_add_test: ${keyword} needs a value")
    endif()
  endforeach()

  # A missing file is left for the test to report, since the build may make it.
  foreach(keyword SCENARIO CONFIG)
    if(keyword IN_LIST given)
      set(file "${${keyword}_first}")
      if(NOT file MATCHES "^(/|\\$<)")
        set(file "${CMAKE_CURRENT_SOURCE_DIR}/${file}")
      endif()
      string(TOLOWER --${keyword} option)
      set(${keyword}_option "${option}=${file}")
      list(APPEND OPTIONS_words ${keyword}_option)
    endif()
  endforeach()

  # As in add_test(), a target may be defined later.
  if(NOT COMMAND_first MATCHES "^[A-Za-z0-9_.:+-]+$")
    set(program "${COMMAND_first}")
  else()
    set(target "$<IF:$<TARGET_EXISTS:${COMMAND_first}>,${COMMAND_first},verbsim::program>")
    set(program "$<IF:$<TARGET_EXISTS:${COMMAND_first}>,$<TARGET_FILE:${target}>,${COMMAND_first}>")
  endif()
  list(REMOVE_AT COMMAND_words 0)

  set(separator --)
  set(words ${OPTIONS_words} separator program ${COMMAND_words})
  list(TRANSFORM words REPLACE ".+" "\"\${\\0}\"")
  list(JOIN words " " words)
  if(NOT WORKING_DIRECTORY IN_LIST given)
    set(WORKING_DIRECTORY_first "${CMAKE_CURRENT_BINARY_DIR}")
  endif()
  cmake_language(EVAL CODE "
    add_test(NAME \"\${NAME_first}\" WORKING_DIRECTORY \"\${WORKING_DIRECTORY_first}\"
             COMMAND $<TARGET_FILE:verbsim::program> run --fabric new ${words})")

  # So that building one test's program is enough to run it, where verbsim is a subproject.
  if(TARGET verbsim_lib AND TARGET "${COMMAND_first}")
    get_target_property(aliased ${COMMAND_first} ALIASED_TARGET)
    if(NOT aliased AND NOT COMMAND_first STREQUAL "verbsim")
      add_dependencies(${COMMAND_first} verbsim)
    endif()
  endif()
endfunction()

cmake_policy(POP)
