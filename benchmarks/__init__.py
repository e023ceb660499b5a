"""Measure Tabyard beside other browser MCP servers, in one run on one machine.

    python -m benchmarks --pages DIR

DIR holds saved pages as NAME.html and, for the `views` part, each page's main content as expected/NAME.html.
The command needs Linux, Node.js, `unshare`, `ip` and a Chromium headless shell, and installs the peers by itself.
The parts corpus, start and actions need no DIR. The corpus needs Debian's python3-doc, python-flask-doc and git-doc,
and `make widget-zoo`.
The parts change, idle, chaos, recovery, crowd and proxy run Tabyard on the benchmark's own pages, and need neither
DIR nor a namespace. Chaos needs `prlimit`.

Every server is driven by the official MCP client over stdio, and every Chromium one gets the same browser binary,
a 1280x720 viewport and a throwaway home folder. Each measurement starts its own server, and all servers take a
measurement before the next begins, so that figures which are compared are taken close together.

Tokens are o200k_base tokens of the reply text. Token counts carry over to other machines; times compare only within
one run. Each module in `measures` gives its method, and each module in `peers` says how that server is driven.
"""
