#include "support/sandbox.hpp"

namespace {

/// `job(path, rows, ...)` writes a scale file. A row is (nodes, ranks, threads, seconds).
constexpr std::string_view helpers = R"(
import csv, glob, html, json, re, subprocess, h5py, numpy as np
import xml.etree.ElementTree as xml
def table(f, name, rows):
    kinds = {str: 'S64', bool: '?', int: 'i8', float: 'f8'}
    f[name] = np.array([tuple(row.values()) for row in rows],
                       [(key, kinds[type(value)]) for key, value in rows[0].items()])
def results(path, kind, **fields):
    f = h5py.File(path, 'w')
    fields = dict(format='simeck-mpi results', kind=kind, cpu='Zen', build='Release', host=path) | fields
    for key, value in fields.items():
        f.attrs[key] = np.bytes_(value)
    f.attrs['version'] = 1
    return f
def job(path, rows, weak=False, fields={}, **settings):
    with results(path, 'scale', **fields) as f:
        table(f, 'speedup', [
            dict(cipher='simeck64/128', kernel='sliced', io='shared', weak=weak, bytes=size, nodes=nodes,
                 ranks=ranks, threads=threads, oversubscribed=ranks > 8 * nodes, seconds=seconds,
                 bytes_per_second=size / seconds, speedup=1.0, efficiency=1.0) | settings
            for nodes, ranks, threads, seconds in rows
            for size in [2**30 * (ranks * threads if weak else 1)]])
def study(path, rows, fields={}, **settings):
    """A row is (ranks, the seconds of each run, the median run's phases)."""
    def named(ranks):
        return dict(cipher='simeck64/128', weak=False, nodes=1, ranks=ranks, threads=1,
                    oversubscribed=ranks > 8) | settings
    def size(ranks):
        return 12 * 10**9 * (ranks if settings.get('weak') else 1)
    idle = {f'{phase}_s': 0.0 for phase in 'read cipher mac write mpi sync'.split()}
    with results(path, 'scale', **fields) as f:
        table(f, 'speedup', [named(ranks) | dict(
            bytes=size(ranks), seconds=float(np.median(runs)), min_seconds=min(runs), max_seconds=max(runs),
            bytes_per_second=size(ranks) / float(np.median(runs))) for ranks, runs, _ in rows])
        table(f, 'samples', [named(ranks) | dict(bytes=size(ranks), seconds=run)
                             for ranks, runs, _ in rows for run in runs])
        table(f, 'phases', [named(ranks) | dict(total_bytes=size(ranks), total_s=sum(phases.values())) | idle | phases
                            for ranks, _, phases in rows])
def opening(*paths):
    """The text of the page before its first plot."""
    report(*paths, '-fo', 'page.html')
    page = open('page.html').read()
    return html.unescape(re.sub('<[^>]*>', '', page[page.index('</header>'):page.index('<svg')]))
def report(*words):
    return subprocess.run(['simeck-mpi', 'report', *words], check=True, capture_output=True, text=True)
def merged(*paths):
    return json.loads(report('--json', *paths).stdout)['speedup']
)";

void check_in_python(const Sandbox& box, std::string_view script) {
    box.write("check.py", std::string(helpers).append(script));
    box.ok("$PYTHON check.py");
}

}  // namespace

TEST_CASE("report joins jobs from different hosts into one curve") {
    check_in_python(Sandbox(), R"(
job('4.h5', [(4, 8, 2, 2.0)])
job('1.h5', [(1, 2, 2, 6.0), (1, 16, 1, 12.0)])
job('again.h5', [(1, 2, 2, 7.5)])
rows = merged('4.h5', 'again.h5', '1.h5', './1.h5')
assert [(r['speedup'], r['efficiency']) for r in rows] == [(3, .75), (.8, .8), (1, 1), (.5, .125)]
assert np.isclose(rows[0]['karp_flatt'], 1 / 9) and rows[2]['karp_flatt'] is None
assert {r['baseline'] for r in rows} == {'1 node, 2 ranks, 2 threads each'}

ran = report('4.h5', '1.h5', '--svg', 'plots')
assert ran.stdout.count('oversubscribed') == 1 and not ran.stderr
for plot in 'speedup-1073741824', 'efficiency-1073741824', 'layouts':
    assert 'oversubscribed' in open(f'plots/scaling-{plot}.svg').read()

job('cut.h5', [(1, 1, 1, 4.0)], fields=dict(complete='false'))
assert 'cut short' in report('cut.h5').stderr

job('w1.h5', [(1, 1, 1, 4.0)], weak=True)
job('w4.h5', [(4, 4, 1, 5.0)], weak=True)
assert np.allclose([r['efficiency'] for r in merged('w1.h5', 'w4.h5', '4.h5')], [1, .8, 1])
)");
}

