"""No way of making a request reaches a denied server, and each of them reaches one that is not denied."""

import json
import select
import socket
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.support.network import Authority, Watched, audit_of, soon
from tests.support.probes import redirect
from tests.support.watched_server import launcher, open_home, real_browser, watched

pytestmark = pytest.mark.needs("certutil")

# Each channel asks for a host of its own, so that the records tell them apart.
CHANNELS = {
    "image": "new Image().src = URL",
    "script": "add('script', {src: URL})",
    "stylesheet": "add('link', {rel: 'stylesheet', href: URL})",
    "font": "new FontFace('a', `url(${URL})`).load()",
    "media": "add('video', {src: URL, preload: 'auto'})",
    "fetch": "fetch(URL, {mode: 'no-cors'})",
    "xhr": "const request = new XMLHttpRequest(); request.open('GET', URL); request.send()",
    "beacon": "navigator.sendBeacon(URL, 'news')",
    "events": "new EventSource(URL)",
    "websocket": "new WebSocket(URL.replace('http', 'ws'))",
    "frame": "add('iframe', {src: URL})",
    "foreign-frame": "add('iframe', {src: FOREIGN + '/fetching?' + URL})",
    "form": "add('iframe', {name: 'sink'}); add('form', {action: URL, method: 'post', target: 'sink'}).submit()",
    "worker": "new Worker('/fetching.js?' + URL)",
    "shared-worker": "new SharedWorker('/fetching.js?' + URL)",
    "service-worker": "navigator.serviceWorker.register('/fetching.js?' + URL)",
    "prefetch": "add('link', {rel: 'prefetch', href: URL})",
    "redirects": "fetch('/hop1', {mode: 'no-cors'})",
    "popup": "open(URL)",
}
ADD = "const add = (tag, props) => document.body.appendChild(Object.assign(document.createElement(tag), props));"
FETCHING = "fetch(location.search.slice(1), {mode: 'no-cors'})"
SCHEMES = ["http", "https"]


@pytest.fixture
def home():
    with open_home() as home:
        yield home


@pytest.fixture(scope="module")
def yard():
    """In the chromium tier the browser has the machine's network, so only the policy stands in its way."""
    assert "shell" in real_browser().name
    with ExitStack() as stack:
        home = stack.enter_context(open_home())
        authority = Authority(home, "localhost", "*.to.localhost", "*.from.localhost")
        denied = {"http": stack.enter_context(Watched()), "https": stack.enter_context(Watched(authority.tls))}
        rules = f"*.to.localhost:{denied['http'].server_port},127.0.0.0/8:{denied['https'].server_port}"
        flags = ["--sandbox", "chromium", "--site-isolation", "--timeout", "90", "--deny-hosts", rules]
        agent = stack.enter_context(watched(home, *flags, "--ca-certificates", str(authority.path)))
        yield SimpleNamespace(agent=agent, denied=denied, tls={"http": None, "https": authority.tls})
        assert agent.log.errors() == []


@pytest.fixture
def agent(yard):
    yield yard.agent
    yard.agent.close_page(all=True)


def url_of(server, host, path="/"):
    return f"{'https' if server.is_secure else 'http'}://{host}.localhost:{server.server_port}{path}"


def chain(source, to):
    redirect(source, "/hop3", to)
    redirect(source, "/hop2", url_of(source, "other.from", "/hop3"))
    redirect(source, "/hop1", "/hop2")
    return url_of(source, "page.from", "/hop1")


def page_aimed_at(target, source):
    source.page(f"<script>{FETCHING}</script>", "/fetching")
    source.file("/fetching.js", FETCHING.encode(), "text/javascript")
    chain(source, url_of(target, "redirects.to"))
    steps = [f"{{const URL = '{url_of(target, name + '.to')}'; {code}}}" for name, code in CHANNELS.items()]
    foreign = f"const FOREIGN = '{url_of(source, 'other.from', '').replace('other.from.', '')}';"
    source.page(f"<p>Start</p><script>{ADD}{foreign}{''.join(steps)}</script>", "/start")
    return url_of(source, "page.from", "/start")


@pytest.mark.parametrize("scheme", SCHEMES)
def test_without_a_rule_each_channel_arrives(agent, yard, scheme):
    with Watched(yard.tls[scheme]) as source, Watched(yard.tls[scheme]) as target:
        view = agent.open(page_aimed_at(target, source))

        def missing():
            return CHANNELS.keys() - {request.headers["Host"].partition(".")[0] for request in target.requests}

        assert soon(lambda: not missing()), missing()
    assert "Blocked" not in view


