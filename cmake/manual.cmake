# Writes the manual page, taking its commands and options from the program's own help.
execute_process(COMMAND ${PROGRAM} --version OUTPUT_VARIABLE version
  OUTPUT_STRIP_TRAILING_WHITESPACE)
execute_process(COMMAND ${PROGRAM} --help OUTPUT_VARIABLE overview)
string(REGEX MATCHALL "\n  [a-z]+  " names "${overview}")

foreach(name ${names})
  string(STRIP "${name}" name)
  execute_process(COMMAND ${PROGRAM} ${name} --help OUTPUT_VARIABLE help)
  string(REPLACE "-" "\\-" help "${help}")
  string(REGEX REPLACE "^Usage: wfhps ([^\n]*)\n([^\n]*)\n\n" ".SS \"\\1\"\n\\2.\n.PP\n.nf\n"
    help "${help}")
  string(APPEND commands "${help}.fi\n")
endforeach()
string(STRIP "${commands}" commands)
configure_file(${TEMPLATE} ${OUTPUT} @ONLY)
