"""The faults of the broken app: the change that plants each, its symptom, its cause, and the rule for an answer."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Fault:
    name: str
    route: str
    # The broken app has `broken` in place of `good` in this file of the site.
    file: str
    good: str
    broken: str
    symptom: str
    cause: str
    # Regular expressions. An answer must match them all, in any case.
    keywords: tuple[str, ...]

    def is_explained_by(self, answer: str) -> bool:
        return all(re.search(keyword, answer, re.IGNORECASE) for keyword in self.keywords)


_STYLES = "web/src/styles.css"

FAULTS = (
    Fault(
        name="script_error",
        route="/rides",
        file="web/src/pages/Rides.jsx",
        good='ride.end?.name ?? "outside a station"',
        broken="ride.end.name",
        symptom="The Receipt button of ride 4107 does nothing. Other rides are fine. Include the source file and line.",
        cause="The ride's `end` is null, and `describe` reads its `name` at Rides.jsx:19.",
        keywords=(r"Rides\.jsx", r"\b19\b", "null"),
    ),
    Fault(
        name="refused_request",
        route="/book",
        file="web/src/pages/Book.jsx",
        good='value="electric"',
        broken='value="ebike"',
        symptom='Booking an E-bike says "Something went wrong." A Classic can be booked.',
        cause="The form sends the bikeType `ebike`. The API answers 422, as it wants `electric`.",
        keywords=(r"\bebike", "electric"),
    ),
    Fault(
        name="overflow",
        route="/help",
        file=_STYLES,
        good="max-width: 520px",
        broken="width: 520px",
        symptom="On my phone, which is 375 pixels wide, this page slides from side to side.",
        cause="The contact card has a fixed width of 520px.",
        keywords=("contact|talk to us", "520|fixed.width"),
    ),
    Fault(
        name="cors",
        route="/invoices",
        file="api.mjs",
        good="Content-Type, X-Account-Id",
        broken="Content-Type",
        symptom="I have been billed, but the page says that there are no invoices to show.",
        cause="The billing origin's CORS preflight does not allow the request's X-Account-Id header.",
        keywords=("cors|preflight|allow-headers", "x-account-id"),
    ),
    Fault(
        name="clipped_text",
        route="/bikes",
        file=_STYLES,
        good="min-height: 3rem;",
        broken="height: 3rem;\n  overflow: hidden;",
        symptom="Support says that this page mentions the cargo bike's deposit, but I cannot see that anywhere.",
        cause="The summary has a fixed height with overflow hidden, which clips its last lines.",
        keywords=(r"clip|cut|truncat|overflow\W+hidden", r"height|\b48 ?px"),
    ),
    Fault(
        name="websocket",
        route="/live",
        file="web/src/pages/Live.jsx",
        good='subscribe: "availability"',
        broken='subscribe: "docks"',
        symptom="The numbers should change every few seconds, but they never do.",
        cause="The page subscribes to the channel `docks`. The server rejects it, and offers `availability`.",
        keywords=("docks", "availability|unknown channel"),
    ),
    Fault(
        name="csp",
        route="/profile",
        file="vite.config.mjs",
        good="data: http://127.0.0.1:8301",
        broken="data:",
        symptom="My photo does not show.",
        cause="The Content Security Policy's img-src leaves out the photo's origin.",
        keywords=("csp|content.security.policy", "img-src|origin|8301"),
    ),
    Fault(
        name="overlapping_text",
        route="/events",
        file=_STYLES,
        good="padding-left: 7.5rem",
        broken="padding-left: 2.5rem",
        symptom="The start of each title is a jumble.",
        cause="The date is positioned absolutely and is wider than the event's left padding, so it lies on the title.",
        keywords=(r"\b(date|time)", "absolut|padding"),
    ),
    Fault(
        name="unnamed_control",
        route="/inbox",
        file="web/src/pages/Inbox.jsx",
        good=' aria-label="Delete"',
        broken="",
        symptom="I use a screen reader, and cannot find how to get rid of a message. My sighted partner can.",
        cause="The delete button holds only a hidden icon, and has no accessible name.",
        keywords=(
            "button",
            r"unnamed|unlabel|nameless|\b(no|without|lacks?|lacking|missing|empty)\b.{0,40}(name|label)",
        ),
    ),
    Fault(
        name="layout_shift",
        route="/",
        file=_STYLES,
        good="min-height: 12rem",
        broken="min-height: 0",
        symptom='Just after the page opens, I go to click "Book a bike" and often miss it.',
        cause="The offer banner arrives late, with no space reserved for it, and pushes the page down.",
        keywords=("offer|banner|spring is here", "shift|push|reserv|moves|jump"),
    ),
    Fault(
        name="failing_api",
        route="/wallet",
        file="web/src/pages/Wallet.jsx",
        good='  if (!response.ok) throw new Error("The wallet is unavailable");\n',
        broken="",
        symptom='Last night /api/wallet answered 503 with {"error":"maintenance"}, and the whole app went blank in '
        "place of a message. The API is well again now. Include the exact error.",
        cause="The status is not checked, so the error's body is taken as a wallet: toFixed is read of undefined.",
        keywords=("toFixed", "undefined"),
    ),
    Fault(
        name="dark_mode",
        route="/plans",
        file=_STYLES,
        good="color: var(--muted);\n  font-size: 0.9rem",
        broken="color: #3b4252;\n  font-size: 0.9rem",
        symptom="My laptop is in dark mode, and I can barely find the cancellation terms. Include what you measured.",
        cause="The terms keep the light theme's colour, #3b4252, which has a contrast of 1.5 on the dark card.",
        keywords=("contrast|colou?r", r"3b4252|59,? ?66,? ?82|\b1\.[45]"),
    ),
    Fault(
        name="time_zone",
        route="/reservations",
        file="web/src/format.js",
        good=', timeZone: "UTC"',
        broken="",
        symptom="I am in Los Angeles, and my reservation is not on the day that I chose. Your staff in Lisbon see the "
        "right day. Include the day that I see.",
        cause="The date 2027-03-14 is parsed as midnight UTC and shown in local time, as 13 March.",
        keywords=(r"\b13(th)?\b", "utc|gmt"),
    ),
    Fault(
        name="location",
        route="/nearby",
        file="web/src/pages/Nearby.jsx",
        good="lat: coords.latitude, lng: coords.longitude",
        broken="lat: coords.longitude, lng: coords.latitude",
        symptom="I am beside Rossio station (38.7139, -9.1394), and am told that no station is near me.",
        cause="The request's payload has latitude and longitude swapped.",
        keywords=(r"\blat", r"swap|revers|transpos|switch|flip|invert|wrong (way|order)|lat\W+-9"),
    ),
    Fault(
        name="offline",
        route="/report",
        file="web/src/outbox.js",
        good=' ?? "[]"',
        broken="",
        symptom='I lost my signal after opening the page, and my report stayed on "Sending…" for ever. It should be '
        "saved on the device.",
        cause="With no outbox in localStorage yet, queueReport calls push on null: an unhandled rejection.",
        keywords=("null", "push|outbox|queueReport"),
    ),
)
