"""A billing portal with a sign-in and a paged list of invoices, on a test's `site`."""

from urllib.parse import parse_qsl, urlsplit

INVOICES = {"acme": 23, "globex": 7, "initech": 41}
PASSWORD = "portal-pass-1"
_PER_PAGE = 10
_SIGN_IN = b"""<title>Sign in</title><form method=post action=/login><label>Account <input name=account></label>
<label>Password <input name=password type=password></label><button>Sign in</button></form>"""


def serve_portal(site):
    """Returns its address. Every invoice comes as invoice.pdf, and holds its own number."""

    def account_of(request):
        return (request.headers.get("Cookie") or "").partition("account=")[2].split(";")[0]

    def query_of(request):
        return dict(parse_qsl(urlsplit(request.path).query))

    def login(request):
        form = dict(parse_qsl(request.body.decode()))
        if form.get("account") in INVOICES and form.get("password") == PASSWORD:
            request.reply(b"", 303, {"Location": "/invoices", "Set-Cookie": f"account={form['account']}"})
        else:
            request.reply(b"<p role=alert>Wrong password</p>" + _SIGN_IN)

    def invoices(request):
        if (account := account_of(request)) not in INVOICES:
            return request.reply(_SIGN_IN)
        page, total = int(query_of(request).get("page", 1)), INVOICES[account]
        numbers = [f"{account.upper()}-{n + 1:03}" for n in range(total)][(page - 1) * _PER_PAGE : page * _PER_PAGE]
        rows = "".join(f"<tr><td>{each}<td>12.50<td><a href='/pdf?number={each}'>PDF</a>" for each in numbers)
        more = f"<a href='/invoices?page={page + 1}'>Next</a>" if page * _PER_PAGE < total else ""
        request.reply(f"<title>Invoices</title><table><tr><th>Number<th>Total<th>File{rows}</table>{more}".encode())

    def pdf(request):
        headers = {"Content-Type": "application/pdf", "Content-Disposition": "attachment; filename=invoice.pdf"}
        request.reply(query_of(request)["number"].encode(), 200, headers)

    site.routes |= {"/login": login, "/invoices": invoices, "/pdf": pdf}
    return site.url + "/invoices"


def numbers_of(account):
    return [f"{account.upper()}-{n + 1:03}" for n in range(INVOICES[account])]
