"""Compiles an OCI seccomp profile for this machine, with libseccomp."""

import ctypes
import errno
import json
import tempfile
from functools import cache

_OPERATORS = [f"SCMP_CMP_{name}" for name in ("NE", "LT", "LE", "EQ", "GE", "GT", "MASKED_EQ")]
_UNKNOWN_CALL = -1


class _Comparison(ctypes.Structure):
    _fields_ = (("index", ctypes.c_uint), ("op", ctypes.c_int), ("a", ctypes.c_uint64), ("b", ctypes.c_uint64))


def _action(name, number):
    return ctypes.c_uint32({"SCMP_ACT_ALLOW": 0x7FFF0000, "SCMP_ACT_ERRNO": 0x50000 | (number or errno.EPERM)}[name])


def _check(result):
    if result:
        raise OSError(-result, "libseccomp refused the profile")


@cache
def compile_profile(path):
    """Returns the BPF program."""
    profile = json.loads(path.read_text())
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(library.seccomp_init(_action(profile["defaultAction"], profile.get("defaultErrnoRet"))))
    try:
        for rule in profile["syscalls"]:
            action = _action(rule["action"], rule.get("errnoRet"))
            tests = [
                _Comparison(arg["index"], _OPERATORS.index(arg["op"]) + 1, arg["value"], arg.get("valueTwo", 0))
                for arg in rule.get("args", [])
            ]
            array = (_Comparison * len(tests))(*tests)
            for name in rule["names"]:
                # Container runtimes skip unknown names too.
                if (call := library.seccomp_syscall_resolve_name(name.encode())) != _UNKNOWN_CALL:
                    _check(library.seccomp_rule_add_array(context, action, call, len(tests), array))
        with tempfile.TemporaryFile() as file:
            _check(library.seccomp_export_bpf(context, file.fileno()))
            file.seek(0)
            return file.read()
    finally:
        library.seccomp_release(context)
