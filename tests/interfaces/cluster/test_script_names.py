"""What a gateway reads from a script's code. These need no cluster."""

import pytest
from cryptography.fernet import Fernet

import tabyard.tools  # noqa: F401
from tabyard.core.settings import Settings
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.features.flows.flow_format import Flow
from tabyard.interfaces.cluster.gateway.pod_seal import PodSeal
from tabyard.interfaces.cluster.gateway.script_grants import ScriptNames
from tabyard.interfaces.cluster.gateway.script_source import ScriptSource
from tabyard.runtime.dispatch.tool_registry import TOOLS, Trait


def names_in(code):
    names = ScriptNames()
    names.add_code(code, TOOLS)
    return names


@pytest.mark.parametrize(
    ("code", "strings"),
    [
        ('x = "a.pdf"  # "b.pdf"', {"a.pdf"}),
        ("  x = '''a\r\n  b''' + r'\\d' + '\\x25A%'", {"a\nb", "\\d", "%A%"}),
        ('f"invoice-{n}.pdf"', {"invoice-", ".pdf"}),
        ("f\"{type_text('Key', '%A%')}\"", {"Key", "%A%"}),
        ('x = "kept"\ny = ("', {"kept"}),
        ("(" * 10_000 + "\0", set()),
    ],
    ids=["comment", "escapes", "f-string", "field", "broken", "nested"],
)
def test_the_strings_of_a_script(code, strings):
    assert names_in(code).strings == strings


@pytest.mark.parametrize(
    ("code", "loaded", "saved"),
    [
        ('click("Bank"); session_state(operation="load", name="Shop")', {"shop"}, set()),
        ('session_state(\n"all", "save", "shop",\n)', set(), {"shop"}),
        ('for n in ["a"]: session_state(name=n.lower(), operation="load")', {"a", "load"}, set()),
        ('session_state(name="shop"); print("load", "save")', set(), set()),
    ],
)
def test_the_logins_of_a_script(code, loaded, saved):
    names = names_in(code)
    assert (names.logins(Trait.LOADS_LOGIN), names.logins(Trait.SAVES_LOGIN)) == (loaded, saved)


def test_a_flows_code_counts_with_the_values_of_its_variables():
    code = 'session_state(operation="load", name="shop-{{who}}")\nfill_form({"Key": key, "File": "{{who}}.pdf"})'
    flow = Flow(name="f", variables={"who": {}, "key": {"default": "%A%"}}, code=code)
    names = ScriptNames()
    names.add_flow(flow, TOOLS, {"who": "ada", "key": "%B%"})
    assert {"ada.pdf", "%B%"} <= names.strings and "%A%" not in names.strings
    assert "shop-ada" in names.logins(Trait.LOADS_LOGIN) and "key" not in names.logins(Trait.LOADS_LOGIN)


def test_only_a_name_that_is_used_can_be_a_flow():
    assert names_in('a = b(c=1).d\nprint(f"{e()}", "g")').names == {"b", "print", "e"}


@pytest.mark.parametrize(
    ("code", "engine", "urls"),
    [
        ('open_page("https://a.example", engine="lite"); open_page(url)', "lite", ["https://a.example/"]),
        ('open_page(url, engine="lite"); open_page(url, engine="auto")', "auto", []),
        ('url = "https://a.example/v"; open_page("b.example")', None, ["https://a.example/v", "https://b.example/"]),
        ('open_page("file:///x"); print("lite")', None, []),
    ],
)
def test_what_decides_the_pool_of_a_script(code, engine, urls):
    found_engine, found_urls = ScriptSource(code).pages(TOOLS)
    assert (found_engine, [url.rstrip("/") for url in found_urls]) == (engine, [url.rstrip("/") for url in urls])


def test_a_sealed_record_opens_only_for_its_pod_and_as_its_kind():
    store = EncryptedStore(Settings(store_key=Fernet.generate_key().decode()))
    seal = PodSeal(store, "one")
    sealed = seal.seal("script", ["x"])
    assert seal.open("script", sealed) == ["x"]
    assert PodSeal(store, "other").open("script", sealed) is None and seal.open("download", sealed) is None
    assert seal.open("script", store.encrypt(["caller", "session"])) is None and seal.open("script", "ü") is None
