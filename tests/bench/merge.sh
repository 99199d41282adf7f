#!/bin/sh
# merge.sh BUILD-FOLDER: `make bench` keeps each row's lower ratio, and the README's plot draws those.
set -eu
build=$1
bench=$build/bench/missive-bench
source=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
    echo "FAILED: $*" >&2
    exit 1
}
holds() { grep -qF -- "$2" "$1" || fail "$1 lacks: $2"; }
lacks() { ! grep -qF -- "$2" "$1" || fail "$1 holds: $2"; }
refuses() {
    cause=$1
    shift
    ! "$bench" merge "$@" >out 2>notes || fail "merge takes $*"
    holds notes "$cause"
    [ ! -s out ] || fail "merge prints a part of a table for $*"
}

header=group,case,ranks,bytes,rival,rival_us,missive_us,ratio
cat >on <<TEXT
# mpi: Some MPI
$header
large,bcast,2,65536,on,8.0000,1.0000,8.000
large,allreduce,2,65536,on,1.0000,2.0000,0.500
passthrough,bcast,2,65536,on,1.0000,4.0000,0.250
ghost-rest,make the plan 100,2,800,,,3.0000,
TEXT
sed 's/on,8.0000,1.0000,8.000/off,2.0000,1.0000,2.000/; s/on,1.0000,2.0000,0.500/off,6.0000,2.0000,3.000/' on >off
sed 's/on,8.0000,1.0000,8.000/off,2.0000,1.0000,2.000/; 1d' on >lowest

# A build whose launcher gives those results, under the MPI that $MPI names.
mkdir -p mock/bench
ln -s "$bench" mock/bench/missive-bench
cat >mock/launch <<'TEXT'
#!/bin/sh
case $* in
*' info') echo "mpi        $MPI" ;;
*"--single-copy ${FAILING-never} "*) exit 1 ;;
*'--single-copy off '*) echo "$*" >>launches && cat off ;;
*) echo "$*" >>launches && cat on ;;
esac
TEXT
chmod +x mock/launch

for MPI in 'Open MPI v5.0.11' 'MPICH Version: 4.0.2'; do
    export MPI
    rm -f launches
    "$source/scripts/compare" mock 2 --touch --csv large >out 2>notes
    cmp out lowest || fail "the lower ratios are not kept for $MPI"
    holds notes '# large: geometric mean 1.00x over 2 rows; lowest 0.50x (allreduce, 65536 B)'
    [ "$(grep -c '^# mpi: Some MPI$' notes)" = 1 ] || fail "the record is not there once"
    [ "$(grep -c -- '--single-copy o.* --touch --csv large$' launches)" = 2 ] || fail "arguments are lost"
done
"$source/scripts/compare" mock 2 --sort >out 2>notes
[ "$(awk '$4 == "on" || $4 == "off" { printf "%s ", $7 }' out)" = '0.25 0.50 2.00 ' ] || fail "not sorted"
! FAILING=off "$source/scripts/compare" mock 2 >out 2>notes || fail "a run that fails passes"
[ ! -s out ] || fail "one setting's rows stand for both"
for MPI in 'Intel(R) MPI Library 2021.17' none; do
    rm launches
    "$source/scripts/compare" mock 2 --csv >out
    [ "$(wc -l <launches)" = 1 ] || fail "$MPI does not run once"
    lacks launches --single-copy
done

# The real launcher and benchmark.
"$source/scripts/compare" "$build" 1 --quick --csv >out 2>notes
holds notes '# format: '
"$build/launch" 1 "$bench" compare --quick --csv 2>/dev/null | cut -d, -f1-4 >cases
holds cases 'ghost,update 100,1,800'
cut -d, -f1-4 out | cmp - cases || fail "merging loses or moves rows"
if ! grep -q '^# mpi: none' notes; then
    show='echo "[${OMPI_MCA_btl_vader_single_copy_mechanism-} ${OMPI_MCA_smsc-} $UCX_TLS]"'
    "$build/launch" --single-copy off 1 sh -c "$show" >out
    holds out '[none ^cma,knem,xpmem self,posix]'
    OMPI_MCA_smsc=^cma UCX_TLS=self,posix "$build/launch" --single-copy on 1 sh -c "$show" >out
    holds out '[  self,sm]'
fi

gnuplot -e 'table = "lowest"; set table "points"' "$source/docs/speed.gnuplot" >plot 2>notes
[ "$(awk '$3 == "i" { printf "%s ", $2 }' points)" = '0.5 2 ' ] || fail "the plot has other points: $(cat points)"

refuses 'merge needs files'
sed 's/^large/larger/' on >renamed
refuses "renamed: there is no group 'larger'" on renamed
sed 's/bcast/"b,cast"/' on >comma
refuses "compare writes no name like 'b,cast'" comma
{ echo '# format: 1' && cat on; } >old
{ echo '# format: 2' && cat on; } >new
refuses 'old has format 1 and new has format 2' old on new
refuses 'holds a sweep' on "$source/tests/bench/sweep.txt"
