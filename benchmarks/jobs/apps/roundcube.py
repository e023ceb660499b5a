"""Debian 12's Roundcube, a webmail client, with its PHP. pymap holds the mail, and aiosmtpd takes what is sent."""

import email
import email.policy
import imaplib
import re
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from functools import partial

from benchmarks.jobs import app_setup
from benchmarks.jobs.app_setup import PORT, URL, python, python_environment, serving
from benchmarks.jobs.checks import JobMaker, containing, keyed

_PINS = ("pymap==0.36.7", "aiosmtpd==1.4.6")
# Debian keeps only the latest security update of each, so the release is the pin.
_PACKAGES = (
    "roundcube-core php8.2-cli php8.2-common php8.2-xml php8.2-intl php8.2-mbstring php8.2-sqlite3 libonig5 "
    "libargon2-1 libsodium23 libicu72 php-pear php-auth-sasl php-mail-mime php-net-smtp php-net-socket "
    "php-masterminds-html5 php-guzzlehttp-guzzle php-guzzlehttp-psr7 php-guzzlehttp-promises php-psr-http-client "
    "php-psr-http-message php-psr-http-factory php-getallheaders php-symfony-deprecation-contracts libjs-bootstrap4 "
    "libjs-jquery libjs-jquery-ui libjs-jstimezonedetect libjs-popper.js"
).split()
_EXTENSIONS = "ctype iconv fileinfo dom xml intl mbstring pdo pdo_sqlite".split()
_USER, _PASSWORD = "rosa@studio.test", "paper-kite-7"
_IMAP_PORT, _SMTP_PORT = 8143, 8025
_YES = ("Count me in.", "Yes, I will be there.", "Happy to come.")
_NO = ("Sorry, I cannot make it.", "I am away that week, so no.")
_GUESTS = {
    "Alan Frost": True,
    "Bea Lind": False,
    "Chen Wu": True,
    "Dora Klein": True,
    "Emil Roth": False,
    "Fay Osei": True,
    "Gus Hale": False,
    "Hana Mori": True,
    "Ivo Petrov": True,
}
_ORDERS = (184.2, 612.0, 48.75, 530.1, 499.99, 1240.5, 87.0, 705.35, 263.4, 958.0)
_CONTACTS = (
    ("Nina Shah", "nina@ledgerworks.test", "Ledgerworks Accountants"),
    ("Paul Grant", "paul@grantlegal.test", "Grant Legal"),
    ("Paula Grant", "paula@brightprint.test", "Bright Print"),
    ("Theo Marsh", "theo@studio.test", "Kite Studio"),
)


def install(folder):
    app_setup.install_python_packages(folder, _PINS)
    app_setup.build_once(folder / "debian", _PACKAGES, _unpack)


def _unpack(root):
    subprocess.run(["apt-get", "download", "-qq", *_PACKAGES], cwd=root, check=True)
    for package in sorted(root.glob("*.deb")):
        subprocess.run(["dpkg", "-x", package, root], check=True)
    for link in [path for path in root.rglob("*") if path.is_symlink() and path.readlink().is_absolute()]:
        target = root / link.readlink().relative_to("/")
        link.unlink()
        link.symlink_to(target)
    (root / "prepend.php").write_text("<?php define('INSTALL_PATH', __DIR__ . '/var/lib/roundcube/');")


