"""Lists as people save them. The parser is called directly, since a command for each would take a second."""

import pytest

from tabyard.errors import TabyardError
from tabyard.features.bulk.url_list import parse_url_list

pytestmark = pytest.mark.unit

A, B = "https://a.example/x", "b.example/y?q=1"


def urls_in(content, column=None):
    entries = parse_url_list(content if isinstance(content, bytes) else content.encode(), "list", column).entries
    return [f"bad line {entry.line}" if entry.problem else entry.text for entry in entries]


@pytest.mark.parametrize(
    "content",
    [
        f"{A}\n{B}",
        f"\ufeffURL\r\n\r\n  {A} \r\n\xa0{B}\u200b\r\n\r\n",
        f"{A}\r{B}\r\x1a",
        f"{A}\n{B}\n".encode("utf-16"),
        f"Links, from March\n# {A}\n{A} # the first\n{B}",
        f'"{A}"\n<{B}>',
        f"- [First]({A})\n2. {B}",
        f'name,url\n"Smith, Ada",{A}\n,\n"Two\nlines",{B}\n',
        f"- [First]({A}) - to read\n- [ ] {B}",
        f"title,url\n#1 best seller,{A}\nSecond,{B}",
        f"#,url\n1,{A}\n2,{B}",
        f"sep=;\nMy links;\n;\nPreis;Adresse\n1,5;{A}\n2,5;{B}",
        f"Café,{A}\nThé,{B}".encode("cp1252"),
        f"{A}\tFirst, really\n{B}\tSecond".encode("utf-16"),
        f"{A},First page\n{B},Second",
        f"{A},,\n{B},,",
        f"file,Link,mail\na.pdf,{A},ada@a.example\nfile,Link,mail\nb.pdf,{B},bo@b.example",
        f'title,link\nA,"=HYPERLINK(""{A}"",""A"")"\nB,{B}\nC,',
        f"| Name | URL |\n| A | {A} |\n| B | {B} |",
    ],
)
def test_the_same_two_urls(content):
    assert urls_in(content) == [A, B]


def test_commas_stay_in_the_urls_of_a_plain_list():
    paris = "https://a.example/Paris,_Texas"
    assert urls_in(f"{paris}\n{A}") == [paris, A]
    assert urls_in(f"url\n{paris}") == urls_in(f'"{paris}"') == [paris]
    assert urls_in(paris, column="1") == ["https://a.example/Paris"]


def test_a_bad_line_is_an_error_of_its_own():
    content = f"htps:/a.example/x\n{A}\nTotal\n{A} two\n{A}é".encode("cp1252")
    assert urls_in(content) == ["bad line 1", A, "bad line 3", "bad line 4", "bad line 5"]
    assert urls_in(f"name,url\nA,{A},b\nB,{B}\n{A}") == ["bad line 2", B, A]
    assert urls_in(f"First page - {A}\n{B}") == ["bad line 1", B]


def test_a_url_in_another_column_is_remarked_on():
    remarks = parse_url_list(f"url,notes\n{A},a\n,{B}".encode(), "list", None).notes
    assert "Left out line 3, whose URL is in another column." in remarks


@pytest.mark.parametrize(
    ("content", "column", "named"),
    [
        (f"{A},First\n{B},Second", None, "may be one URL or several columns"),
        (f"{A}, {B}", None, "columns 1 and 2"),
        (f"name,url\nA,{A}", "link", 'no column "link"'),
        (f'name,url\n"A,{A}\nB,{B}', None, "line 2"),
        ("url\n\n", None, "has no URL"),
        (b"", None, "has no URL"),
        (b"PK\x03\x04", None, "Save it as CSV"),
    ],
)
def test_what_cannot_be_told_is_named(content, column, named):
    with pytest.raises(TabyardError, match=named):
        urls_in(content, column)
