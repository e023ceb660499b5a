"""The words for those issues of the Audits domain that explain a fault and have no console message."""

from tabyard.core.json_types import Json

# A cookie is left out for these reasons whenever it is simply meant for another place.
_ORDINARY_EXCLUSIONS = frozenset({"ExcludeDomainNonASCII", "ExcludePortMismatch", "ExcludeSchemeMismatch"})


def describe_issue(issue: Json) -> str:
    """Empty for an issue that is only advice."""
    details = issue["details"]
    if cookie := details.get("cookieIssueDetails"):
        reasons = [each for each in cookie["cookieExclusionReasons"] if each not in _ORDINARY_EXCLUSIONS]
        if not reasons:
            return ""
        name = cookie.get("cookie", {}).get("name") or cookie.get("rawCookieLine", "").partition("=")[0]
        deed = "stored from" if cookie["operation"] == "SetCookie" else "sent to"
        return f"The cookie {name} was not {deed} {cookie.get('cookieUrl', 'the site')}: {', '.join(reasons)}"
    quirks = details.get("quirksModeIssueDetails")
    if quirks and not quirks["isLimitedQuirksMode"] and quirks["url"].startswith(("http", "file")):
        return f"{quirks['url']} is laid out in quirks mode, since it does not start with <!DOCTYPE html>"
    sheet = details.get("stylesheetLoadingIssueDetails")
    if sheet and sheet["styleSheetLoadingIssueReason"] == "LateImportRule":
        return f"An @import in {sheet['sourceCodeLocation']['url']} is ignored, since other rules come before it"
    return ""