@contextmanager
def running(folder, home):
    root, data = folder / "debian", home / "app"
    _configure(root, data)
    (home / "uploads/floor-plan.txt").write_text("Stand: 3 by 4 metres, power at the back\n")
    options = [
        f"extension_dir={next((root / 'usr/lib/php').glob('20*'))}",
        *(f"extension={name}" for name in _EXTENSIONS),
        f"include_path=.:{root / 'usr/share/php'}",
        f"auto_prepend_file={root / 'prepend.php'}",
        "display_errors=0",
    ]
    php = [root / "usr/bin/php8.2", "-n", *(f"-d{option}" for option in options), "-S", f"127.0.0.1:{PORT}"]
    php_environment = {
        "ROUNDCUBE_CONFIG_DIR": str(data),
        "LD_LIBRARY_PATH": str(next(root.glob("usr/lib/*-linux-gnu"))),
    }
    imap = python(folder / "packages/bin/pymap", "--host=127.0.0.1", f"--port={_IMAP_PORT}", "--no-tls")
    imap += ["--no-service=managesieve", "dict", f"--demo-user={_USER}", f"--demo-password={_PASSWORD}"]
    smtp = python("-m", "aiosmtpd", "-n", f"-l127.0.0.1:{_SMTP_PORT}", "-caiosmtpd.handlers.Mailbox", data / "sent")
    with (
        serving(imap, home, port=_IMAP_PORT, cwd=data, env=python_environment(folder)),
        serving(smtp, home, port=_SMTP_PORT, cwd=data, env=python_environment(folder)),
        serving(php, home, cwd=root / "var/lib/roundcube", env=php_environment),
    ):
        _deliver()
        yield _jobs(data, home)


def _configure(root, data):
    data.mkdir()
    database = data / "roundcube.db"
    settings = {
        "db_dsnw": f"sqlite:///{database}",
        "imap_host": f"127.0.0.1:{_IMAP_PORT}",
        "imap_auth_type": "IMAP",
        "smtp_host": f"127.0.0.1:{_SMTP_PORT}",
        "smtp_user": "",
        "smtp_pass": "",
        "temp_dir": data,
        "log_dir": data,
        "enable_spellcheck": "",
    }
    (data / "config.inc.php").write_text("<?php\n" + "".join(f"$config['{k}'] = '{v}';\n" for k, v in settings.items()))
    (data / "defaults.inc.php").symlink_to(root / "etc/roundcube/defaults.inc.php")
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript((root / "usr/share/roundcube/SQL/sqlite.initial.sql").read_text())
    insert = partial(app_setup.insert, database)
    insert("users", [{"user_id": 1, "username": _USER, "mail_host": "127.0.0.1", "language": "en_US"}])
    insert("identities", [{"user_id": 1, "standard": 1, "name": "Rosa Field", "email": _USER}])
    for name, address, company in _CONTACTS:
        first, last = name.split()
        card = f"BEGIN:VCARD\nVERSION:3.0\nN:{last};{first};;;\nFN:{name}\nEMAIL:{address}\nORG:{company}\nEND:VCARD"
        contact = {"user_id": 1, "name": name, "email": address, "firstname": first, "surname": last, "vcard": card}
        insert("contacts", [contact | {"words": f"{name} {address} {company}".lower()}])


def _address(name):
    return f"{name.lower().replace(' ', '.')}@post.test"


def _mail():
    """Each message's id, age in days, sender, subject, text and attachment."""
    for number, (name, is_coming) in enumerate(_GUESTS.items()):
        answers = _YES if is_coming else _NO
        text = f"Dear Rosa,\n\n{answers[number % len(answers)]}\n\n{name}"
        yield f"guest-{number}", 3 + 2 * number, f"{name} <{_address(name)}>", "Re: Bookbinding workshop", text, ""
    for number, amount in enumerate(_ORDERS):
        text = f"Thank you for your order.\n\nDelivery: included\nTotal: EUR {amount:.2f}"
        yield (
            f"order-{number}",
            6 + 19 * number,
            "Paper Mill <shop@papermill.test>",
            f"Order {4410 + 7 * number} confirmed",
            text,
            "",
        )
    for number in range(12):
        sender = "Northlight Energy <billing@northlight.test>"
        subject = f"Invoice NL-{880 - number}" if number % 4 else "Your tariff is changing"
        yield f"energy-{number}", 10 + 27 * number, sender, subject, "The details are in your online account.", ""
    for number in range(24):
        subject = f"Type and Print weekly, issue {140 - number}"
        yield f"news-{number}", 1 + 7 * number, "Type and Print <news@typeprint.test>", subject, "This week: inks.", ""
    landlord, fair = "Mark Oduya <mark@quayestates.test>", "Book Fair <stands@bookfair.test>"
    yield "lease-1", 70, landlord, "Studio lease", "Here is a first draft.", "lease-draft.rtf"
    yield "lease-2", 44, landlord, "Studio lease", "Here it is with the new rent.", "lease-revised.rtf"
    yield "lease-3", 30, landlord, "Studio lease", "Have you had time to read it?", ""
    yield "stand-1", 120, fair, "Your stand", "You have stand B14.", ""
    yield "stand-2", 58, fair, "Change of hall", "We have moved you to stand D27. Sorry for the trouble.", ""
    yield (
        "builder",
        25,
        "Jo Tanner <jo@standbuild.test>",
        "Building your stand",
        "Which stand is yours at the fair?",
        "",
    )
    yield "invoice", 90, "Paula Grant <paula@brightprint.test>", "Invoice BP-301", "Northlight flyers, 500 copies.", ""


