"""Chooses the pool of pods for a new session: lite, media or chromium."""

from collections.abc import Mapping

from tabyard.browser.network.url_parsing import parse_web_url
from tabyard.core.host_patterns import HostPattern, host_and_port
from tabyard.core.settings import Settings
from tabyard.interfaces.cluster.gateway.script_source import ScriptSource, code_of
from tabyard.runtime.dispatch.pipeline import DispatchedCall
from tabyard.runtime.dispatch.tool_registry import Tool, Trait


def choose_pool(call: DispatchedCall, settings: Settings, tools: Mapping[str, Tool]) -> str:
    pools = settings.pools
    code = code_of(call)
    engine, urls = ScriptSource(code).pages(tools) if code else (call.arguments.get("engine"), [])
    if (engine or settings.engine) == "lite" and "lite" in pools:
        return "lite"
    if Trait.OPENS_URL in call.traits:
        # This also refuses a malformed URL before a pod is spent on it.
        urls.append(parse_web_url(call.arguments["url"]))
    media_hosts = list(map(HostPattern.parse, settings.media_hosts))
    is_media = any(each.matches(*host_and_port(url)) for url in urls for each in media_hosts)
    return "media" if is_media and "media" in pools else "chromium"
