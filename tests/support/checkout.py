"""A checkout with every kind of sensitive field, which its form sends in the URL, and dummy values for them."""

import re
from urllib.parse import parse_qsl, urlsplit

CARD, CVC, EXPIRY, CODE, PIN = "4111111111111111", "737", "11/39", "918273", "8052"
KEY, RECOVERY, PASSWORD = "dummy-key-of-no-known-shape", "lamp-otter-fig", "sunflowers"
SPLIT_CODE, TOKEN, PATH_TOKEN = "604519", "Dummy0Reset1Token2Qz", "Dummy3Magic4Link5Xw"
SHOWN_KEY = "sk-" + "dummy0123456789abcdefSHOWN"

# Each is known by another sign: autocomplete, label, name, placeholder, type, or its row of boxes.
FORM = f"""<title>Checkout</title><form action="/paid">
<label>Long number <input name=a autocomplete=cc-number
    oninput="this.value = this.value.replace(/\\D/g, '').replace(/(....)(?=.)/g, '$1 ')"></label>
<label>Prüfnummer <input name=b></label>
<label>Until <input name=c placeholder="MM/YY"></label>
<label>From your phone <input name=d autocomplete=one-time-code></label>
<label>Four digits <input name=e id=cardPin></label>
<label>API key <input name=f></label>
<label>Code de secours <input name=g></label>
<label>Password <input name=h type=password></label>
<div>{"".join(f'<input name=i{n} maxlength=1 aria-label="Digit {n}">' for n in range(1, 7))}</div>
<label>Quantity <input name=quantity></label>
<label>Postcode <input name=postcode></label>
<label>Promo code <input name=promo></label>
<label>Keyword <input name=keyword></label>
<label>Passenger <input name=passenger></label>
<button>Pay</button></form>"""
PAID = """<title>Paid</title><h1>Thank you</h1><p id=card></p><p>Total: $1,737.00</p><script>
    $('card').textContent = 'Charged to ' + new URLSearchParams(location.search).get('a')</script>"""
SENSITIVE = {
    "Long number": CARD,
    "Prüfnummer": CVC,
    "Until": EXPIRY,
    "From your phone": CODE,
    "Four digits": PIN,
    "API key": KEY,
    "Code de secours": RECOVERY,
    "Password": PASSWORD,
    "Digit 1": SPLIT_CODE,
}
ORDINARY = {"Quantity": "4", "Postcode": "90210", "Promo code": "SAVE20", "Keyword": "teapots", "Passenger": "Ada"}

# Short numbers also stand in times, ports and pictures, so they count only as whole values.
_LEAKS = re.compile(
    "|".join(
        [
            r"4111\W{0,3}1111",
            *(rf"(?<=[=\"']){short}(?=[&\"'\\\s])" for short in (CVC, PIN)),
            r"11(?:/|%2F)39",
            rf"(?<![\w.]){CODE}|(?<![\w.]){SPLIT_CODE}",
            r"\bi[1-6]=\d|Digit \d\\*\" = \\*\"\d",
            *(KEY, RECOVERY, PASSWORD, TOKEN, PATH_TOKEN, SHOWN_KEY),
        ]
    )
)


def checkout_on(site):
    site.page(PAID, "/paid")
    return site.page(FORM, "/checkout")


def last_payment(site):
    return dict(parse_qsl(urlsplit(site.hits("/paid")[-1].path).query))


def leaks_in(text):
    return [text[max(found.start() - 60, 0) : found.end() + 20] for found in _LEAKS.finditer(text)]


def every_byte_under(folder):
    return "\n".join(path.read_bytes().decode(errors="replace") for path in folder.rglob("*") if path.is_file())
