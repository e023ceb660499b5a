"""An app that keeps its login in any of the places where browsers store things, and shows where it finds it."""

import json

EVERYWHERE = ("cookie", "localStorage", "sessionStorage", "indexedDB")
HOLDING_ALL = "Holding " + " ".join(EVERYWHERE)

_PAGE = """<title>App</title><p id=held></p><button onclick="signIn()">Sign in</button>
<button onclick="signOut()">Sign out</button><script>
const places = %s;
const database = new Promise((resolve) => {
  const opening = indexedDB.open('auth', 3);
  opening.onupgradeneeded = () =>
    opening.result.createObjectStore('users', {keyPath: 'id'}).createIndex('name', 'name');
  opening.onsuccess = () => resolve(opening.result);
});
async function inDatabase(mode, ask) {
  const transaction = (await database).transaction('users', mode), request = ask(transaction.objectStore('users'));
  return new Promise((resolve) => (transaction.oncomplete = () => resolve(request.result)));
}
async function show() {
  const user = await inDatabase('readonly', (store) => store.index('name').get('Ada'));
  const found = {cookie: document.cookie, localStorage: localStorage.token, sessionStorage: sessionStorage.token,
    indexedDB: user?.token};
  const held = places.filter((place) => found[place]?.endsWith('of-ada'));
  $('held').textContent = 'Holding ' + (held.join(' ') || 'nothing');
}
async function signIn() {
  const token = await (await fetch('/sign-in', {method: 'POST'})).text();
  if (places.includes('cookie')) document.cookie = 'token=' + token;
  for (const area of ['localStorage', 'sessionStorage']) if (places.includes(area)) window[area].token = token;
  if (places.includes('indexedDB')) await inDatabase('readwrite', (store) => store.put({id: 1, name: 'Ada', token}));
  show();
}
async function signOut() {
  document.cookie = 'token=; max-age=0';
  localStorage.clear();
  sessionStorage.clear();
  await inDatabase('readwrite', (store) => store.clear());
  show();
}
show();
</script>"""


def app(site, places=EVERYWHERE):
    site.file("/sign-in", b"token-of-ada", "text/plain")
    return site.page(_PAGE % json.dumps(places), "/app")
