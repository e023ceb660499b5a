"""Requests that Tabyard makes without a browser are decided, carried and counted as a page's are."""

import json

import pytest

from tests.features.bulk.site_behaviours import answer, negotiated, redirect
from tests.support.agent import serving
from tests.support.network import Authority, Upstream, Watched, audit_of

pytestmark = pytest.mark.needs("certutil")


@pytest.fixture
def denied():
    with Watched() as server:
        server.url = f"http://denied.localhost:{server.server_port}"
        yield server
    assert server.connections == 0


@pytest.mark.parametrize("path", ["/robots.txt", "/page"])
def test_no_redirect_leads_to_a_denied_host(agent, site, denied, path):
    redirect(site, path, denied.url + path)
    assert all("deny list" in agent.read_pages(engine="auto", urls=[url]) for url in (site.url + "/page", denied.url))
    assert any(f"denied.localhost:{denied.server_port}" in record["blocked"] for record in audit_of(agent.data))


def test_nor_does_that_of_llms_txt(agent, site, denied):
    redirect(site, "/llms.txt", denied.url + "/llms.txt")
    agent.open(site.page("Hello"))
    assert "deny list" in agent.site_info()


def test_a_loop_and_another_scheme_are_errors(agent, site):
    redirect(site, "/robots.txt", "/robots.txt")
    assert "TOO_MANY_REDIRECTS" in agent.read_pages(urls=[site.url])
    redirect(site, "/robots.txt", "file:///robots.txt")
    assert "INVALID_URL" in agent.read_pages(urls=[site.url])


def test_the_upstream_proxy_and_the_extra_authority_are_used(tmp_path, shell):
    authority = Authority(tmp_path, "docs.example")
    with Upstream(authority.tls) as proxy, Watched() as private:
        negotiated(proxy, "/a", b"# Through the proxy")
        redirect(proxy, "/inward", private.url)
        urls = ["https://docs.example/a", "http://docs.example/a", "https://docs.example/inward"]
        (shell.directory / "urls.txt").write_text("\n".join(urls))
        command = ["fetch", "--from", "urls.txt", "--host-delay", "0", "--engine", "auto"]
        command += ["--proxy", proxy.url.replace("//", "//ada:pw@")]
        shell.run(*command, "--out", "trusting", "--ca-certificates", authority.path)
        shell.run(*command, "--out", "wary")
    trusting, wary = (
        list(map(json.loads, (shell.directory / name / "index.jsonl").read_text().splitlines()))
        for name in ("trusting", "wary")
    )
    assert [record["title"] for record in trusting] == ["Through the proxy"] * 2 + [""]
    assert "loopback or private address" in trusting[2]["message"]
    assert private.connections == 0
    assert set(proxy.tunnels) == {("docs.example:443", "ada:pw")}
    assert "certificate is not trusted" in wary[0]["message"]


def test_they_are_metered_masked_and_end_in_time(tmp_path, site):
    flags = ["--tools", "site", "--no-warm", "--host-delay", "0", "--budget-traffic", "1", "--timeout", "3"]
    secret = {"TABYARD_SECRET_KEY": "hunter2-hunter2", "TABYARD_ORIGINS_KEY": site.url}
    with serving(tmp_path, *flags, **secret) as agent, Watched() as silent:
        silent.routes["/robots.txt"] = lambda request: request.hold()
        reply = agent.read_pages(
            engine="auto", urls=[negotiated(site, "/leak", b"The key is hunter2-hunter2."), silent.url]
        )
        assert "The key is ••••." in reply
        assert "TIMED_OUT" in reply
        big = answer(site, "/big", lambda _: (b"word " * 2**20, 200, {"Content-Type": "text/markdown"}))
        assert "over_budget: " in agent.read_pages(engine="auto", urls=[big])
        assert agent.error("read_pages", urls=[big]).startswith("over_budget: ")
    asked = [record["url"] for record in audit_of(agent.data) if record["tool"] == "site_request"]
    assert sorted(asked) == sorted([site.url + "/robots.txt", site.url + "/leak", silent.url + "/robots.txt", big])
