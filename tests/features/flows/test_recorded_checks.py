"""Apps that answer a save in different ways: a row that one stores is confirmed, and a row that it refuses is not."""

import json
from urllib.parse import parse_qs

import pytest

pytestmark = pytest.mark.long

FIELD = "<label>Name <input id=who name=who></label>"
CLOCK = "<p id=now></p><script>setInterval(() => $('now').textContent = new Date().toISOString(), 100)</script>"
SEND = """(await (await fetch(URL, {method: 'POST', headers: {'Content-Type': 'application/json'},
    body: JSON.stringify({who: name})})).json()).ok"""


def scripted(saving, more="", url="'/api/people'"):
    return f"""{FIELD}<button id=add>Add</button><div id=out></div>{more}{CLOCK}<script>
    const append = (id, html) => $(id).insertAdjacentHTML('beforeend', html);
    $('add').onclick = async () => {{ const name = $('who').value; {saving.replace("SEND", SEND.replace("URL", url))} }}
    </script>"""


APPS = {
    "a table row": scripted(
        "if (SEND) append('rows', `<tr><td>${name}<td>${['Hana', 'Gus'][name.length % 2]}<td><button>Edit</button>`)",
        "<table><thead><tr><th>Name<th>Owner<th><tbody id=rows><tr><td>Eli<td>Fay<td></table>",
    ),
    "a list with no server": scripted(
        "if (name != 'Dup') append('list', `<li><label><input type=checkbox> ${name}</label> <button>×</button>`)",
        "<ul id=list></ul>",
    ),
    "a code": scripted("$('out').textContent = SEND ? `Booked as ${name[0]}X${Date.now()}k` : 'Try again'"),
    "an alert": scripted("alert(SEND ? `Added ${name}` : 'Not possible')"),
    "a slug in the path": scripted(
        "$('out').textContent = SEND ? `Welcome, ${name}!` : `Sorry, ${name}.`",
        url="'/api/people/' + name.toLowerCase().replace(' ', '-')",
    ),
    "a notice that is the value": scripted(
        "$('note').textContent = SEND ? name : `${name} is taken`", "<p role=status id=note></p>"
    ),
    "a form that answers at one address": f"<form method=post action=/answer>{FIELD}<button>Add</button></form>",
    "a route": scripted(
        "if (SEND) { history.pushState(0, '', `/people/${Date.now()}`); document.body.innerHTML = `<h2>${name}</h2>` }"
    ),
}


@pytest.mark.parametrize("app", APPS)
def test_a_stored_row_is_confirmed_and_a_refused_one_is_not(agent, site, app):
    def answer(request):
        is_refused = parse_qs(request.body.decode())["who"] == ["Dup"]
        request.reply(b"<h1>Oops</h1>" if is_refused else b"<h1>All set</h1><p>We will write.</p>")

    site.routes["/answer"] = answer
    for path in ("", "/zoe", "/ada-lovelace", "/dup"):
        site.routes[f"/api/people{path}"] = lambda r: r.reply(json.dumps({"ok": b"Dup" not in r.body}).encode())
    agent.open(site.page(APPS[app]))
    agent.fill({"Name": "Zoe"}, "Add")
    if app == "an alert":
        agent.do("accept_dialog")
    agent.save_flow(name="person", variables={"name": "Zoe"})

    assert agent.person(name="Ada Lovelace").splitlines()[0].endswith(" steps.")
    refused = agent.raw("person", name="Dup")
    assert refused.is_error or "Look before running it again" in refused.content[0].text
