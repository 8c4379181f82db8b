# A program that only the build runs. It writes the man page and the completions from the commands' own declarations.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(write_shell_help ${sources})
target_include_directories(write_shell_help PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(write_shell_help PRIVATE NODROP_VERSION="${PROJECT_VERSION}")
target_compile_options(write_shell_help PRIVATE -O0)
target_link_libraries(write_shell_help PRIVATE nodrop_cli)

set(help ${PROJECT_BINARY_DIR}/shell-help)
add_custom_command(OUTPUT ${help}/nodrop.1 ${help}/nodrop.bash ${help}/nodrop.zsh ${help}/nodrop.fish
  COMMAND nodrop schema > schema.json
  COMMAND write_shell_help schema.json ${help}
  DEPENDS nodrop write_shell_help VERBATIM)
add_custom_target(shell_help ALL DEPENDS ${help}/nodrop.1)
