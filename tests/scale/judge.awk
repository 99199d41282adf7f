# Reads the lines of the simulated job at three rank counts, prints them as tables, and fails if a cost grows
# faster than the rank count. With a + b * ranks, each added rank costs as much in the second step as in the
# first. With a square, and four times the ranks at each step, it costs up to four times as much.
# It also fails if an operation is much slower than raw MPI at the largest count.
BEGIN { FS = "\t" }

NF == 4 {
    if (!($3 in is_size)) {
        is_size[$3]
        sizes[++size_count] = $3
    }
    if (!(($1, $2) in is_row)) {
        is_row[$1, $2]
        kinds[++rows] = $1
        names[rows] = $2
    }
    value[$1, $2, $3] = $4
}

function fail(text) {
    print "FAILED: " text
    failed = 1
}

function slope(row, step) {
    return (value[kinds[row], names[row], sizes[step + 1]] - value[kinds[row], names[row], sizes[step]]) / \
           (sizes[step + 1] - sizes[step])
}

# A peak may pass from one linear term to another, the more so where operations change their algorithms. Time may
# go as ranks * log(ranks), since ranks are sorted.
function leeway(kind, name) {
    return name == "all operations" ? 2 : kind == "peak heap" ? 1.25 : 1.5
}

function print_head(title) {
    printf "\n| %s | %d ranks | %d ranks | %d ranks |\n| --- | --: | --: | --: |\n", title, sizes[1], sizes[2], sizes[3]
}

END {
    if (size_count != 3) {
        fail("3 jobs should have finished, not " size_count + 0)
        exit 1
    }
    print_head("cost for the worst rank")
    for (row = 1; row <= rows; row++) {
        kind = kinds[row]
        name = names[row]
        if (kind == "raw" || kind == "missive" || kind == "has result")
            continue
        printf "| %s: %s | %d | %d | %d |\n", name, kind, value[kind, name, sizes[1]], value[kind, name, sizes[2]],
               value[kind, name, sizes[3]]
        if (slope(row, 2) > leeway(kind, name) * slope(row, 1))
            fail(name ": " kind " grows faster than the rank count")
    }
    print_head("microseconds, Missive / raw MPI")
    for (row = 1; row <= rows; row++) {
        if (kinds[row] != "raw")
            continue
        line = "| " names[row]
        for (step = 1; step <= 3; step++) {
            line = line " | " value["missive", names[row], sizes[step]] " / " value["raw", names[row], sizes[step]]
            if (!value["has result", names[row], sizes[step]])
                fail(names[row] " gave no rank a result")
        }
        print line " |"
        # Raw MPI sends each block straight to the root, where the model lets any number arrive at once.
        if (names[row] !~ /counts given/ && value["raw", names[row], sizes[3]] < 0.8 * value["missive", names[row], sizes[3]])
            fail(names[row] " runs below 0.8 times the speed of raw MPI")
    }
    exit failed
}
