"""One adapter for each server. Each takes the cheapest route that its server offers to an action and its result."""

from benchmarks.peers.agent_browser import AgentBrowser
from benchmarks.peers.bare_chromium import BareChromium
from benchmarks.peers.base import Peer
from benchmarks.peers.devtools import DevTools
from benchmarks.peers.lightpanda import Lightpanda
from benchmarks.peers.playwright import IsolatedPlaywright, Playwright, TunedPlaywright
from benchmarks.peers.tabyard import AutoTabyard, LiteTabyard, Tabyard

__all__ = [
    "PEERS",
    "AgentBrowser",
    "AutoTabyard",
    "DevTools",
    "LiteTabyard",
    "Playwright",
    "Tabyard",
    "TunedPlaywright",
]

PEERS: dict[str, type[Peer]] = {
    peer.name: peer
    for peer in (
        Tabyard,
        LiteTabyard,
        AutoTabyard,
        Playwright,
        TunedPlaywright,
        IsolatedPlaywright,
        DevTools,
        AgentBrowser,
        Lightpanda,
        BareChromium,
    )
}
