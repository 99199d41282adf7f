# Draws the README's plot: Missive against the best rival, row by row. Save a table for each MPI, and merge them:
#
#   make -s bench MPI=openmpi ARGS="--csv small large pingpong strided-hand" > openmpi.csv
#   missive-bench merge --csv openmpi.csv mpich.csv intel.csv > docs/speed.csv
#   gnuplot docs/speed.gnuplot > docs/speed.png
#
# -e 'table = "FILE"' draws another table.
if (!exists("table")) table = "docs/speed.csv"

set terminal pngcairo size 880, 340 font "sans,11"
set datafile separator comma
set title "Speed over the best MPI, setting and packing, on 2 ranks of one node"
set logscale xy 2
set xtics ("8 B" 8, "64 B" 64, "1 KiB" 2**10, "16 KiB" 2**14, "64 KiB" 2**16, "1 MiB" 2**20, "16 MiB" 2**24)
set ytics ("1/8x" 0.125, "1/4x" 0.25, "1/2x" 0.5, "1x" 1, "2x" 2, "4x" 4, "8x" 8, "16x" 16)
set xrange [6:2**24.5]
# The range grows with the data, so that no loss falls off the plot.
set yrange [* < 0.5:4 < *]
set grid
set key outside right center
set arrow from graph 0, first 1 to graph 1, first 1 nohead linewidth 2 linecolor "gray40"

# Other groups have cases of the same names, against weaker rivals or without the node path.
shown(group) = group eq "small" || group eq "large" || group eq "pingpong" || group eq "strided-hand"
cases = '"allreduce" "allgather" "bcast" "contiguous" "blocks of 8 B"'
titles = '"allreduce" "allgather" "broadcast" "ping-pong" "strided, 8 B blocks"'
colours = "#0072b2 #e69f00 #009e73 #cc79a7 #d55e00"
set datafile missing NaN
plot for [i = 1:words(cases)] table using 4:(shown(strcol(1)) && strcol(2) eq word(cases, i) ? $8 : NaN) \
    with linespoints linewidth 2 pointtype 7 linecolor rgb word(colours, i) title word(titles, i)
