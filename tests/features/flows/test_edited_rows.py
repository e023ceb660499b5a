"""A rows file that is edited between runs: no row is sent twice, and none is skipped without a word."""

import json
from urllib.parse import parse_qsl

import pytest

from tabyard.features.flows.rows.cell_normalization import DECIMAL_MARKS, is_mangled, loose_form
from tests.support.command_line import shell_in

pytestmark = [pytest.mark.long, pytest.mark.starts_first]

VARIABLES = {
    "name": {},
    "amount": {"type": "number", "default": ""},
    "day": {"type": "date", "default": ""},
    "code": {"secret": True, "default": ""},
}


class Payments:
    """Runs a flow that sends each row to the site."""

    def __init__(self, shell, site):
        self.shell, self.site = shell, site
        site.page("<p role=status>Paid.</p>", "/paid")
        fields = "".join(f"<input name={name} aria-label={name}>" for name in VARIABLES)
        self.form = f"<form method=post action=/paid>{fields}<button>Pay</button></form>"
        fills = [{"do": "fill", "element": {"role": "textbox", "name": n}, "value": f"{{{{{n}}}}}"} for n in VARIABLES]
        pay = {"do": "click", "element": {"role": "button", "name": "Pay"}, "expect": {"text": "Paid."}}
        steps = [{"do": "open", "value": site.page(self.form, "/form")}, *fills, pay]
        flow = {"version": 1, "name": "pay", "variables": VARIABLES, "steps": steps}
        (shell.directory / "pay.yaml").write_text(json.dumps(flow))

    def open_for(self, rows):
        """The form loads so many more times. Later rows fail with nothing sent."""
        answers = iter([200] * rows)
        self.site.routes["/form"] = lambda request: request.reply(self.form.encode(), next(answers, 503))

    def run(self, rows, *flags, file="rows.csv"):
        """Returns what arrived, and the lines in doubt; or the error."""
        if rows:
            (self.shell.directory / file).write_text(rows)
        self.site.requests.clear()
        done = self.shell.run("replay", "pay.yaml", "--rows", file, "--parallel", "1", "--json", *flags)
        arrived = [" ".join(v for _, v in parse_qsl(each.body.decode())) for each in self.site.hits("/paid")]
        summary = json.loads(done.stdout or "{}")
        return arrived, summary.get("lines_in_doubt", done.stdout + done.stderr)


@pytest.fixture
def payments(tmp_path, site):
    with shell_in(tmp_path) as shell:
        yield Payments(shell, site)


def test_rows_that_differ_only_in_a_secret_are_told_apart(payments):
    assert payments.run("name,code\nAda,AAAA\nAda,BBBB\n") == (["Ada AAAA", "Ada BBBB"], [])
    assert payments.run("name,code\nAda,NEW1\nAda,BBBB\nAda,AAAA\n") == (["Ada NEW1"], [])
    # A new voucher, or the same row with a new password?
    assert payments.run("name,code\nAda,NEW1\nAda,NEW2\nAda,AAAA\n") == ([], [3])
    arrived, error = payments.run("", "--data-dir", payments.shell.home / "elsewhere")
    assert (arrived, "needs the store key" in error) == ([], True)
    assert "BBBB" not in (payments.shell.directory / "rows.pay.journal").read_text().partition("\n")[2]


def test_a_row_that_changes_how_the_others_are_read_does_not_resend_them(payments):
    first = payments.run("name;amount;day\nAda;1.250;03/04/2031\nBea;0.5;25/04/2031\n")
    assert first == (["Ada 1.250 2031-04-03", "Bea 0.5 2031-04-25"], [])
    assert payments.run("name;amount;day\nAda;1.250;03/04/2031\nBob;12,50;04/25/2031\n") == (
        ["Bob 12.50 2031-04-25"],
        [],
    )


def test_a_number_that_nothing_settles_is_refused(payments):
    arrived, error = payments.run("name;amount\nBea;7\nAda;1.250\n")
    assert (arrived, "line 3: amount: 1.250 could have decimals or thousands" in error) == ([], True)
    assert payments.run("name;amount\nAda;1.2500\n") == (["Ada 1.2500"], [])


