"""Cookie and state files as browsers' extensions and editors save them."""

import json

import pytest

from tabyard.errors import InvalidArgument
from tabyard.runtime.sessions.callers.cookie_files import as_cookies_txt, as_storage_state, count_expired, parse_login

pytestmark = pytest.mark.unit

LATER = 4102444800
ROWS = f"""#HttpOnly_shop.test\tFALSE\t/\tTRUE\t0\tsid\ta=b#c
.shop.test\tTRUE\t/cart\tFALSE\t{LATER}\tname\tZoë
shop.test\tFALSE\t/\tFALSE\t0\tempty\t
"""
FIELDS = ("name", "value", "domain", "path", "secure", "httpOnly", "expires")
COOKIES = [
    dict(zip(FIELDS, values, strict=True))
    for values in [
        ("sid", "a=b#c", "shop.test", "/", True, True, -1),
        ("name", "Zoë", ".shop.test", "/cart", False, False, LATER),
        ("empty", "", "shop.test", "/", False, False, -1),
    ]
]


def as_extension(cookie, unit=1):
    expiry = {"expirationDate": cookie["expires"] * unit} if cookie["expires"] > 0 else {"session": True}
    own = {"hostOnly": cookie["domain"][0] != ".", "sameSite": "unspecified", "storeId": None, "id": 1}
    return {name: value for name, value in cookie.items() if name != "expires"} | expiry | own


FILES = {
    "cookies.txt": "# Netscape HTTP Cookie File\n# Do not edit.\n\n" + ROWS,
    "no-header": ROWS,
    "trimmed": ROWS.rstrip(),
    "empty-expiry": ROWS.replace("\t0\t", "\t\t"),
    "no-leading-dot": ROWS.replace("\n.shop", "\nshop").replace("TRUE", "true"),
    "storage-state": json.dumps({"cookies": COOKIES, "origins": []}, indent=2, ensure_ascii=False),
    "expiry-0": json.dumps({"cookies": COOKIES}).replace("-1", "0"),
    "extension": json.dumps(list(map(as_extension, COOKIES)), indent=4),
    "milliseconds": json.dumps([as_extension(cookie, 1000) for cookie in COOKIES]),
    "trailing-tabs": ROWS.replace("\n", "\t \n"),
    "all-quoted": "".join('"' + row.replace("\t", '"\t"') + '"\n' for row in ROWS.splitlines()),
    "selenium": json.dumps(COOKIES).replace('"expires"', '"expiry"'),
    "other-spellings": json.dumps(COOKIES).replace("httpOnly", "http_only").replace("expires", "Expires"),
    "padded": json.dumps(COOKIES).replace('"sid"', '" sid "'),
    "fenced": f"```json\n{json.dumps(COOKIES, indent=2)}\n```\n",
    "commented": f"// From the shop\n# in March\n/* by Ada */\n{json.dumps(COOKIES)}",
}


@pytest.mark.parametrize("kind", FILES)
def test_every_way_of_saving_gives_the_same_login(kind):
    for encoding, mark in [("utf-8", ""), ("utf-8", "\ufeff"), ("utf-16-le", "\ufeff"), ("utf-16-be", "\ufeff")]:
        for line_end in ("\n", "\r\n", "\r"):
            content = (mark + FILES[kind].replace("\n", line_end)).encode(encoding)
            assert parse_login(content, kind) == {"cookies": COOKIES, "local_storage": {}}, (encoding, mark, line_end)


def test_an_expired_cookie_stays_expired():
    cookies = [{"name": "sid", "value": '"a"', "domain": "shop.test", "expiry": each} for each in (1000, LATER, None)]
    login = parse_login(json.dumps(cookies).encode(), "file")
    assert ([cookie["expires"] for cookie in login["cookies"]], count_expired(login)) == ([1000, LATER, -1], 1)


@pytest.mark.parametrize("write", [as_cookies_txt, as_storage_state])
def test_what_is_exported_reads_back(write):
    storage = {"https://shop.test": {"token": '"é\n'}} if write is as_storage_state else {}
    login = parse_login(write({"cookies": COOKIES, "local_storage": storage}).encode(), "file")
    assert [{name: cookie[name] for name in FIELDS} for cookie in login["cookies"]] == COOKIES
    assert login["local_storage"] == storage


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no cookie"),
        (b"# Netscape HTTP Cookie File\n", "holds no cookie"),
        (ROWS.expandtabs().encode(), "line 1 of .*tabs into spaces"),
        (b"sid=a=b#c; theme=dark", "line 1 of .*Cookie header"),
        (b"Your cookies:\n" + FILES["extension"].encode(), "line 1 of .*text above the JSON"),
        (ROWS.replace("a=b#c", "a=b#c\tmore").encode(), "line 1 of .*seven fields"),
        (FILES["selenium"].replace("}]", "},]").encode(), "Remove the comma"),
        (ROWS.encode("cp1252"), "Save it as UTF-8"),
        (ROWS.replace(str(LATER), "soon").encode(), "cookies 2 expires"),
        (FILES["storage-state"][:-30].encode(), "not valid JSON"),
        (b'[{"name": "sid", "value": "a=b#c"}]', "cookies 1 domain"),
        (b'{"cookies": [], "origins": [{"origin": "file:///"}]}', "origins 1 origin"),
        (b"[" * 100_000, "not valid JSON"),
    ],
    ids=range(13),
)
def test_a_bad_file_is_explained_without_its_values(content, message):
    with pytest.raises(InvalidArgument, match=message) as refusal:
        parse_login(content, "saved.txt")
    assert "saved.txt" in refusal.value.message
    assert "a=b#c" not in refusal.value.message


@pytest.mark.parametrize("is_cross_site", [False, True])
def test_playwrights_partition_key_survives_both_ways(is_cross_site):
    cookie = COOKIES[0] | {"partitionKey": "https://shop.test", "_crHasCrossSiteAncestor": is_cross_site}
    login = parse_login(json.dumps({"cookies": [cookie]}).encode(), "state.json")
    assert login["cookies"][0]["partitionKey"]["hasCrossSiteAncestor"] is is_cross_site
    assert json.loads(as_storage_state(login))["cookies"] == [cookie | {"sameSite": "Lax"}]
