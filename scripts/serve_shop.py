"""Serves the shop of `tabyard demo` on loopback until Ctrl-C, for the manual's examples: serve_shop.py [PORT]."""

import contextlib
import sys

from tabyard.interfaces.cli.commands.demo.shop import PASSWORD, USER, Shop


class ShopOnChosenPort(Shop):
    def server_bind(self):
        self.server_address = ("127.0.0.1", int(sys.argv[1]) if len(sys.argv) > 1 else 8000)
        super().server_bind()


if __name__ == "__main__":
    shop = ShopOnChosenPort()
    print(f"The shop is at http://localhost:{shop.server_port}/. Log in as {USER} with {PASSWORD}.", flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        shop.serve_forever()
