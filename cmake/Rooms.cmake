# nodrop_room(NAME [HOT] [LIBRARIES ...]) makes the library nodrop_NAME from every source in the calling folder.
# Its include path holds a link to its own folder and to the earlier rooms', so a wrong-way include fails to compile.
function(nodrop_room name)
  cmake_parse_arguments(ROOM "HOT" "" "LIBRARIES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(nodrop_${name} STATIC ${sources})

  get_property(rooms GLOBAL PROPERTY NODROP_ROOMS)
  set(view ${PROJECT_BINARY_DIR}/view/${name}/src)
  file(MAKE_DIRECTORY ${view})
  foreach(room ${rooms} ${name})
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${room} ${view}/${room} SYMBOLIC)
  endforeach()
  target_include_directories(nodrop_${name} PRIVATE ${view})
  set_property(GLOBAL APPEND PROPERTY NODROP_ROOMS ${name})

  list(REVERSE rooms)
  list(TRANSFORM rooms PREPEND nodrop_)
  target_link_libraries(nodrop_${name} PUBLIC ${rooms} fmt::fmt PRIVATE ${ROOM_LIBRARIES})
  if(ROOM_HOT)
    target_compile_options(nodrop_${name} PRIVATE $<IF:$<CONFIG:Release>,-O3,-O1>)
  endif()
endfunction()

# nodrop_list(ROOM FUNCTION TYPE HEADER PATTERN) defines `std::vector<TYPE> FUNCTION()`. Each file that matches
# PATTERN adds one item, by defining a function that is named like the file.
function(nodrop_list room function type header pattern)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${pattern})
  set(declarations "")
  set(calls "")
  foreach(file ${files})
    get_filename_component(name ${file} NAME_WE)
    string(APPEND declarations "${type} ${name}();\n")
    string(APPEND calls "${name}(), ")
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  file(CONFIGURE OUTPUT ${source} CONTENT
    "#include \"${header}\"\nnamespace nodrop {\n${declarations}std::vector<${type}> ${function}() { return {${calls}}; }\n}\n")
  target_sources(nodrop_${room} PRIVATE ${source})
endfunction()

# nodrop_embed(ROOM FUNCTION FILE...) defines `std::vector<EmbeddedFile> FUNCTION()` (core/embedded.hpp).
function(nodrop_embed room function)
  set(items "")
  foreach(file ${ARGN})
    get_filename_component(name ${file} NAME)
    file(READ ${file} hex HEX)
    string(LENGTH "${hex}" digits)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
    string(APPEND items "{\"${name}\", {\"${escaped}\", ${digits} / 2}},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  file(WRITE ${source}.new
    "#include \"core/embedded.hpp\"\nnamespace nodrop {\nstd::vector<EmbeddedFile> ${function}() { return {\n${items}}; }\n}\n")
  file(COPY_FILE ${source}.new ${source} ONLY_IF_DIFFERENT)
  target_sources(nodrop_${room} PRIVATE ${source})
endfunction()