def test_a_file_that_a_spreadsheet_saved_again_resends_nothing(payments):
    rows = "name,amount,day\nAda,42.50,2031-03-25\n007,7.00,\n4111111111111111,1,\n"
    assert len(payments.run(rows)[0]) == 3
    saved = "Day;Name;Amount;Note\n;Eve;2;\n;4,11111E+15;1;\n;7;7;\n25.03.2031;Ada;42,5;checked\n"
    assert payments.run(saved, "--data-dir", payments.shell.home / "elsewhere") == (["Eve 2"], [3, 4])
    arrived, error = payments.run("", "--again", "3-4")
    assert (arrived, "its last digits are lost" in error) == ([], True)
    assert payments.run("", "--again", "3-4", "--as-written", "3") == (["4,11111E+15 1", "7 7"], [])


def test_equal_rows_are_counted_and_told_apart_by_their_other_cells(payments):
    assert payments.run("name,month\nAda,May\nAda,May\nBea,May\n") == (["Ada", "Ada", "Bea"], [])
    assert payments.run("name,month\nAda,June\nAda,May\nBea,June\nAda,May\nAda,May\n") == (["Ada", "Ada"], [4])


def test_removing_one_of_two_equal_rows_does_not_pass_the_unsent_one_off_as_done(payments):
    payments.open_for(1)
    assert payments.run("name\nAda\nAda\n") == (["Ada"], [])
    payments.open_for(9)
    assert payments.run("name\nAda\n") == ([], [2])


def test_rows_that_were_sent_from_the_results_file_are_not_sent_again(payments):
    payments.open_for(1)
    assert payments.run("name\nAda\nAda\n") == (["Ada"], [])
    payments.open_for(9)
    results = payments.shell.directory / "rows.pay.results.csv"
    assert payments.run("", file=results.name) == (["Ada"], [])
    header, *rows = results.read_text().splitlines()
    cut = next(n for n, row in enumerate(rows) if ",failed," in row)
    assert payments.run("\n".join([header, *rows[cut:], *rows[:cut]]), file=results.name) == ([], [])
    arrived, error = payments.run("")
    assert (arrived, "continued from rows.pay.results.csv" in error) == ([], True)


def test_a_killed_run_leaves_no_results_that_call_a_sent_row_unsent(payments, site):
    payments.open_for(0)
    assert payments.run("name\nAda\n") == ([], [])
    payments.open_for(1)
    site.routes["/paid"] = lambda request: request.hold()
    with payments.shell.start("replay", "pay.yaml", "--rows", "rows.csv") as run, site.arrived:
        has_arrived = site.arrived.wait_for(lambda: site.hits("/paid"), 90)
        run.kill()
    assert has_arrived
    assert not (payments.shell.directory / "rows.pay.results.csv").exists()
    assert payments.run("") == ([], [2])


def test_a_card_number_for_all_rows_stays_out_of_the_journal(payments):
    flags = ("--var", "name=4111111111111111")
    assert payments.run("amount\n1\n", *flags) == (["4111111111111111 1"], [])
    assert payments.run("amount\n2\n1\n", *flags) == (["4111111111111111 2"], [])
    assert "4111111111111111" not in (payments.shell.directory / "rows.pay.journal").read_text()


def look_alike(one, other):
    return any(loose_form(one, a) == loose_form(other, b) for a in DECIMAL_MARKS for b in DECIMAL_MARKS)


@pytest.mark.unit
@pytest.mark.parametrize(
    ("written", "saved"),
    [
        ("00420", "420"),
        ("+4930123", "4930123"),
        ("1.250", "1.25"),
        ("1.250", "1250"),
        ("$1,200.50", "1200,5"),
        ("50%", "0.5"),
        ("4111111111111111", "4111111111111110"),
        ("2031-03-04", "3/4/31"),
        ("4 March 2031", "04.03.2031"),
        ("2031-03-04 09:30:00", "3/4/2031 9:30"),
        ("09:30", "9:30:00 AM"),
        ("true", "WAHR"),
        ("Zoe\u0308  Jr", "Zoë Jr"),
    ],
)
def test_what_a_spreadsheet_makes_of_a_cell_looks_like_it(written, saved):
    assert look_alike(written, saved)


@pytest.mark.unit
@pytest.mark.parametrize(
    ("one", "other"),
    [("1", "10"), ("1", "1000"), ("5", "-5"), ("100000123", "100000124"), ("1 Main St", "1 High St"), ("", "no")],
)
def test_other_values_do_not_look_alike(one, other):
    assert not look_alike(one, other)
    assert not is_mangled(one)
