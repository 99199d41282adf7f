#!/bin/sh
# report.sh MISSIVE-BENCH LAUNCH: the page of `missive-bench report`, from files as people save them.
set -eu
bench=$1
launch=$2
samples=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
tab=$(printf '\t')

fail() {
    echo "FAILED: $*" >&2
    exit 1
}
holds() { grep -qF -- "$2" "$1" || fail "$1 lacks: $2"; }
lacks() { ! grep -qF -- "$2" "$1" || fail "$1 holds: $2"; }

# What the tool writes now, in both forms, through the real gnuplot.
"$launch" 1 "$bench" allgather -E 64 -M 4 -N 2 >now.txt
"$launch" 1 "$bench" scan -S 8 -E 8 -N 2 --csv >now.csv
printf '# bench: missive_bench_overlap_recv%%16 begin\n8 1 1 1 1 1 1 1 1 1 1 16 0.25\n' >overlap.txt
echo '# bench: missive_bench_overlap_recv%16 end' >>overlap.txt
"$bench" report now.txt now.csv overlap.txt "$samples/sweep.txt" "$samples/compare.csv" 2>warnings
[ ! -s warnings ] || fail "$(cat warnings)"
for text in '>allgather</h3>' '>scan</h3>' 'Produced by GNUPLOT' 'block size in bytes<' 'Overlap of Missive' \
    '<td>4<td>64<td>0.500<td>0.125<td>4.000' '<td>8<td>64<td>0.300<td>0.200<td>1.500' '<td>0.250' \
    'Example CPU, 2.6 GHz' '<b>4.000</b>'; do
    holds report.html "$text"
done

# From here on, a stand-in for gnuplot puts the script itself into the page.
mkdir bin
printf '#!/bin/sh\necho "<svg>"\nsed "s/^/script: /"\n' >bin/gnuplot
chmod +x bin/gnuplot
PATH=$scratch/bin:$PATH

# same SAMPLE COMMAND...: the sample gives the same page after passing through the command.
same() {
    sample=$1
    shift
    [ -f "$sample.html" ] || "$bench" report -o "$sample.html" - <"$samples/$sample" >/dev/null
    "$@" <"$samples/$sample" >changed
    ! cmp -s changed "$samples/$sample" || fail "$* changes nothing"
    "$bench" report -o - - <changed 2>/dev/null | cmp -s - "$sample.html" || fail "$sample after $*"
}
for file in sweep.txt compare.csv; do
    same $file sed 's/$/\r/'
    same $file tr '\n' '\r'
    same $file sed '1s/^/\xEF\xBB\xBF/'
    same $file sed -e '1i Results of Monday, node 7' -e G
    same $file sed 's/^/[1,0]<stdout>:/'
    same $file sed 's/^/ 0: /'
    same $file sed '5i WARNING: a message of the launcher
2a WARNING: another'
    for message in 'late arrival in group 3, iteration 7' 'Benchmark API: median of 5' 'benchmark,median' \
        '# bench: warming up' '# bench: other end' '2026-03-01 12:00:07 node 7 is up' '100 steps done' 42 \
        'warning: slow, hot, loud, old' 'in any case, the rival group has a ratio'; do
        same $file sed "a $message"
    done
    same $file head -c -1
done
same sweep.txt sed "s/$tab/   /g"
same sweep.txt sed 's/^# bench/waiting...&/'
same sweep.txt sed '/^[0-9]/s/\./,/g'
same sweep.txt sed -e "s/$tab/,/g" -e 's/^#.*/"&",,,/'
same sweep.txt sed "/^[0-9]/s/\$/${tab}7/"
same compare.csv sed -e '3{h;d}' -e '$G'
same compare.csv sed '$a Total,,4,1032,,2.0,0.43,10'
same compare.csv sed 'y/,./;,/'
same compare.csv sed "s/,/$tab/g"
same compare.csv sed -e 's/[^,]*/"&"/g' -e 's/$/,,/'
same compare.csv sed -e '1s/.*/\U&/' -e 's/,/ , /g'
same compare.csv sed -E 's/^([^,]*),([^,]*)/\2,\1/'
same compare.csv sed -e '1h' -e '2G' -e '3a ,,,,,,,'

# What the first release wrote still opens. It is plotted apart from later formats, even within one file, and
# without today's account of what was timed.
"$bench" report -o old.html "$samples/format1.txt" "$samples/format1.csv" 2>warnings >/dev/null
[ ! -s warnings ] || fail "$(cat warnings)"
for text in '<td>0<td>8<td>0.541<td>0.421' '<td>4<td>8<td>4.749<td>4.609<td>1.030<td>0.356<td>0.721' \
    '<td>0<td>8<td>3.046<td>0.431' 'do not compare with those of later formats'; do
    holds old.html "$text"
done
lacks old.html 'half the exchange'
for file in format1.txt format1.csv; do
    sed -e 's/format: 1/format: 2/' -e 's/,"1",/,"2",/' "$samples/$file" | cat "$samples/$file" - >both
    "$bench" report -o both.html both 2>warnings >/dev/null
    [ ! -s warnings ] || fail "$(cat warnings)"
    [ "$(grep -c '>bidir</h3>' both.html) $(grep -c 'half the exchange' both.html)" = '2 1' ] || fail "$file twice"