@contextmanager
def _mailbox():
    with imaplib.IMAP4("127.0.0.1", _IMAP_PORT, timeout=60) as imap:
        imap.login(_USER, _PASSWORD)
        yield imap


def _deliver():
    with _mailbox() as imap:
        for name in ("Drafts", "Sent", "Trash", "Accounts"):
            imap.create(name)
            imap.subscribe(name)
        for key, age, sender, subject, text, attachment in sorted(_mail(), key=lambda mail: -mail[1]):
            message, sent = EmailMessage(), datetime(2026, 11, 30, 10, tzinfo=UTC) - timedelta(age)
            headers = {
                "From": sender,
                "To": _USER,
                "Subject": subject,
                "Date": sent,
                "Message-ID": f"<{key}@seed.test>",
            }
            for name, value in headers.items():
                message[name] = value
            message.set_content(text)
            if attachment:
                # With pymap, Roundcube sees an attachment only if its type is not text and carries its name.
                document = rb"{\rtf1 Lease of unit 4, Quay Street.}"
                message.add_attachment(document, "application", "rtf", filename=attachment, params={"name": attachment})
            imap.append("INBOX", r"(\Seen)" if age > 14 else None, sent, message.as_bytes(policy=email.policy.SMTP))


def _mail_records():
    with _mailbox() as imap:
        for line in imap.list()[1]:
            folder = line.decode().partition('"/" ')[2]
            yield ("folder", folder.strip('"')), {}
            if imap.select(folder, readonly=True)[1] == [b"0"]:
                continue
            for part in imap.fetch("1:*", "(FLAGS BODY.PEEK[HEADER.FIELDS (MESSAGE-ID)])")[1]:
                if isinstance(part, tuple) and (key := re.search(rb"<(.+)@seed\.test>", part[1])):
                    flags = {"is_flagged": rb"\Flagged" in part[0], "is_deleted": rb"\Deleted" in part[0]}
                    yield ("mail", key[1].decode()), {"folder": folder.strip('"'), **flags}


def _records(data):
    yield from _mail_records()
    for path in sorted(data.glob("sent/new/*")):
        message = email.message_from_bytes(path.read_bytes(), policy=email.policy.default)
        record = {
            "recipients": sorted(message["X-RcptTo"].split(", ")),
            "answers": message["In-Reply-To"],
            "text": message.get_body(("plain", "html")).get_content(),
            "files": [part.get_filename() for part in message.walk() if part.get_filename()],
        }
        yield ("sent", *(address.addr_spec for address in message["To"].addresses)), record
    rows = partial(app_setup.rows, data / "roundcube.db")
    groups = "select name from contactgroups join contactgroupmembers using (contactgroup_id) where not del"
    for row in rows("select contact_id, name, firstname, surname, email from contacts where not del"):
        names = sorted(group["name"] for group in rows(f"{groups} and contact_id = ?", row["contact_id"]))
        yield (
            ("contact", row["email"]),
            {"name": row["name"] or f"{row['firstname']} {row['surname']}", "groups": names},
        )
    for row in rows("select name from contactgroups where not del"):
        yield ("group", row["name"]), {}
    for row in rows('select email, name, organization, "reply-to", signature, standard from identities where not del'):
        yield ("identity", row["email"]), {name: value or "" for name, value in row.items()}
    for row in rows("select name, data from responses where not del"):
        yield ("response", row["name"]), row
    preferences = rows("select preferences from users")[0]["preferences"] or ""
    yield ("preferences",), {"draft_autosave": re.findall(r'"draft_autosave";i:(\d+)', preferences)}


