import json

import pytest

from tests.support.crawling import Job


def test_an_option_may_stand_between_the_config_and_what_follows_it(tmp_path):
    job, page = Job(tmp_path, "http://127.0.0.1"), tmp_path / "page.html"
    page.write_text("<p>Words</p>")
    assert json.loads(job.main("import", "--json", str(page)).out)[0]["content"].strip() == "Words"
    assert "2 of 2 configs passed" in job.main("configcheck", "--strict", str(job.config)).out


def test_a_second_config_is_not_passed_over(tmp_path):
    run = Job(tmp_path, "http://127.0.0.1").main("status", "-c", "other.xml")
    assert run.code == 2
    assert "Name one config, and not both other.xml and" in run.err


@pytest.mark.parametrize("command", ["explain", "import", "adopt"])
def test_a_missing_second_argument_is_named(tmp_path, command):
    run = Job(tmp_path, "http://127.0.0.1").main(command)
    assert (run.code, "Name a config file, and then a" in run.err) == (2, True)


def test_crawlers_may_be_listed_with_spaces(tmp_path):
    assert Job(tmp_path, "http://127.0.0.1").main("status", "--crawlers", "site, site").code == 0


def test_an_import_needs_a_file(tmp_path):
    run = Job(tmp_path, "http://127.0.0.1").main("storeimport", "-f", "")
    assert (run.code, "it names no file" in run.err) == (2, True)
