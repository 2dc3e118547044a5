#!/usr/bin/env python3
"""Prints src/preload/python/layouts.c, from the headers of each version of CPython.

usage: python_layouts.py INCLUDE-FOLDER...    such as /usr/include/python3.11, oldest first
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

PROBE = """
#define Py_BUILD_CORE 1
#include <Python.h>
#include <stddef.h>
#include <frameobject.h>
#include <internal/pycore_runtime.h>
#include <internal/pycore_interp.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#define BITS(field) ({ PyASCIIObject s; unsigned bits; memset(&s, 0, sizeof s); s.state.field--; \\
                       memcpy(&bits, &s.state, sizeof bits); bits; })
#define END(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))

int main(void) {
%s
}
"""


def at(structure: str, field: str) -> str:
    return f"offsetof({structure}, {field})"


def common_fields(minor: int) -> dict[str, str]:
    gil = "struct _gil_runtime_state"
    return {
        "minor": "PY_MINOR_VERSION",
        "object_type": at("PyObject", "ob_type"),
        "object_size": at("PyVarObject", "ob_size"),
        "type_basic_size": at("PyTypeObject", "tp_basicsize"),
        "bytes_data": at("PyBytesObject", "ob_sval"),
        "string_length": at("PyASCIIObject", "length"),
        "string_state": at("PyASCIIObject", "state"),
        "string_pointer": at("PyUnicodeObject", "data"),
        "string_ascii_data": "sizeof(PyASCIIObject)",
        "string_compact_data": "sizeof(PyCompactUnicodeObject)",
        "string_kind_bits": "BITS(kind)",
        "string_compact_bit": "BITS(compact)",
        "string_ascii_bit": "BITS(ascii)",
        "code_name": at("PyCodeObject", "co_qualname" if minor >= 11 else "co_name"),
        "code_file": at("PyCodeObject", "co_filename"),
        "code_first_line": at("PyCodeObject", "co_firstlineno"),
        "code_lines": at("PyCodeObject", "co_linetable" if minor >= 10 else "co_lnotab"),
        "thread_id": at("PyThreadState", "thread_id"),
        "thread_interpreter": at("PyThreadState", "interp"),
        "gil_interval": at(gil, "interval"),
        "gil_holder": at(gil, "last_holder"),
        "gil_locked": at(gil, "locked"),
        "gil_condition": at(gil, "cond"),
    }


def frame_fields(minor: int) -> dict[str, str]:
    if minor <= 10:
        return {
            "code_size": "sizeof(PyCodeObject)",
            "frame_previous": at("PyFrameObject", "f_back"),
            "frame_code": at("PyFrameObject", "f_code"),
            "frame_instruction": at("PyFrameObject", "f_lasti"),
            "frame_size": "END(PyFrameObject, f_lasti)",
            "thread_frame": at("PyThreadState", "frame"),
        }
    frame = "struct _PyInterpreterFrame"
    fields = {
        "code_size": at("PyCodeObject", "co_code_adaptive"),
        "code_first_traceable": at("PyCodeObject", "_co_firsttraceable"),
        "code_instructions": at("PyCodeObject", "co_code_adaptive"),
        "frame_previous": at(frame, "previous"),
        "frame_code": at(frame, "f_executable" if minor >= 13 else "f_code"),
        "frame_instruction": at(frame, "instr_ptr" if minor >= 13 else "prev_instr"),
        "frame_owner": at(frame, "owner"),
        "frame_size": f"END({frame}, owner)",
        "owner_generator": "FRAME_OWNED_BY_GENERATOR",
        "thread_stack_top": at("PyThreadState", "datastack_top"),
        "thread_stack_limit": at("PyThreadState", "datastack_limit"),
    }
    if minor >= 12:
        fields["owner_entry"] = "FRAME_OWNED_BY_" + ("INTERPRETER" if minor >= 14 else "CSTACK")
    if minor >= 13:
        fields["thread_frame"] = at("PyThreadState", "current_frame")
    else:
        fields["thread_c_frame"] = at("PyThreadState", "cframe")
        fields["c_frame_frame"] = at("_PyCFrame", "current_frame")
        fields["c_frame_previous"] = at("_PyCFrame", "previous")
    return fields


def gil_fields(minor: int) -> dict[str, str]:
    if minor <= 11:
        return {"runtime_gil": at("_PyRuntimeState", "ceval.gil")}
    return {"interpreter_gil": at("PyInterpreterState", "ceval.gil")}


def layout(include: Path) -> str:
    """One row of the table."""
    version = (include / "patchlevel.h").read_text(encoding="utf-8")
    minor = int(re.findall(r"#define PY_MINOR_VERSION\s+(\d+)", version)[0])
    fields = common_fields(minor) | frame_fields(minor) | gil_fields(minor)
    prints = [f'printf("        .{name} = %zu,\\n", (size_t)({value}));'
              for name, value in fields.items()]
    with tempfile.TemporaryDirectory() as folder:
        probe = Path(folder, "probe")
        subprocess.run(["cc", "-w", f"-I{include}", "-x", "c", "-", "-o", probe], check=True,
                       input=PROBE % "\n".join(prints), text=True)
        return "    {\n" + subprocess.check_output([probe], text=True) + "    },\n"


def main(includes: list[str]) -> None:
    if not includes:
        sys.exit(__doc__)
    print("/* Written by scripts/python_layouts.py. */")
    print('#include "preload/python/layout.h"\n')
    print("const struct python_layout python_layouts[] = {")
    print("".join(layout(Path(include)) for include in includes) + "};")


if __name__ == "__main__":
    main(sys.argv[1:])
