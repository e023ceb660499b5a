"""`tabyard.sync`, as scripts, threads and notebooks use it."""

import asyncio
import inspect
import os
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import pytest

import tabyard
from tabyard import errors, sync
from tabyard.interfaces.cli.commands.demo.shop import Shop
from tests.interfaces.test_python_api import FORM
from tests.support.agent import clean_environment
from tests.support.paths import ROOT
from tests.support.probes import arrived, eventually, never_answer, running


@pytest.fixture(scope="module")
def yard(home):
    with sync.Tabyard(data_dir=home, browser_tasks=True, console_port=0) as yard:
        yield yard


@contextmanager
def program(code, home):
    """A Python program that prints its steps, and waits for a line wherever it calls `input`."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = [sys.executable, "-uc", f"from tabyard.sync import Tabyard\n{inspect.cleandoc(code)}"]
    with subprocess.Popen(command, env=clean_environment(home), text=True, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.unit
@pytest.mark.parametrize("name", ["Tabyard", "ToolContext"])
def test_it_has_the_members_and_arguments_of_the_async_api(name):
    def members(module):
        public = {key: value for key, value in vars(getattr(module, name)).items() if not key.startswith("_")}
        return {key: callable(value) and inspect.signature(value).parameters for key, value in public.items()}

    assert members(sync) == members(tabyard)
    assert not any(map(inspect.iscoroutinefunction, vars(getattr(sync, name)).values()))


def test_results_and_errors_are_typed_inside_a_running_loop(yard, site):
    async def cell():
        assert yard.open_page(site.page(FORM)).title == "Shop"
        yard.fill_form({"Name": "Ada"}, yard.find("Send")[0])
        assert yard.extract_table().rows == [{"Item": "Bolt", "Count": "3"}]
        with pytest.raises(errors.NoPage):
            yard.click("Send", session="other")

    asyncio.run(cell())
    assert site.reported() == ["Ada"]


def test_threads_run_their_sessions_side_by_side(yard, site):
    # Neither page is served until both are asked for.
    both = threading.Barrier(2, timeout=25)

    def serve(request):
        both.wait()
        request.reply(f"<title>{request.path[-1]}</title>Here".encode())

    site.routes["/meet"] = serve
    with ThreadPoolExecutor(2) as threads:
        views = threads.map(lambda name: yard.open_page(f"{site.url}/meet?{name}", session=name), "ab")
        assert [view.title for view in views] == ["a", "b"]
    for name in "ab":
        yard.close_page(session=name)


def test_a_flow_is_saved_and_replayed(yard, site):
    yard.open_page(site.page(FORM), session="flow")
    yard.fill_form({"Name": "Ada"}, "Send", session="flow")
    yard.save_flow("send", variables={"who": "Ada"}, session="flow")
    yard.replay("send", {"who": "Grace"}, session="flow")
    assert site.reported(2) == ["Ada", "Grace"]
    yard.close_page(session="flow")


def test_progress_comes_in_the_calling_thread_which_may_call_again(yard, site):
    yard.open_page(site.page(FORM))
    heard = []

    def on_progress(progress):
        heard.append((progress.done, threading.current_thread(), yard.snapshot().title))

    context = yard.context("tasks")
    assert context.supports_browser_tasks
    code = "(payload, task) => { task.progress(1, 2); return payload + 1 }"
    assert context.browser_task(code, payload=1, where="blank", on_progress=on_progress).unwrap() == 2
    assert heard == [(1, threading.current_thread(), "Shop")]


def test_ctrl_c_cancels_the_call_and_a_forgotten_browser_is_closed_at_exit(site, tmp_path):
    site.routes["/login"] = (b"Welcome", 200, {"Set-Cookie": "user=ada; Max-Age=9999"})
    interrupted = f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        yard = Tabyard(profile="work", timeout=200)
        try:
            yard.open_page("{never_answer(site)}")
        except KeyboardInterrupt:
            print(yard.open_page("{site.url}/login").status)
        input()
    """
    with program(interrupted, tmp_path) as process:
        assert eventually(lambda: site.hits("/never"), 60)
        # A terminal signals the whole group.
        os.killpg(process.pid, signal.SIGINT)
        assert process.stdout.readline() == "200\n"
        browser = psutil.Process(process.pid).children(recursive=True)
        assert (*process.communicate("\n", 60), process.returncode) == ("", "", 0)
    assert browser
    assert eventually(lambda: not running(browser))

    with sync.Tabyard(data_dir=tmp_path / "data", profile="work") as yard:
        yard.open_page(site.page("Account", "/account"))
    assert site.hits("/account")[0].headers["Cookie"] == "user=ada"


def test_one_that_is_no_longer_referenced_closes_its_browser(site, tmp_path):
    code = f"""
        yard = Tabyard()
        print(yard.open_page("{site.page(FORM)}").title)
        input()
        del yard
        input()
    """
    with program(code, tmp_path) as process:
        assert process.stdout.readline() == "Shop\n"
        browser = psutil.Process(process.pid).children(recursive=True)
        print(file=process.stdin, flush=True)
        assert browser
        assert eventually(lambda: not running(browser), 60)
        assert process.poll() is None


def test_a_forked_child_and_a_thread_that_outlives_the_program_are_told_what_to_do(tmp_path):
    code = """
        import os, sys, threading
        from tabyard import TabyardError

        def call(yard):
            try:
                print(yard.close_page())
            except TabyardError as error:
                print(error)

        yard = Tabyard()
        if not os.fork():
            call(yard)
            call(Tabyard())
            sys.exit()
        os.wait()
        threading.Thread(target=lambda: (threading.main_thread().join(), call(yard))).start()
    """
    with program(code, tmp_path) as process:
        inherited, own, late = process.communicate(timeout=120)[0].splitlines()
    assert "Create one in each process" in inherited
    assert own == "Nothing was open."
    assert "join the threads" in late


@pytest.mark.long
def test_it_works_in_a_jupyter_kernel_and_after_an_interrupt(site, tmp_path):
    from jupyter_client.manager import start_new_kernel

    environment = clean_environment(tmp_path, IPYTHONDIR=str(tmp_path))
    manager, kernel = start_new_kernel(startup_timeout=120, env=environment)

    def run(cell):
        return kernel.execute_interactive(cell, timeout=120)["content"]["status"]

    try:
        assert run("from tabyard.sync import Tabyard\nyard = Tabyard(timeout=200)") == "ok"
        assert run(f"yard.open_page('{site.page(FORM)}')") == "ok"
        kernel.execute(f"yard.open_page('{never_answer(site)}')", stop_on_error=False)
        assert arrived(site, "/never")
        manager.interrupt_kernel()
        assert kernel.get_shell_msg(timeout=120)["content"]["ename"] == "KeyboardInterrupt"
        assert run(f"yard.open_page('{site.page(FORM)}')\nyard.fill_form({{'Name': 'Ada'}}, 'Send')") == "ok"
        browser = psutil.Process(manager.provisioner.pid).children(recursive=True)
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel()
    assert site.reported() == ["Ada"]
    assert browser
    assert eventually(lambda: not running(browser))


def test_the_documented_example_runs(data, capsys):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/guides/python.md").read_text(), re.DOTALL)
    example = next(each for each in examples if "tabyard.sync" in each)
    with Shop() as shop:
        exec(example.replace("http://localhost:8000/", shop.url), {})
    assert "{'Order': '1001', 'Customer': 'Alan Turing'," in capsys.readouterr().out
