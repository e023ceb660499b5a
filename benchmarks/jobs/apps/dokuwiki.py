"""Debian 12's DokuWiki and PHP. They are unpacked, not installed, which would bring in Apache."""

import hashlib
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

from benchmarks.jobs.apps import Job

_PACKAGES = (
    *("dokuwiki", "php8.2-cli", "php8.2-common", "php8.2-xml", "php-geshi", "php-phpseclib", "php-random-compat"),
    *("libphp-simplepie", "libjs-jquery", "libjs-jquery-cookie", "libjs-jquery-ui"),
)
_REVISIONS = (
    ("created", "Open from 9 to 17."),
    ("longer hours", "Open from 8 to 18."),
    ("add Saturday", "Open from 8 to 18, and on Saturday from 10 to 14."),
    ("tidy", "Closed for good."),
    ("typo", "Closed for good!"),
)
_SEED = """
define('NOSESSION', 1);
$_SERVER += ['HTTP_HOST' => '127.0.0.1', 'SERVER_PORT' => 80];
require 'inc/init.php';
saveWikiText($argv[1], $argv[2], $argv[3]);
idx_addPage($argv[1]);
"""


def install(folder):
    if (folder / "ready").exists():
        return
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    subprocess.run(["apt-get", "download", "-qq", *_PACKAGES], cwd=folder, check=True)
    for package in sorted(folder.glob("*.deb")):
        subprocess.run(["dpkg", "-x", package, folder], check=True)
        if package.name.startswith("dokuwiki"):
            # Its links here stand where other packages put folders.
            shutil.rmtree(folder / "usr/share/php")
    for link in [path for path in folder.rglob("*") if path.is_symlink() and path.readlink().is_absolute()]:
        target = folder / link.readlink().relative_to("/")
        link.unlink()
        link.symlink_to(target)
    for script in (folder / "usr/share/dokuwiki").rglob("*.php"):
        script.write_bytes(script.read_bytes().replace(b"/usr/share/", bytes(folder / "usr/share") + b"/"))
    (folder / "var/lib/dokuwiki/vendor").symlink_to(folder / "usr/share/dokuwiki/vendor")
    (folder / "usr/share/dokuwiki/inc/preload.php").write_text(
        "<?php if (!defined('DOKU_CONF')) define('DOKU_CONF', getenv('WIKI_CONF') . '/');"
    )
    (folder / "ready").touch()


@contextmanager
def running(folder, home):
    site, data, conf = folder / "usr/share/dokuwiki", home / "data", home / "conf"
    shutil.copytree(folder / "var/lib/dokuwiki/data", data)
    shutil.copytree(folder / "etc/dokuwiki", conf, ignore=shutil.ignore_patterns("*.auth.php"))
    settings = {"savedir": data, "title": "Team wiki", "useacl": 1, "superuser": "@admin", "updatecheck": 0}
    (conf / "local.php").write_text("<?php\n" + "".join(f"$conf['{k}'] = '{v}';\n" for k, v in settings.items()))
    (conf / "acl.auth.php").write_text("* @ALL 1\n* @user 8\n")
    (conf / "users.auth.php").write_text(f"ada:{hashlib.md5(b'wiki-pass').hexdigest()}:Ada:ada@example.test:user\n")
    shutil.copy(site / "lib/tpl/dokuwiki/images/logo.png", home / "uploads" / "badge.png")
    options = [
        f"extension_dir={next((folder / 'usr/lib/php').glob('20*'))}",
        *(f"extension={name}" for name in ("ctype", "iconv", "xml")),
        f"include_path=.:{folder / 'usr/share/php'}",
        f"session.save_path={data / 'tmp'}",
        "display_errors=0",
        "log_errors=1",
    ]
    php, env = [folder / "usr/bin/php8.2", "-n", *(f"-d{option}" for option in options)], {"WIKI_CONF": str(conf)}

    def save(page, text, summary):
        subprocess.run([*php, "-r", _SEED, page, text, summary], cwd=site, env=env, check=True)

    save("start", "====== Team wiki ======\n  * [[Opening hours]]\n  * [[Packing list]]\n  * [[Brand]]", "created")
    save("brand", "====== Brand ======\nOur colour is green.", "created")
    for summary, text in _REVISIONS:
        # A revision is named by its second.
        time.sleep(1.1)
        save("opening_hours", f"====== Opening hours ======\n{text}", summary)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    with (
        (home / "php.log").open("w") as log,
        subprocess.Popen([*php, "-S", address], cwd=site, env=env, stdout=log, stderr=log) as server,
    ):
        try:
            yield _jobs(f"http://{address}/", data, home)
        finally:
            server.terminate()


def _jobs(url, data, home):
    def text(name):
        return (data / name).read_text() if (data / name).exists() else ""

    def is_written(_):
        lines = [line.rstrip() for line in text("pages/packing_list.txt").splitlines() if line.strip()]
        return (
            [line.strip("= ") for line in lines] == ["Packing list", "* Tent", "* Stove"]
            and lines[0].startswith("==")
            and all(line.startswith("  *") for line in lines[1:])
            and "first draft" in text("meta/packing_list.changes")
        )

    def is_embedded(_):
        page = text("pages/brand.txt")
        return (data / "media/badge.png").exists() and "{{" in page and "badge.png" in page.partition("is green.")[2]

    return [
        Job(
            "write",
            f"Log in at {url} as ada with wiki-pass. Write the missing page Packing list, with that heading "
            "and a bulleted list of Tent and Stove. Give the edit the summary: first draft",
            is_written,
        ),
        Job(
            "picture",
            f"Upload {home}/uploads/badge.png to the wiki, and show it at the end of the page Brand.",
            is_embedded,
        ),
        Job(
            "restore",
            "The page Opening hours wrongly says that we are closed. Restore its last revision that does not say so.",
            lambda _: text("pages/opening_hours.txt").strip().endswith(_REVISIONS[2][1]),
        ),
    ]
