"""Scopes in the forms of Auth0, Entra ID and Keycloak."""

import pytest

from tabyard.interfaces.mcp_server.oauth_scopes import granted_scopes, scopes_to_request

pytestmark = pytest.mark.unit

URL = "https://browser.example.com/mcp"


@pytest.mark.parametrize(
    ("issuer", "wanted"),
    [
        ("https://login.microsoftonline.com/tenant/v2.0", f"{URL}/tabyard:core"),
        ("https://tenant.ciamlogin.com/tenant/v2.0", f"{URL}/tabyard:core"),
        ("https://tenant.auth0.com/", "tabyard:core"),
        ("https://login.example.com/realms/microsoftonline.com", "tabyard:core"),
    ],
)
def test_entra_is_asked_for_scopes_by_their_full_names(issuer, wanted):
    assert scopes_to_request(issuer, URL, ["tabyard:core"]) == [wanted]


@pytest.mark.parametrize(
    ("claims", "granted"),
    [
        ({"scope": "openid tabyard:core", "permissions": ["tabyard:debug"]}, ["openid", "tabyard:core"]),
        ({"scp": "tabyard:core", "oid": "user", "roles": ["tabyard:debug"]}, ["tabyard:core"]),
        ({"scp": ["tabyard:core"]}, ["tabyard:core"]),
        ({"oid": "subject", "roles": ["tabyard:core"]}, ["tabyard:core"]),
        ({"oid": "user", "roles": ["tabyard:core"]}, []),
    ],
)
def test_a_token_grants_what_its_client_was_given(claims, granted):
    assert granted_scopes({"sub": "subject"} | claims) == granted
