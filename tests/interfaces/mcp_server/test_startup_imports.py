"""What a server leaves unimported until its first view has been sent. Imports are most of its start."""

from tests.support.watched_server import watched

# The MCP SDK imports others that stdio does not need, such as starlette and uvicorn.
DEFERRED = {
    "authlib",
    "bs4",
    "h11",
    "httpcore2",
    "jsonschema",
    "jwt",
    "numpy",
    "PIL.Image",
    "pydantic_ai",
    "pydantic_monty",
    "pypdf",
    "rapidfuzz",
    "websockets",
    "yaml",
    "tabyard.browser.network.upstream_proxy",
    "tabyard.browser.page.input.form_fields",
    "tabyard.browser.page.widgets.dropdown",
    "tabyard.interfaces.console.routes",
    "tabyard.interfaces.mcp_server.http",
}


def test_the_first_view_imports_nothing_that_it_does_not_need(tmp_path, site):
    # With this variable, Python names each module on standard error as it imports it.
    with watched(tmp_path, PYTHONPROFILEIMPORTTIME="1") as agent:

        def imported():
            return {line.rpartition("|")[2].strip() for line in agent.log.text.splitlines()}

        agent.portal.call(agent.client.list_tools)
        assert "Name" in agent.open(site.page("<label>Name <input></label>"))
        assert imported() & DEFERRED == set()
        agent.type("Name", "Ada")
        assert "tabyard.browser.page.widgets.dropdown" in imported()