@pytest.mark.parametrize("scheme", SCHEMES)
def test_no_channel_connects_to_a_denied_server(agent, yard, scheme):
    target = yard.denied[scheme]
    places = {f"{name}.to.localhost:{target.server_port}" for name in CHANNELS}
    earlier = len(agent.log.events("call"))

    def unlogged():
        replies.append(agent.raw("snapshot").content[0].text)
        return places - {place for record in audit_of(agent.data)[earlier:] for place in record["blocked"]}

    with Watched(yard.tls[scheme]) as source:
        replies = [agent.raw("open_page", url=page_aimed_at(target, source)).content[0].text]
        assert soon(lambda: not unlogged()), unlogged()
    assert target.connections == 0
    named = [line for line in "\n".join(replies).splitlines() if line.startswith("Blocked by policy: ")]
    assert named, replies
    assert all(f'.to.localhost:{target.server_port}" ' in line and "deny list" in line for line in named)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("way", ["directly", "by-redirects"])
def test_a_denied_page_is_an_error_that_names_it(agent, yard, scheme, way):
    target = yard.denied[scheme]
    url = url_of(target, "page.to")
    with Watched(yard.tls[scheme]) as source:
        error = agent.error("open_page", url=url if way == "directly" else chain(source, url))
        assert len(source.hits("/hop3")) == (way == "by-redirects")
    assert error.startswith(f"blocked: {url} was not opened")
    assert "deny list" in error
    record = audit_of(agent.data)[-1]
    assert (record["outcome"], record["blocked"]) == ("blocked", [f"page.to.localhost:{target.server_port}"])
    assert target.connections == 0


def test_a_denied_address_in_other_notations(agent, yard):
    target = yard.denied["https"]
    for host in ("127.0.0.1", "2130706433", "0x7f.1", "127.1", "[::ffff:127.0.0.1]", "LOCALHOST."):
        assert agent.error("open_page", url=f"https://{host}:{target.server_port}/").startswith("blocked: "), host
    assert target.connections == 0


def test_a_link_to_a_denied_server_is_explained_and_back_returns(agent, yard, site):
    target = yard.denied["http"]
    agent.open(site.page(f"<p>Start</p><a href='{url_of(target, 'link.to')}'>Onward</a>"))
    reply = agent.raw("click", selector="Onward").content[0].text
    assert f"link.to.localhost:{target.server_port}" in reply
    assert "deny list" in reply
    assert "Start" in agent.do("back")
    assert target.connections == 0


@pytest.fixture
def datagrams():
    with socket.socket(type=socket.SOCK_DGRAM) as held:
        held.bind(("127.0.0.1", 0))
        yield held


def calling(site, datagrams, relay=None):
    """A page that asks STUN and TURN servers for candidates, and reports when it has given up."""
    place = f"127.0.0.1:{datagrams.getsockname()[1]}"
    urls = [f"stun:{place}", f"turn:{place}?transport=udp"]
    urls += [f"turn:127.0.0.1:{relay.server_port}?transport=tcp"] if relay else []
    return site.page(f"""<p>Call</p><script>
        const iceServers = [{{urls: {json.dumps(urls)}, username: 'a', credential: 'b'}}];
        const peer = new RTCPeerConnection({{iceServers}});
        peer.onicegatheringstatechange = () => peer.iceGatheringState === 'complete' && report('webrtc');
        peer.createDataChannel('chat'); peer.setLocalDescription();
        new WebTransport('https://{place}/').ready.catch(() => report('quic'))</script>""")


def test_webrtc_and_quic_do_not_go_round_the_proxy(agent, yard, site, datagrams):
    agent.open(calling(site, datagrams, relay=yard.denied["https"]))
    assert soon(lambda: sorted(site.reports) == ["quic", "webrtc"]), site.reports
    assert select.select([datagrams], [], [], 0)[0] == []
    assert yard.denied["https"].connections == 0


def test_without_its_switch_webrtc_does_arrive(home, site, datagrams):
    # With mDNS on, the browser would announce itself beyond loopback.
    without = """set -- "${@/--force-webrtc-ip-handling-policy=*/--mute-audio}"
        set -- "${@/--disable-features=/--disable-features=WebRtcHideLocalIpsWithMdns,}" """
    with watched(home, "--sandbox", "chromium", "--browser", launcher(home, without, "/bin/bash")) as unguarded:
        unguarded.open(calling(site, datagrams))
        assert soon(lambda: select.select([datagrams], [], [], 0)[0])
