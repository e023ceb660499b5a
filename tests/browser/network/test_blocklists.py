"""`tabyard blocklist update`, on small made-up lists."""

import gzip

import pytest

from tabyard.browser.network.tracker_blocking import Trackers
from tabyard.errors import TabyardError

pytestmark = pytest.mark.unit

HOSTS = """# Made up, für Tests
127.0.0.1 localhost localhost.localdomain
255.255.255.255 broadcasthost
::1 ip6-localhost
0.0.0.0 0.0.0.0
0.0.0.0\tAds.One.test  two.test # both
192.168.1.5 printer.test
bare.test
"""
ADBLOCK = """[Adblock Plus 2.0]
! Title: made up
||three.test^
||four.test^$third-party
||path.test/ads/
||some.test^$domain=news.test
||spared.test^
@@||spared.test^
banner.gif
news.test##.advert
"""


def listed(data):
    return (data / "blocklist.txt").read_text().splitlines()[1:]


def test_a_path_and_a_url_replace_the_list(cli, data, tmp_path, site):
    (tmp_path / "hosts").write_text(HOSTS)
    url = site.file("/list.txt", ADBLOCK.encode(), "text/plain")
    assert "Wrote 5 hosts" in cli("blocklist", "update", tmp_path / "hosts", url)
    assert listed(data) == ["ads.one.test", "bare.test", "four.test", "three.test", "two.test"]
    is_tracker = Trackers(data).is_third_party
    assert [is_tracker(host, ["news.test"]) for host in ("eu.ads.one.test", "one.test")] == [True, False]
    cli("blocklist", "update", "--blocklists", url)
    assert listed(data) == ["four.test", "three.test"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", [HOSTS, ADBLOCK, "0.0.0.0 first.test"], ids=["hosts", "adblock", "one-row"])
def test_a_list_as_windows_saves_it(cli, data, tmp_path, text, encoding):
    (path := tmp_path / "list.txt").write_text(text)
    cli("blocklist", "update", path)
    clean = listed(data)
    path.write_text(text, encoding=encoding, newline="\r\n")
    cli("blocklist", "update", path)
    assert listed(data) == clean


@pytest.mark.parametrize("bad", ["missing", "folder", "empty", "packed", "web-page", "not-found", "cut-short"])
def test_a_bad_source_is_named_and_leaves_the_list_whole(cli, data, tmp_path, site, bad):
    (tmp_path / "good").write_text("0.0.0.0 old.test")
    cli("blocklist", "update", tmp_path / "good")
    (tmp_path / "good").write_text("0.0.0.0 new.test")
    (tmp_path / "folder").mkdir()
    (tmp_path / "empty").touch()
    (tmp_path / "packed").write_bytes(gzip.compress(HOSTS.encode() * 9, mtime=0))
    urls = {
        "web-page": site.page("<h1>Sign in to the Wi-Fi</h1>"),
        "not-found": site.url + "/gone",
        "cut-short": site.file("/cut", HOSTS.encode(), "text/plain", Content_Length=9999),
    }
    source = urls.get(bad, str(tmp_path / bad))
    with pytest.raises(TabyardError) as refusal:
        cli("blocklist", "update", tmp_path / "good", source)
    assert source in refusal.value.message
    assert listed(data) == ["old.test"]
