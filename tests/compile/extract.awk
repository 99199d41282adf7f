# Writes each C or C++ block of Markdown pages and of headers' comments out, ready to compile. A block with a
# main() is a file of its own; any other becomes the body of a function that has `world`, which blocks.c runs.

function open_block(marker) {
    suffix = marker ~ /cpp|c\+\+/ ? ".cpp" : ".c"
    first_line = FNR + 1
    text = ""
    inside = 1
}

function close_block(    is_program, file, count, headers, i) {
    inside = 0
    if (!have_mpi && text ~ /MPI_[A-Z][a-z]|MPI_COMM|mpi[_a-z]*\.h/)
        return
    is_program = text ~ /int main\(/
    blocks++
    file = (is_program ? "program_" blocks : "statements" (suffix == ".c" ? "" : "_cxx")) suffix
    text = "#line " first_line " \"" FILENAME "\"\n" text
    if (!is_program) {
        text = "static void block_" blocks "(msv_comm *world) {\n" text "}\n" \
               (suffix == ".cpp" ? "extern \"C\" " : "") "void add_block(void (*)(msv_comm *), const char *);\n" \
               "__attribute__((constructor)) static void add_" blocks "(void) {\n" \
               "    add_block(block_" blocks ", \"" FILENAME ":" first_line "\");\n}"
        count = split("missive.h inttypes.h math.h stdio.h stdlib.h string.h" \
                      (text ~ /MPI_|_mpi/ && have_mpi ? " missive/mpi.h" : "") (suffix == ".cpp" ? " string vector" : ""),
                      headers, " ")
        for (i = 1; i <= count; i++)
            print "#include <" headers[i] ">" >file
    }
    print text >file
}

{ sub(/\r$/, "") }
inside && (/^ *``` *$/ || /@endcode/) { close_block(); next }
inside && FILENAME ~ /\.h$/ { sub(/^ *\* ?/, "") }
inside { text = text $0 "\n"; next }
/^ *``` *([cC]|cpp|c\+\+) *$/ || /@code(\{\.(c|cpp)\})? *$/ { open_block($0) }
