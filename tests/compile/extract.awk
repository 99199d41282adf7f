# Writes each C or C++ block of Markdown pages and of headers' comments to a file in `folder`, ready to compile.
# A block with a main() stands as it is; any other becomes the body of a function that has `world`.

function open_block(marker) {
    suffix = marker ~ /cpp|c\+\+/ ? ".cpp" : ".c"
    first_line = FNR + 1
    text = ""
    inside = 1
}

function close_block(    file, count, headers, i) {
    inside = 0
    if (!have_mpi && text ~ /MPI_[A-Z][a-z]|MPI_COMM|mpi[_a-z]*\.h/)
        return
    file = folder "/" (++blocks) suffix
    text = "#line " first_line " \"" FILENAME "\"\n" text
    if (text !~ /int main\(/) {
        text = "void block(msv_comm *world) {\n" text "}"
        count = split("missive.h inttypes.h math.h stdio.h stdlib.h string.h" \
                      (text ~ /MPI_|_mpi/ && have_mpi ? " missive/mpi.h" : "") (suffix == ".cpp" ? " vector" : ""),
                      headers, " ")
        for (i = 1; i <= count; i++)
            print "#include <" headers[i] ">" >file
    }
    print text >file
    close(file)
}

{ sub(/\r$/, "") }
inside && (/^ *``` *$/ || /@endcode/) { close_block(); next }
inside && FILENAME ~ /\.h$/ { sub(/^ *\* ?/, "") }
inside { text = text $0 "\n"; next }
/^ *``` *([cC]|cpp|c\+\+) *$/ || /@code(\{\.(c|cpp)\})? *$/ { open_block($0) }
