"""The tables hold what Java 17 gives. Instants are milliseconds since 1970."""

from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from norconex_py.java.dates import DateFormatError, DateTimeFormatter, SimpleDateFormat, zone_of

WRITTEN = [
    ("yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "", "UTC", 1615277109087, "2021-03-09T08:05:09.087Z"),
    ("y yy yyy yyyyy", "", "UTC", 1615277109087, "2021 21 2021 02021"),
    ("M MM MMM MMMM LLL", "", "UTC", 1615277109087, "3 03 Mar March Mar"),
    ("E EEEE u", "", "UTC", 1615277109087, "Tue Tuesday 2"),
    ("G D F w W", "", "UTC", 1615277109087, "AD 68 2 11 2"),
    ("h K k a", "", "UTC", 1615277109087, "8 8 8 AM"),
    ("S SSSS", "", "UTC", 1615277109087, "87 0087"),
    ("h 'o''clock' ''", "", "UTC", 1615277109087, "8 o'clock '"),
    ("z zzzz Z", "", "UTC", 1615277109087, "UTC Coordinated Universal Time +0000"),
    ("z zzzz Z X XX XXX", "", "America/New_York", 1615277109087, "EST Eastern Standard Time -0500 -05 -0500 -05:00"),
    ("z zzzz Z X XX XXX", "", "America/New_York", 1625277109087, "EDT Eastern Daylight Time -0400 -04 -0400 -04:00"),
    ("z zzzz Z X XX XXX", "", "Asia/Kolkata", 1615277109087, "IST India Standard Time +0530 +05 +0530 +05:30"),
    ("YYYY-ww yyyy", "", "UTC", 1609459200000, "2021-01 2021"),
    ("YYYY-ww yyyy", "de_DE", "UTC", 1609459200000, "2020-53 2021"),
    ("h K k a", "", "UTC", 0, "12 0 24 AM"),
    ("EEEE d MMMM yyyy", "fr", "UTC", 1615277109087, "mardi 9 mars 2021"),
    ("EEEE d MMMM yyyy", "de_DE", "UTC", 1615277109087, "Dienstag 9 März 2021"),
    ("EEEE d MMMM yyyy", "es", "UTC", 1615277109087, "martes 9 marzo 2021"),
    ("EEEE d MMMM yyyy", "pt_BR", "UTC", 1615277109087, "terça-feira 9 março 2021"),
    ("EEEE d MMMM yyyy", "ru", "UTC", 1615277109087, "вторник 9 марта 2021"),
    ("EEEE d MMMM yyyy", "ja", "UTC", 1615277109087, "火曜日 9 3月 2021"),
    ("MMMM", "ru", "UTC", 1615277109087, "март"),
    ("yyyy-MM-dd G", "", "UTC", -12219292800001, "1582-10-04 AD"),
    ("yyyy-MM-dd G", "", "UTC", -70000000000000, "0250-10-19 BC"),
    ("yyyy-MM-dd", "", "UTC", 400000000000000, "14645-06-30"),
]
READ = [
    ("yyyy-MM-dd", "", "UTC", "2021-03-09", 1615248000000),
    ("yyyy-MM-dd", "", "UTC", "2021-3-9 and more", 1615248000000),
    ("yyyy-MM-dd", "", "UTC", "2021-14-35", 1646611200000),
    ("yyyy-MM-dd", "", "UTC", "2021-00-00", 1606694400000),
    ("yyyy-MM-dd", "", "UTC", " 2021- 03-09", 1615248000000),
    ("yyyy-MM-dd", "", "UTC", "21-03-09", -61498828800000),
    ("yyyy-MM-dd", "", "UTC", "2021/03/09", None),
    ("yyyy-MM-dd", "", "UTC", "2021-03", None),
    ("yyyy-MM-dd", "", "UTC", "", None),
    ("yyyy-MM-dd", "", "UTC", "1582-10-04", -12219379200000),
    ("yyyyMMddHHmm", "", "UTC", "202103090805", 1615277100000),
    ("yyyyMMdd", "", "UTC", "202103", None),
    ("dd/MM/yy", "", "UTC", "09/03/2021", 1615248000000),
    ("d MMM yyyy", "", "UTC", "9 MARCH 2021", 1615248000000),
    ("d MMMM yyyy", "", "UTC", "9 mar 2021", 1615248000000),
    ("d MMM yyyy", "", "UTC", "9 03 2021", None),
    ("h:mm a", "", "UTC", "12:30 AM", 1800000),
    ("h:mm a", "", "UTC", "12:30 pm", 45000000),
    ("HH:mm", "", "UTC", "24:00", 86400000),
    ("ss.SSS", "", "UTC", "01.5", 1005),
    ("ss.SSS", "", "UTC", "01.123456", 124456),
    ("EEE, dd MMM yyyy HH:mm:ss zzz", "", "UTC", "Mon, 15 Jun 2021 08:30:00 GMT", 1623745800000),
    ("HH:mm z", "", "UTC", "08:00 PDT", 54000000),
    ("HH:mm z", "", "UTC", "08:00 GMT+5:30", 9000000),
    ("HH:mm z", "", "UTC", "08:00 Eastern Standard Time", 46800000),
    ("HH:mm Z", "", "UTC", "08:00 -0130", 34200000),
    ("HH:mm Z", "", "UTC", "08:00 +01:00", None),
    ("HH:mmX", "", "UTC", "08:00+01:30", 25200000),
    ("HH:mmXXX", "", "UTC", "08:00+01:30", 23400000),
    ("HH:mmXXX", "", "UTC", "08:00Z", 28800000),
    ("yyyy-DDD", "", "UTC", "2020-060", 1582934400000),
    ("YYYY-MM-dd", "", "UTC", "2021-03-09", 1609027200000),
    ("YYYY-ww-u", "", "UTC", "2021-10-2", 1614643200000),
    ("yyyy G", "", "UTC", "44 BC", -63524304000000),
    ("yyyy-MM-dd HH:mm", "", "America/New_York", "2021-03-14 02:30", 1615707000000),
    ("yyyy-MM-dd HH:mm", "", "America/New_York", "2021-11-07 01:30", 1636266600000),
    ("yyyy-MM-dd HH:mm", "", "America/New_York", "2021-07-01 12:00", 1625155200000),
    ("d MMMM yyyy", "fr", "UTC", "1 AOÛT 2021", 1627776000000),
    ("d MMM yyyy", "fr", "UTC", "9 févr. 2021", 1612828800000),
    ("d MMMM yyyy", "de", "UTC", "9 March 2021", None),
]
READ_STRICTLY = [
    ("yyyy-MM-dd", "2021-03-09", 1615248000000),
    ("yyyy-MM-dd", "2021-3-9", None),
    ("yyyy-MM-dd", "2021-03-09 ", None),
    ("yyyy-MM-dd", "2021-02-31", 1614470400000),
    ("yyyy-MM-dd", "2021-02-32", None),
    ("yyyy-MM-dd", "2021-13-01", None),
    ("d MMM yyyy", "9 Mar 2021", 1615248000000),
    ("d MMM yyyy", "9 mar 2021", None),
    ("d MMM yyyy", "9 March 2021", None),
    ("dd/MM/yy", "09/03/99", 4076697600000),
    ("yyyy-MM", "2021-03", None),
    ("uuuu-DDD", "2020-060", 1582934400000),
    ("yyyyMMddHHmmss", "20210309080509", 1615277109000),
    ("yyyy-MM-dd['T'HH:mm]", "2021-03-09", 1615248000000),
    ("yyyy-MM-dd['T'HH:mm]", "2021-03-09T08:05", 1615277100000),
    ("yyyy-MM-dd HH:mm:ss.SSS", "2021-03-09 08:05:09.087", 1615277109087),
    ("yyyy-MM-dd HH:mm:ss.SSS", "2021-03-09 08:05:09.08", None),
    ("yyyy-MM-dd HH:mm", "2021-03-09 24:00", 1615334400000),
    ("yyyy-MM-dd HH:mm", "2021-03-09 24:01", None),
    ("yyyy-MM-dd HH:mmXXX", "2021-03-09 08:05+01:30", 1615271700000),
    ("yyyy-MM-dd HH:mmX", "2021-03-09 08:05Z", 1615277100000),
    ("yyyy-MM-dd HH:mm Z", "2021-03-09 08:05 -0500", 1615295100000),
    ("yyyy-MM-dd HH:mm VV", "2021-03-09 08:05 Asia/Tokyo", 1615244700000),
    ("yyyy-MM-dd HH:mm O", "2021-03-09 08:05 GMT+8", 1615248300000),
    ("EEE, dd MMM yyyy HH:mm:ss z", "Tue, 15 Jun 2021 08:30:00 GMT", 1623745800000),
    ("EEE, dd MMM yyyy HH:mm:ss z", "Mon, 15 Jun 2021 08:30:00 GMT", None),
]

patterns = st.lists(st.sampled_from([*"GyYMLwWDdFEuaHkKhmsSzZXq'[] -", "MMM", "yy"]), max_size=6).map("".join)
scraps = st.lists(
    st.sampled_from(["1", "20", "999999999", "-", " ", "Mar", "Tue", "PM", "GMT", "+01", "Z"]), max_size=6
)


@pytest.mark.parametrize(("pattern", "locale", "zone", "instant", "expected"), WRITTEN)
def test_writes_what_java_writes(pattern, locale, zone, instant, expected):
    assert SimpleDateFormat(pattern, locale, zone_of(zone)).format(instant) == expected


@pytest.mark.parametrize(("pattern", "locale", "zone", "text", "expected"), READ)
def test_reads_as_leniently_as_java(pattern, locale, zone, text, expected):
    assert SimpleDateFormat(pattern, locale, zone_of(zone)).parse(text) == expected


@pytest.mark.parametrize(("pattern", "text", "expected"), READ_STRICTLY)
def test_the_strict_formatter_reads_what_javas_does(pattern, text, expected):
    zoned = pattern[-1] in "XZVOz"
    moment = DateTimeFormatter(pattern).parse(text, None if zoned else UTC)
    assert (moment and round(moment.timestamp() * 1000)) == expected


def test_the_strict_formatter_reads_a_twelve_hour_clock_and_takes_the_given_zone():
    tokyo = zone_of("Asia/Tokyo")
    moment = DateTimeFormatter("d MMMM yyyy h:mm a XXX").parse("4 May 2026 9:42 PM +01:00", tokyo)
    assert moment == datetime(2026, 5, 4, 21, 42, tzinfo=tokyo)


@pytest.mark.parametrize("pattern", [None, "", "EPOCH", "epoch"])
def test_epoch(pattern):
    epoch = SimpleDateFormat(pattern)
    assert epoch.format(-5) == "-5"
    assert [epoch.parse(text) for text in ("12", "-1", "1.5", "", "9" * 19)] == [12, None, None, None, None]
    assert DateTimeFormatter(pattern).parse("1000", UTC) == datetime(1970, 1, 1, 0, 0, 1, tzinfo=UTC)


@pytest.mark.parametrize("years_ahead", [-79, 0, 19])
def test_two_digits_name_a_year_from_80_back_to_20_ahead(years_ahead):
    year = date.today().year + years_ahead
    instant = SimpleDateFormat("yy", zone=UTC).parse(f"{year % 100:02}")
    assert instant == datetime(year, 1, 1, tzinfo=UTC).timestamp() * 1000


@pytest.mark.parametrize("text", ["9 dec 2021", "9 dec. 2021", "9 december 2021"])
def test_an_abbreviation_is_read_with_or_without_its_dot(text):
    assert SimpleDateFormat("d MMM yyyy", "nl", UTC).parse(text) == 1639008000000


@pytest.mark.parametrize(
    ("kind", "pattern", "locale", "cause"),
    [
        (SimpleDateFormat, "yyyy-MM-ddTHH", None, "T is not a pattern letter"),
        (SimpleDateFormat, "yyyy 'at", None, "never closed"),
        (SimpleDateFormat, "XXXX", None, "at most three"),
        (SimpleDateFormat, "yyyy", "French", "not a known locale"),
        (SimpleDateFormat, "yyyy", "th_TH", "calendar"),
        (DateTimeFormatter, "yyyy QQ", None, '"QQ" is not supported'),
        (DateTimeFormatter, "[" * 51, None, "optional sections"),
    ],
)
def test_bad_patterns_and_locales_are_refused_at_once(kind, pattern, locale, cause):
    with pytest.raises(DateFormatError, match=cause):
        kind(pattern, locale)


@pytest.mark.parametrize(("name", "hours"), [("Z", 0), ("+05:30", 5.5), ("GMT-5", -5), ("Asia/Tokyo", 9)])
def test_zones(name, hours):
    assert datetime(2021, 1, 1, tzinfo=zone_of(name)).utcoffset() == timedelta(hours=hours)


@pytest.mark.parametrize("name", ["", "Mars/Olympus", "+19:00", "../UTC", "Europe"])
def test_unknown_zones(name):
    with pytest.raises(DateFormatError, match="not a time zone"):
        zone_of(name)


@given(
    st.integers(-(10**14), 10**15),
    st.sampled_from(["en", "fr", "de_DE", "ru", "ja"]),
    st.sampled_from(["UTC", "America/St_Johns", "Asia/Tokyo"]),
)
def test_what_is_written_reads_back(instant, locale, zone):
    dates = SimpleDateFormat("G yyyy MMMM d EEE hh:mm:ss.SSS a Z", locale, zone_of(zone))
    written = dates.format(instant)
    # An offset is written without its seconds, which local mean time has.
    assert abs(dates.parse(written) - instant) < 60_000


@given(st.datetimes(datetime(1583, 1, 1), timezones=st.just(UTC)))
def test_both_kinds_agree_with_pythons_calendar(moment):
    moment = moment.replace(microsecond=0)
    text, pattern = moment.strftime("%Y-%m-%d %H:%M:%S"), "yyyy-MM-dd HH:mm:ss"
    assert SimpleDateFormat(pattern, zone=UTC).parse(text) == moment.timestamp() * 1000
    assert DateTimeFormatter(pattern).parse(text, UTC) == moment


@given(patterns, scraps.map("".join))
def test_any_text_is_a_date_or_none(pattern, text):
    try:
        lenient = SimpleDateFormat(pattern, zone=zone_of("Europe/Paris"))
        instant = lenient.parse(text)
        assert instant is None or isinstance(lenient.format(instant), str)
        assert isinstance(DateTimeFormatter(pattern).parse(text, UTC), datetime | None)
    except DateFormatError as error:
        assert pattern in str(error)