TEST_CASE("the page opens with the best layout, the fall in efficiency and its cause") {
    check_in_python(Sandbox(), R"(
rows = [(1, [11.9, 12., 12.1], dict(cipher_s=10., write_s=2.)),
        (2, [6., 6.25, 6.4], dict(cipher_s=5., write_s=1.25)),
        (4, [4.8, 5., 6.], dict(cipher_s=2.75, write_s=.5, mpi_s=1.75)),
        (8, [7., 8., 12.], dict(cipher_s=1.25, write_s=6.75)),
        (16, [1.], dict(cipher_s=1.))]
study('s.h5', rows)
text = opening('s.h5')
for words in ('Zen, on host s.h5', '4 ranks × 1 thread: 2.40 GB/s (2.00 to 2.50)', 'overlap those of 2 ranks',
              'Falls below 80% at 4 workers, to 60% (50% to 62%) from 96%', 'mpi (moving data',
              'takes 88% of the time that is lost', 'In 1 of 5 configurations, there were more workers',
              'In 1 of 5 configurations, the runs spread', 'In 1 of 5 configurations, only one run'):
    assert words in text, (words, text)
assert re.search(r'2\.400 +2\.000 to 2\.500 +3 ', report('s.h5').stdout)

study('calm.h5', rows[:2])
text = opening('calm.h5')
assert 'Holds up to 2 workers' in text and 'cipher (encrypting) takes 80%' in text, text
assert 'Warning' not in text and 'overlap' not in text, text

study('weak.h5', [rows[0], (4, [23., 24., 25.], dict(cipher_s=13., write_s=11.))], weak=True)
assert 'write (writing the output) takes 75% of the time that is lost' in opening('weak.h5')

study('one.h5', rows[4:], fields=dict(build='Debug'), cipher='other', mode='file', sync=False)
text = opening('one.h5')
assert 'EfficiencyUnknown' in text and 'not optimised' in text and 'not synced' in text, text
text = opening('one.h5', 'calm.h5')
assert 'thread: 1.92 GB/s' in text and 'below 80% in 0 of 1' in text, text
)");
}

TEST_CASE("the page shows a few plots, and folds each of the others away once") {
    check_in_python(Sandbox(), R"(
import os
source = os.environ['SOURCE']
text = opening(*glob.glob(source + '/results/**/*.h5', recursive=True), source + '/tests/data/analyze-v1.h5',
               '--svg', 'plots')
assert all(topic in text for topic in ('Machine', 'Best layout', 'Fastest kernel', 'Statistical tests'))
page = open('page.html').read()
top, contents = page.split('<h2 id="contents">')
assert 2 <= top.count('<svg') <= 6 and '<details' not in top and '<details open' not in page
plots = [open(path).read() for path in glob.glob('plots/*.svg')]
assert len(plots) == page.count('<svg') and all(plot in page for plot in plots)
assert not re.search(r'<script|\bnan\b|\binf\b', re.sub('base64,[^"]*', '', page))
)");
}

TEST_CASE("whiskers reach the slowest and the fastest run") {
    check_in_python(Sandbox(),
                    R"(
study('s.h5', [(1, [12.], dict(cipher_s=12.)), (2, [6., 8., 12.], dict(cipher_s=8.))])
report('s.h5', '--svg', 'plots')
svg = open('plots/scaling-speedup.svg').read()
(low, high), = re.findall(r'M\S+ (\S+)h10m-5 0V(\S+?)m', svg)
ideal = re.search(r'M\S+ (\S+?)L\S+ ([\d.]+)[^>]*dasharray', svg)
assert (low, high) == ideal.groups()
assert '1.00 to 2.00' in open('plots/scaling-layouts.svg').read()
)");
}

TEST_CASE("report computes no speedup across machines or settings") {
    check_in_python(Sandbox(), R"(
job('1.h5', [(1, 1, 1, 8.0)])
for field in 'cpu', 'build', 'compiler', 'program_version', 'mpi':
    job('2.h5', [(2, 2, 1, 4.0)], fields={field: 'another'})
    assert [r['speedup'] for r in merged('1.h5', '2.h5')] == [1, 1]
    ran = report('1.h5', '2.h5', '-fo', 'page.html')
    assert f'differ in {field}' in ran.stderr and f'differ in {field}' in open('page.html').read()
for setting in 'cipher', 'kernel', 'isa', 'io', 'mode', 'cache':
    job('2.h5', [(2, 2, 1, 4.0)], **{setting: 'another'})
    assert [r['speedup'] for r in merged('1.h5', '2.h5')] == [1, 1]
    assert re.search('== Scaling: .*another', report('1.h5', '2.h5').stdout)
for setting in dict(chunk_size=4096), dict(sync=True), dict(bytes=5), dict(weak=True):
    job('2.h5', [(2, 2, 1, 4.0)], **setting)
    assert [r['speedup'] for r in merged('1.h5', '2.h5')] == [1, 1]
)");
}