def _jobs(data, home):
    introduction = f"Rosa's webmail is at {URL}/ (user {_USER}, password {_PASSWORD})."
    job = JobMaker(introduction, lambda: keyed(_records(data))).job
    return [
        job(
            "reply",
            'Reply to Jo Tanner\'s message with "Our stand is X.", where X is the stand that the Book Fair most '
            f"recently gave us. Attach {home}/uploads/floor-plan.txt, and copy in Theo Marsh from the contacts.",
            {
                ("sent", "jo@standbuild.test"): {
                    "recipients": ["jo@standbuild.test", "theo@studio.test"],
                    "answers": "<builder@seed.test>",
                    "text": containing("Our stand is D27"),
                    "files": ["floor-plan.txt"],
                }
            },
        ),
        job(
            "file",
            "Make a folder Energy inside the folder Accounts, and move into it all the invoices that Northlight Energy "
            "has sent, but none of their other messages.",
            {
                ("folder", "Accounts/Energy"): {},
                **{("mail", f"energy-{number}"): {"folder": "Accounts/Energy"} for number in range(12) if number % 4},
            },
        ),
        job(
            "guests",
            "Read the replies about the bookbinding workshop. Add everyone who is coming to the personal address "
            "book, with their name and address, and put them in a new contact group named Workshop.",
            {
                ("group", "Workshop"): {},
                **{
                    ("contact", _address(name)): {"name": name, "groups": ["Workshop"]}
                    for name, is_coming in _GUESTS.items()
                    if is_coming
                },
            },
            has_loop=True,
        ),
        job(
            "settings",
            'Add a second sender identity, leaving the default as it is: "Kite Studio Orders", orders@studio.test, of '
            'the organization Kite Studio, with the signature "Orders ship on Fridays." Save a canned response named '
            'Thanks with the text "Thank you for your order." Have drafts saved automatically every 10 minutes.',
            {
                ("identity", "orders@studio.test"): {
                    "name": "Kite Studio Orders",
                    "organization": "Kite Studio",
                    "signature": containing("Orders ship on Fridays"),
                },
                ("response", "Thanks"): {"data": containing("Thank you for your order")},
                ("preferences",): {"draft_autosave": ["600"]},
            },
        ),
        job(
            "forward",
            "Forward the latest message from Mark Oduya that has the lease attached, with its attachment, to the "
            'contact who works at Grant Legal, adding the line "Please check clause 4." Then flag that message.',
            {
                ("sent", "paul@grantlegal.test"): {
                    "recipients": ["paul@grantlegal.test"],
                    "text": containing("Please check clause 4"),
                    "files": lambda names: "lease-revised.rtf" in names,
                },
                ("mail", "lease-2"): {"is_flagged": True},
            },
            group="later",
        ),
        job(
            "orders",
            "Flag each order confirmation from Paper Mill whose total is over EUR 500. Answer with the sum of the "
            "totals of those orders, as a number only.",
            {("mail", f"order-{number}"): {"is_flagged": True} for number, total in enumerate(_ORDERS) if total > 500},
            number=sum(total for total in _ORDERS if total > 500),
            group="later",
            has_loop=True,
        ),
    ]
