"""The site that the stored data is about. It is reached through `--proxy`, so its address has no port that changes."""

from urllib.parse import parse_qsl

from tests.support.site import Site

SHOP = "http://shop.test"

_SIGN_IN = """<form method=post action=/signed-in><label>User <input name=user></label>
<button>Sign in</button></form>"""
# With ?VALUE it stores that first. It reports what it finds.
_NOTES = """<p>Notes</p><script>const value = location.search.slice(1), opening = indexedDB.open('notes');
if (value) { localStorage.note = value; document.cookie = `note=${value}` }
opening.onupgradeneeded = () => opening.result.createObjectStore('notes');
opening.onsuccess = () => {
    const change = opening.result.transaction('notes', 'readwrite'), notes = change.objectStore('notes');
    if (value) notes.put(value, 'note');
    const found = notes.get('note');
    change.oncomplete = () => {
        opening.result.close();
        report([found.result, localStorage.note, document.cookie]) } }</script>"""
_TRACKED = """<p>Story</p><script>Promise.allSettled(
    ['http://spy.test/pixel', 'http://cdn.test/pixel'].map((url) => fetch(url, {mode: 'no-cors'}))
    ).then(() => report('loaded'))</script>"""
_CHOICE = """<button onclick="document.body.append('Gone on.'), report('go')">Proceed</button>
<button>Discontinue</button>"""
_FORMS = {
    "/order": "<label>Size <select name=size><option>S<option>M</select></label>",
    "/redeem": "<label>Code <input name=code type=password></label>",
    "/pay": "<label>Amount <input name=amount></label>",
}


class Shop(Site):
    def __init__(self):
        super().__init__()
        # The names whose forms arrive, and are answered with an error or not at all.
        self.failing, self.hanging = set(), set()
        self.page(_SIGN_IN, "/sign-in")
        signed_in = "<p>Welcome</p><script>localStorage.theme = 'dark'</script>"
        self.page(signed_in, "/signed-in", headers={"Set-Cookie": "user=ada; HttpOnly"})
        self.page("<p>Account</p><script>report(localStorage.theme)</script>", "/account")
        self.page(_CHOICE, "/choice")
        self.page(_NOTES, "/notes")
        self.page(_TRACKED, "/story")
        for path, field in _FORMS.items():
            name = "<label>Name <input name=name></label>"
            self.page(f"<form method=post action=/sent>{name}{field}<button>Send</button></form>", path)
        for path in ("/first", "/second"):
            self.page(f"<title>{path}</title><main><h1>{path}</h1><p>All about {path}.</p></main>", path)
        self.routes["/sent"] = self._receive

    def _receive(self, request):
        name = dict(parse_qsl(request.body.decode()))["name"]
        if name in self.hanging:
            request.hold()
        elif name in self.failing:
            request.reply(b"Broken", 500)
        else:
            request.reply(b"<p role=status>Thank you.</p>")

    def received(self):
        """The values of each form that arrived, joined by a space, in order of arrival."""
        return [" ".join(value for _, value in parse_qsl(each.body.decode())) for each in self.hits("/sent", "POST")]