TEST_CASE("names stay text in the page, the plots, the CSV and the terminal") {
    check_in_python(Sandbox(), R"(
name = '=<img src=x>"a",&\x1b[2J'
job(name, [(1, 1, 1, 8.0), (1, 2, 1, 5.0)], fields=dict(cpu=name, command=name), cipher=name)
with h5py.File(name, 'r+') as f:
    table(f, '..' + name, [{name: name, 'number': -1.5}])
ran = report(name, '-o', 'page.html', '--csv', 'out', '--svg', 'out')
page = open('page.html').read()
assert '<img' not in page and '&#60;img src=x&#62;' in page and '\x1b' not in page + ran.stdout
row = next(csv.DictReader(open('out/speedup.csv', newline='')))
assert row['cipher'] == row['file'] == "'" + name and row['karp_flatt'] == ''
assert next(csv.DictReader(open(glob.glob('out/__*.csv')[0])))['number'] == '-1.5'
texts = [''.join(xml.parse(path).getroot().itertext()) for path in glob.glob('out/*.svg')]
assert len(texts) == 3 and all('<img src=x>"a",&' in text for text in texts)
)");
}

TEST_CASE("report draws an analysis, with the pictures that it holds") {
    const Sandbox box;
    box.ok("simeck-mpi analyze --cipher speck128/128-5r -o a.h5");
    check_in_python(box, R"(
import base64, zlib
assert 'FAIL' in report('a.h5', '-o', 'page.html', '--svg', 'plots').stdout
page = open('page.html').read()
assert all(f'Figure {n} ' in page for n in range(3, 9))
assert not re.search(r'<script|(src|href)="(?!#|data:)|\bnan\b|\binf\b', page)
assert len([xml.parse(path) for path in glob.glob('plots/*.svg')]) == page.count('<svg') == 15
png = base64.b64decode(re.search('base64,([^"]*)', open('plots/analysis-encrypted_image.svg').read())[1], validate=True)
starts = [found.start() for found in re.finditer(b'IDAT', png)]
packed = b''.join(png[at + 4:at + 4 + int.from_bytes(png[at - 4:at], 'big')] for at in starts)
rows = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(512, 513)
assert (rows[:, 1:] == h5py.File('a.h5')['encrypted_image'][:]).all()
)");
}

TEST_CASE("report draws what bench and encrypt really write") {
    const Sandbox box;
    box.write_random("plain", 100'000);
    box.ok("simeck-mpi encrypt plain -k k -o c.h5");
    box.ok("simeck-mpi bench --cipher simeck64/128 --size 64 --size 1K --seconds 0 -o b.h5");
    box.ok("simeck-mpi report b.h5 c.h5 --csv out --svg out").says("cycles/byte").says("cipher_s");
    CHECK(box.ok("cd out; echo *").out ==
          "bench.csv container-phases.svg kernels-cycles-simeck64_128.svg kernels-cycles.svg "
          "kernels-throughput-simeck64_128.svg kernels-throughput.svg timing.csv\n");
}

TEST_CASE("report refuses bad input before it writes anything") {
    const Sandbox box;
    check_in_python(box, R"(
job('good.h5', [(1, 1, 1, 8.0)])
job('zero.h5', [(1, 1, 0, 8.0)])
job('text.h5', [(1, 1, 1, 8.0)], bytes='many')
h5py.File('other.h5', 'w').close()
with results('bare.h5', 'bench') as f:
    table(f, 'bench', [dict(cipher='x')])
)");
    box.write("old.html", "old");
    const std::string before = box.listing();
    const std::string report = "simeck-mpi report --csv tables good.h5 ";
    box.fails(4, report + "k", "'k'");
    box.fails(4, report + "other.h5", "other.h5");
    box.fails(4, report + "zero.h5", "'zero.h5' is damaged: row 1 of table 'speedup' has threads");
    box.fails(4, report + "text.h5", "'text.h5' is damaged: the column 'bytes'");
    box.fails(4, report + "bare.h5", "'bare.h5' is damaged");
    box.fails(5, report + "missing.h5", "missing.h5");
    box.fails(2, report + "-o old.html", "already exists");
    box.fails(2, report + "-fo ./good.h5", "is the input");
    box.fails(2, "simeck-mpi report");
    CHECK(box.listing() == before);
    CHECK(box.read("old.html") == "old");
    box.ok("simeck-mpi report $DATA/empty.h5").says("no timings");
}

TEST_CASE("every sample results file opens whole") {
    const Sandbox box;
    const Ran ran =
        box.ok("simeck-mpi report \"$DATA\"/{scale,bench,analyze}-v1.h5 --svg plots --json");
    CHECK(ran.json("len(j), *(len(j[name]) for name in ('speedup', 'bench', 'widths', 'tests'))") ==
          "(18, 2, 5, 16, 11)");
    CHECK(box.ok("ls plots | wc -l").out == "21\n");
}

TEST_CASE("a container's phases include compression, where there was some") {
    const Sandbox box;
    box.ok(
        "seq 300000 >in; simeck-mpi encrypt in -k k -t 1 --no-sync --compress-level 19 --compress");
    box.ok("simeck-mpi report in.h5 --svg plots; cat plots/*")
        .says("compressing")
        .says(">compress<");
    box.ok("simeck-mpi encrypt in -fk k; simeck-mpi report in.h5 -f --svg plots; cat plots/*")
        .never_says(">compress<");
}
