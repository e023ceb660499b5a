"""The counting site's pages. No GET stores anything, so a reload cannot mend a login that was lost."""

BUTTONS = 6

_IDENTITY = """<p id="who"></p><p id="saved"></p><script>
function show(cookie) {
  const tab = location.pathname == '/side' ? '' : ` tab=${sessionStorage.token ?? 'none'}`;
  who.textContent = `Holding cookie=${cookie} local=${localStorage.token ?? 'none'}${tab}`;
}
function keep(token) { localStorage.token = sessionStorage.token = token; show(token); }
async function post(path, id) {
  const answer = await (await fetch(path + location.search, {method: 'POST', body: 'id=' + id})).text();
  if (path == '/rotate') keep(answer);
  saved.textContent = 'Saved ' + answer;
}
</script>"""
# It stops at four times the budget, so that a watchdog that fails does not take the machine down.
_HOG = """<!doctype html><title>Hog</title><h1>Hog</h1><script>
const held = [];
setInterval(() => held.length < %d && held.push(new Uint8Array(2 ** 24).fill(1)), 20);
</script>"""
PAGE_MEMORY_MIB = 256


def hog() -> str:
    return _HOG % (4 * PAGE_MEMORY_MIB // 16)


def side(cookie: str) -> str:
    return f"<!doctype html><title>Side</title><h1>Side</h1>{_IDENTITY}<script>show('{cookie}')</script>"


def button_id(visit: str, number: int) -> str:
    """The same after a reload, so that a click which is played again sends the same identity."""
    return f"{visit}b{number}"


def home(user: str, visit: str, cookie: str, saved: str = "", new_token: str = "") -> str:
    buttons = "".join(
        f"<button onclick=\"post('/like', '{write}')\">Like {write}</button>"
        for write in (button_id(visit, number) for number in range(BUTTONS))
    )
    return f"""<!doctype html><title>Home</title><h1>Visit {visit}</h1>{_IDENTITY}{buttons}
<form method="post"><label>Reference <input name="id"></label>
<button formaction="/login?user={user}">Log in</button>
<button formaction="/note?user={user}">Send and stay</button>
<button formaction="/order?user={user}">Send and move on</button>
<button type="button" onclick="post('/like', form.elements[0].value)">Send by script</button>
<button type="button" onclick="post('/rotate', form.elements[0].value)">Rotate token</button></form>
<a href="/side?user={user}" target="_blank">Open side page</a>
<table><tr><th>Item<th>Owner<tr><td>Order<td>{cookie}</table>
<script>{f"keep('{new_token}')" if new_token else f"show('{cookie}')"};
saved.textContent = '{saved and "Saved " + saved}'</script>"""
