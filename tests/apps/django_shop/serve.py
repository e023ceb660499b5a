"""Set up the shop in the given folder, print its port, and serve until stdin closes."""

import secrets
import sys
import threading
from pathlib import Path

import django
from django.conf import settings
from django.contrib.staticfiles.handlers import StaticFilesHandler
from django.core.management import call_command
from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
from django.core.wsgi import get_wsgi_application

from . import DATABASE, MEDIA


class Server(ThreadedWSGIServer):
    # A browser opens many connections at once, and one that overflows the queue waits a second.
    request_queue_size = 128


class Handler(WSGIRequestHandler):
    # Headers and body go out in separate writes; Nagle's algorithm would add 40 ms to each reply.
    disable_nagle_algorithm = True


def configure(directory: Path) -> None:
    settings.configure(
        DEBUG=True,
        SECRET_KEY=secrets.token_hex(),
        ALLOWED_HOSTS=["127.0.0.1", "localhost"],
        ROOT_URLCONF=f"{__package__}.urls",
        INSTALLED_APPS=[
            "django.contrib.admin",
            "django.contrib.auth",
            "django.contrib.contenttypes",
            "django.contrib.sessions",
            "django.contrib.messages",
            "django.contrib.staticfiles",
            f"{__package__}.shop",
        ],
        MIDDLEWARE=[
            "django.middleware.security.SecurityMiddleware",
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.middleware.common.CommonMiddleware",
            "django.middleware.csrf.CsrfViewMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
            "django.contrib.messages.middleware.MessageMiddleware",
            "django.middleware.clickjacking.XFrameOptionsMiddleware",
        ],
        TEMPLATES=[
            {
                "BACKEND": "django.template.backends.django.DjangoTemplates",
                "APP_DIRS": True,
                "OPTIONS": {
                    "context_processors": [
                        "django.template.context_processors.request",
                        "django.contrib.auth.context_processors.auth",
                        "django.contrib.messages.context_processors.messages",
                    ]
                },
            }
        ],
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": directory / DATABASE}},
        DEFAULT_AUTO_FIELD="django.db.models.BigAutoField",
        # The default hasher is slow on purpose, and would be most of each login's time.
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
        STATIC_URL="/static/",
        MEDIA_URL="/media/",
        MEDIA_ROOT=directory / MEDIA,
        TIME_ZONE="UTC",
    )
    django.setup()


def main() -> None:
    configure(Path(sys.argv[1]))
    call_command("migrate", run_syncdb=True, skip_checks=False, verbosity=0)
    from .shop.seed import seed  # Models can be imported only once Django is set up.

    seed()
    server = Server(("127.0.0.1", 0), Handler)
    server.set_app(StaticFilesHandler(get_wsgi_application()))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    # The pipe closes when the parent dies, so a killed test run leaves no server behind.
    sys.stdin.read()


if __name__ == "__main__":
    main()
