"""Fuzz our own parsers with atheris (the `fuzz` extra). Each input must give a result, or the parser's own error."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC
from pathlib import Path
from typing import NamedTuple

SEPARATOR = "\x1e"
"""Divides an input into a pattern and the texts that it is used on."""


def _parts(text: str, count: int) -> list[str]:
    return (text.split(SEPARATOR, count - 1) + [""] * count)[:count]


def _raised_by_us(error: Exception) -> bool:
    """Tells a `raise` of ours from the ValueError of `int()` or of a library, whose words would mean little."""
    import dis

    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    assert last
    code = last.tb_frame.f_code
    return "norconex_py" in code.co_filename and dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS"


def velocity(text: str) -> None:
    from norconex_py.java.velocity import Dialect, Place, TemplateError, render

    template, included = _parts(text, 2)

    class Host:
        def fragment(self, name: str, place: Place) -> tuple[Path, str, dict[str, str]]:
            return Path("fragment"), included, {}

        def fixed(self, name: str) -> None:
            return None

        printed = fixed

    for dialect in Dialect:
        with suppress(TemplateError):
            render(template, Path("main"), dialect, {"s": "Some text", "n": "7"}, Host())


def durations(text: str) -> None:
    from norconex_py.model.durations import parse_duration
    from norconex_py.model.sizes import parse_size

    for parse in (parse_duration, parse_size):
        try:
            parse(text)
        except ValueError as error:
            if not _raised_by_us(error):
                raise


def regex(text: str) -> None:
    from norconex_py.java.regex import Pattern, PatternError, PatternTimeoutError

    source, subject, replacement = _parts(text, 3)
    for loose in (False, True):
        with suppress(PatternError, PatternTimeoutError):
            pattern = Pattern(source, ignore_case=loose, ignore_diacritic=loose, time_limit=0.05)
            pattern.fullmatch(subject)
            pattern.split(subject)
            pattern.replace_all(subject, replacement)


def dates(text: str) -> None:
    from norconex_py.java.dates import DateFormatError, DateTimeFormatter, SimpleDateFormat

    pattern, date, locale = _parts(text, 3)
    with suppress(DateFormatError):
        simple = SimpleDateFormat(pattern, locale or None)
        instant = simple.parse(date) or 0
        simple.format(instant)
        SimpleDateFormat("G y Y w W D F E MMMM d H zzzz X", locale or None).format(instant)
    with suppress(DateFormatError):
        DateTimeFormatter(pattern, locale or None).parse(date)


def selectors(text: str) -> None:
    from norconex_py.java import dom
    from norconex_py.java.regex import PatternTimeoutError
    from norconex_py.java.selectors import Selector, SelectorError

    source, markup = _parts(text, 2)
    for parser in ("html", "xml"):
        tree = dom.parse(markup, parser, "http://example.test/", legacy=len(text) % 2 == 0)
        with suppress(SelectorError, PatternTimeoutError):
            for element in Selector(source).select(tree)[:5]:
                for mode in ("text", "outerHtml", "cssSelector", "attr(abs:href)"):
                    dom.Extract(mode)(element)


def sitemaps(text: str) -> None:
    from norconex_py.discovery.sitemaps.formats import read_entries
    from norconex_py.discovery.sitemaps.unpacking import SitemapError, unpack
    from norconex_py.discovery.sitemaps.values import read_date, read_priority

    data = text.encode("utf-8", "surrogateescape")
    for repair in (False, True):
        with suppress(SitemapError):
            for entry in read_entries(unpack([data[:50], data[50:]], 100_000), repair=repair):
                read_date(entry.lastmod, UTC)
                read_priority(entry.priority)


def cron(text: str) -> None:
    from norconex_py.model.schedules import Schedule

    expression, zone = _parts(text, 2)
    try:
        Schedule(expression=expression, time_zone=zone)
    except ValueError as error:
        if not _raised_by_us(error):
            raise


class Target(NamedTuple):
    run: Callable[[str], None]
    seeds: list[str]
    """Inputs to start from, with `¦` for the separator."""
    words: str
    """Pieces of syntax for the fuzzer to splice in."""
    takes_bytes: bool = False


TARGETS = {
    "velocity": Target(
        velocity,
        [
            "#set($a = [1, 'b', {'k': 2.5}])#foreach($i in $a)$foreach.count$!{i}#end ${x|'d'}",
            '#macro(m $p)#if($p > 1 && !$q)$p#elseif($s)"#else#end#end#m(3 % 2) #parse("f")¦#define($d)x#end$d',
            "$s.substring(1, 3).replaceAll('o(.)', '$1').split(' ')[0] #set($r = [1..3]) #[[ $ ]]# ## c\n#* c *#",
        ],
        "#set( #if( #end #break #stop #evaluate( #include( .get( .put( .add( .charAt( .repeat( .indexOf( 1e999 -1 *",
    ),
    "durations": Target(
        durations, ["5 minutes and 30 seconds", "1d2h3m4s5ms", "1,5 heures", "3000", "1.5 GiB"], "year week kB 99999999"
    ),
    "regex": Target(
        regex,
        [
            r"(?i)(?<n>a+?|b{1,3}+)\k<n>[\p{L}&&[^x-z]]\Q.\E(?=c)(?<!d)$¦aab.c¦${n}$1\$",
            r"(?xU) \b\h\R\X\x{41}\u0041\0101\cA [\w\-\]] (?>a*)\1\G\Z # c¦é A¦$0",
        ],
        r"\p{IsLatin} \P{InGreek} \p{javaLowerCase} \N{SPACE} (?<= (?s: {99999} \uD83D && [^",
    ),
    "dates": Target(
        dates,
        [
            "EEE, dd MMM yyyy HH:mm:ss zzz¦Tue, 15 Jun 2021 08:00:00 GMT¦en_US",
            "yyyy-MM-dd'T'HH:mm:ss.SSSXXX¦2021-03-04T05:06:07.123+02:00¦fr",
            "YY w u F W D k K h a G Z¦21 9 4 1 1 63 24 0 12 PM BC -0500",
            "yyyy-MM-dd[ HH:mm VV O]¦2021-03-04 05:06 Europe/Paris GMT+1",
            "EPOCH¦1614834367000",
        ],
        "999999999 - zzzz EST de_CH ''",
    ),
    "selectors": Target(
        selectors,
        [
            "div#a.b > p:nth-child(2n+1) ~ a[href^='x'], *|t¦<div id=a class=b><p>1<a href=x>2</a></div>",
            ":has(> b):not([^d]):contains(x):matches(\\d+):eq(0)¦<pre>\n<b>x1</b></pre><svg><g/></svg><![CDATA[c]]>",
            "*¦<!doctype html><template><i>&#1;&amp</template><base href=//[><a href=b><noscript><br/><!-- c -->",
        ],
        ":matchText :root :empty :containsOwn( :nth-last-of-type( :lt( ~= *= <table> <select> <frameset> &#x",
    ),
    "sitemaps": Target(
        sitemaps,
        [
            '<?xml version="1.0" encoding="UTF-8"?><urlset><url><loc>http://a/?a&b</loc>'
            "<lastmod>2024-05-06T07:08:09+01:00</lastmod><priority>0.5</priority></url></urlset>",
            "<rss><channel><item><link>http://a/</link><pubDate>Tue, 15 Jun 2021 08:00 GMT</pubDate></item></channel>",
            '<feed><entry><link href="http://a/"/><updated>2024-05</updated></entry></feed>',
            "http://a/\nhttp://a/b",
        ],
        "<sitemapindex> <sitemap> <!DOCTYPE <![CDATA[ UTF-16 utf-7 idna hex 0000 9999",
        takes_bytes=True,
    ),
    "cron": Target(cron, ["*/5 1-3,7 1 jan-mar mon-fri¦Europe/Paris", "every 6 hours", "@daily"], "every continuous"),
}


def fuzz(name: str, seconds: int, findings: Path) -> None:
    """Never returns: libFuzzer ends the process."""
    import atheris  # type: ignore[import-untyped, import-not-found, unused-ignore]

    target = TARGETS[name]
    seeds = [seed.replace("¦", SEPARATOR) for seed in target.seeds]
    with atheris.instrument_imports(include=["norconex_py"]):
        for seed in seeds:
            target.run(seed)
    corpus, words = findings / name, findings / f"{name}.dict"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed.encode())
    escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in target.words.split())
    words.write_text("".join(f'"{word}"\n' for word in escaped), "ascii")
    options = [f"-max_total_time={seconds}", "-max_len=400", "-timeout=10", "-rss_limit_mb=1500", f"-dict={words}"]
    errors = "surrogateescape" if target.takes_bytes else "ignore"
    atheris.Setup(
        [sys.argv[0], str(corpus), f"-artifact_prefix={corpus}-", *options],
        lambda data: target.run(data.decode("utf-8", errors)),
    )
    atheris.Fuzz()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PARSER", help=f"of {', '.join(TARGETS)}; by default all")
    parser.add_argument("--seconds", type=int, default=20, help="for each parser")
    parser.add_argument("--findings", type=Path, help="a folder for the corpus and for inputs that fail")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if unknown := set(args.names) - set(TARGETS):
        parser.error(f"no such parser: {', '.join(sorted(unknown))}")
    findings = args.findings or Path(tempfile.mkdtemp(prefix="norconex-py-fuzz-"))
    if args.child:
        fuzz(args.names[0], args.seconds, findings)
    failures = 0
    for name in args.names or TARGETS:
        command = [sys.executable, __file__, name, "--child", f"--seconds={args.seconds}", f"--findings={findings}"]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
        lines = done.stdout.splitlines()
        failures += done.returncode != 0
        print(f"{name}: FAILED" if done.returncode else f"{name}: {lines[-1]}", flush=True)
        if done.returncode:
            print(*(line for line in lines[-30:] if not line.startswith("#")), sep="\n", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