done

# The label around the sections of all parameters changes nothing, unless its end is missing.
same sweep.txt sed -e '3i # bench: mpi_bench_noncontig begin' -e '7a # bench: mpi_bench_noncontig end'
sed -e '3i # bench: mpi_bench_noncontig begin' -e 7q "$samples/sweep.txt" | "$bench" report -o - - 2>warnings >/dev/null
holds warnings 'cut short'

# refused TEXT SAMPLE COMMAND...: the changed sample gets one line with that text, and no page.
refused() {
    text=$1
    sample=$2
    shift 2
    "$@" <"$samples/$sample" >bad
    status=0
    "$bench" report -o bad.html bad 2>errors || status=$?
    if [ $status != 2 ] || [ -e bad.html ] || [ "$(wc -l <errors)" != 1 ]; then
        fail "$sample after $*: status $status, $(cat errors)"
    fi
    holds errors "$text"
}
refused 'bad is empty' sweep.txt true
refused 'is not UTF-8 text' sweep.txt iconv -t UTF-16
refused 'holds no results' sweep.txt grep '^[0-9]'
refused 'bad:1: the results have format 3' sweep.txt sed 's/format: 1/format: 3/'
refused "bad:5: the median is 'nan'" sweep.txt sed 's/0\.500/nan/'
refused 'bad:5: the median is -0.5' sweep.txt sed 's/0\.500/-0.5/'
refused "bad:6: the bandwidth is '2,048.000'" sweep.txt sed 's/2048/2,048/'
refused "bad:6: the median is '2,500', but" sweep.txt sed 's/2\.500/2,500/'
refused "bad:6: the parameter is '4.100'" sweep.txt sed -e 's/4\.000/4.100/' -e "s/$tab/ /g" -e 's/^4096/4 096/'
refused 'bad:5: the row has 4 columns' sweep.txt cut -f 1-4
refused "bad:3: bytes is '1.024'" compare.csv sed 's/1024/1.024/'
refused 'bad:3: the row has 9 fields' compare.csv sed 's/1024/1,024/'
refused "no column 'missive_us'" compare.csv sed 's/missive_us/time/'
refused 'run compare with --csv' compare.csv sed 's/,/  /g'

refused "bad:5: the size is 'waiting...64'" sweep.txt sed '5s/^/waiting.../'
refused 'bad:6: the rows from line 4 on have no' sweep.txt sed 3d

# cut_short FILE FIRST STEP: cuts of so many bytes from its last line are refused. It may lack the line break.
cut_short() {
    "$bench" report -o - - <"$1" >whole.html
    head -c -1 "$1" | "$bench" report -o - - | cmp -s - whole.html || fail "$1 without its last line break"
    for bytes in $(seq "$2" "$3" $(($(tail -n 1 "$1" | wc -c) - 1))); do
        ! head -c "-$bytes" "$1" | "$bench" report -o - - >/dev/null 2>errors || fail "$1 less $bytes bytes"
        holds errors 'may be cut off'
    done
}
head -n 3 "$samples/compare.csv" >rated.csv
cut_short rated.csv 2 1
cut_short "$samples/compare.csv" 2 1
cut_short now.csv 3 7
refused 'bad:10: the file ends within this line' sweep.txt sh -c 'head -n 10 | head -c -3'
refused 'bad:17: the file ends within this line' sweep.txt head -c -3

# A run that was killed between two lines keeps its rows.
head -n 9 "$samples/sweep.txt" >cut.txt
"$bench" report -o cut.html cut.txt 2>warnings >/dev/null
holds warnings 'cut short'
holds cut.html '<td>4<td>64<td>0.500<td>0.125<td>4.000'
lacks cut.html '<td>1.250'

# Users' text stays text, and never reaches gnuplot.
odd="<b>'\"\`x\`&%s"
sed "s/noncontig\|Example CPU/<b>'\"\`x\`\&%s/" "$samples/sweep.txt" >"$odd"
"$bench" report -o odd.html --title "$odd" "$odd" >/dev/null
holds odd.html "<h1>&#60;b&#62;&#39;&#34;\`x\`&#38;%s</h1>"
lacks odd.html "<b>'"
grep '^script: ' odd.html >script
lacks script '`'

# Only its own pages are overwritten.
cp "$samples/sweep.txt" kept.txt
echo '<?xml version="1.0"?><results/>' >kept.xml
sed '/<style>/d' cut.html >kept.html
for file in kept.txt kept.xml kept.html; do
    cp $file before
    ! "$bench" report -o $file "$samples/compare.csv" 2>errors || fail "a page replaced $file"
    holds errors 'is no page of missive-bench'
    cmp $file before
done
"$bench" report -o odd.html "$samples/compare.csv" >/dev/null
holds odd.html '<b>4.000</b>'

! PATH=$scratch/nowhere "$bench" report kept.txt 2>errors || fail "a page came without gnuplot"
holds errors 'cannot run gnuplot'
