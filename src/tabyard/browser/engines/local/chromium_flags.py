"""The command-line flags of a local Chromium."""

import shutil

from tabyard.core.settings import MIB, Settings

_DISABLED_FEATURES = (
    "AutofillServerCommunication",
    # Aborts a redirected cross-origin request while the Fetch domain intercepts.
    "AvoidCorsURLLoaderRestartOnRedirect",
    "BackForwardCache",
    # Holds a page's timers back until the next frame after each input, which only delays settling.
    "DeferRendererTasksAfterInput",
    "HttpsFirstBalancedModeAutoEnable",
    "HttpsUpgrades",
    "InitialWebUI",
    "MediaRouter",
    # With the network in the browser's process, a thread of its own only adds hops.
    "NetworkServiceDedicatedThread",
    "OptimizationHints",
    # Drops input that arrives before a new page's first paint.
    "PaintHolding",
    "PreloadTopChromeWebUI",
    "Prerender2",
    # Builds a new frame host for each navigation within a site.
    "RenderDocument",
    "SpareRendererForSitePerProcess",
    # Makes connections on Windows fail now and then, with ERR_NO_BUFFER_SPACE.
    "TcpPortRandomizationWin",
    "Translate",
    "WebUIOmniboxAimPopup",
    "WebUIOmniboxPopup",
    "msEdgeUpdateLaunchServicesPreferredVersion",
    "msForceBrowserSignIn",
)
_FLAGS = (
    "--allow-pre-commit-input",
    "--disable-auto-reload",
    "--disable-background-networking",
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-breakpad",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-extensions",
    "--disable-features=" + ",".join(_DISABLED_FEATURES),
    # Chrome for Testing would turn on features that are still on trial.
    "--disable-field-trial-config",
    "--disable-hang-monitor",
    "--disable-ipc-flooding-protection",
    "--disable-popup-blocking",
    "--disable-quic",
    "--disable-renderer-backgrounding",
    "--disable-search-engine-choice-screen",
    "--disable-smooth-scrolling",
    "--disable-sync",
    # WebRTC's datagrams would bypass the proxy. The full browser reads this from its preferences.
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    # Pages go through the proxy, which resolves their hosts. The browser itself needs to resolve none.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.*",
    # Errors only: the headless shell would copy every console message to its own log.
    "--log-level=2",
    "--mute-audio",
    "--no-default-browser-check",
    "--no-first-run",
    "--no-startup-window",
    "--password-store=basic",
    "--use-mock-keychain",
)
_PLATFORM_FLAGS = {
    "win32": (
        # Chrome in an Administrator's shell, and Edge in a compatibility mode, would start anew and leave us behind.
        "--do-not-de-elevate",
        "--edge-skip-compat-layer-relaunch",
        # Chrome for Testing's profiler can crash it.
        "--disable-stack-profiler",
    ),
    "darwin": ("--disable-edgeupdater", "--disable-updater-scheduler"),
}
_HEADLESS_FLAGS = (
    "--headless",
    "--disable-gpu",
    "--hide-scrollbars",
    # Without a mouse, `@media (hover)` rules are off and hover menus never open.
    "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
)
# A container's default is 64 MiB, in which a few large pages crash.
_MIN_SHARED_MEMORY = 512 * MIB


def has_webgl(settings: Settings, system: str, tier: str) -> bool:
    """Whether pages get WebGL in this sandbox tier."""
    if settings.webgl != "auto":
        return settings.webgl == "on"
    # SwiftShader compiles a page's shaders to machine code, and does not start in Chromium's own sandbox on Linux.
    return settings.headed or system != "linux" or tier != "chromium"


def chromium_flags(settings: Settings, is_shell: bool, system: str, tier: str) -> list[str]:
    """The flags that follow from the settings. `is_shell` is for the headless shell, and `system` a `sys.platform`."""
    flags = [*_FLAGS, *_PLATFORM_FLAGS.get(system, ())]
    if not settings.headed:
        flags += _HEADLESS_FLAGS
    if not has_webgl(settings, system, tier):
        flags += ["--disable-3d-apis", "--disable-software-rasterizer"]
        if is_shell:
            # No page's shaders run then, so the compositor needs no process of its own.
            flags.append("--in-process-gpu")
    elif not settings.headed:
        # WebGL without a GPU. Full browsers no longer fall back to it by themselves.
        flags.append("--enable-unsafe-swiftshader")
    features = ["WebMCP"] if settings.webmcp else []
    if is_shell:
        features.append("NetworkServiceInProcess2")
    flags.append("--enable-features=" + ",".join(features))
    if settings.site_isolation:
        flags.append("--site-per-process")
    if not settings.check_loopback_certificates:
        # It goes by the URL's host: localhost, *.localhost or a loopback address, which the proxy never looks up.
        flags.append("--allow-insecure-localhost")
    if settings.user_agent:
        flags.append(f"--user-agent={settings.user_agent}")
    if settings.locale:
        flags += [f"--lang={settings.locale}", f"--accept-lang={settings.locale}"]
    return flags


def shared_memory_flags(folder: str = "/dev/shm") -> list[str]:
    """Has a browser on Linux keep its shared memory in its temp dir, if `folder` is missing or short of room."""
    try:
        has_room = shutil.disk_usage(folder).free >= _MIN_SHARED_MEMORY
    except OSError:
        has_room = False
    return [] if has_room else ["--disable-dev-shm-usage"]
