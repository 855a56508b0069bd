"""Lets the watchdog stop a loop that numba has compiled. Importing this changes how users' functions compile.

They release the interpreter, so that the watchdog's thread can run, and read its flag on each turn of a loop.
Numba's own functions and the bundled simulators' always return, and are left as they are.
"""

import ctypes
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding, ir
from numba.core import caching, cgutils, lowering, types

from .watchdog import Overran, overdue_thread

_FLAG = "warclock_overdue_thread"
_THREAD_ID = ir.IntType(8 * ctypes.sizeof(overdue_thread))
_GENERATED = "<string>"  # The file of code that numba writes, such as the way into a `jitclass`.
_NOT_USERS = (Path(numba.__file__).parent, Path(__file__).parents[1])
_Lower: Any = lowering.Lower
_Cache: Any = caching.Cache
_numbas_pre_block, _numbas_wrapper, _numbas_key = (
    _Lower.pre_block,
    _Lower.create_cpython_wrapper,
    _Cache._index_key,
)


@cache
def _is_users(file: str) -> bool:
    return file != _GENERATED and not any(map(Path(file).is_relative_to, _NOT_USERS))


def _may_repeat(lower: Any, block: Any) -> bool:
    """Every loop has a block that jumps back, whatever the order of their labels."""
    if any(isinstance(each, types.RecursiveCall) for each in lower.fndesc.typemap.values()):
        return True
    label = next(label for label, each in lower.blocks.items() if each is block)
    return any(target <= label for target in block.terminator.get_targets())


def _call(builder: Any, name: str, result: Any) -> Any:
    return builder.call(cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, []), name), [])


def _raise_if_overdue(lower: Any) -> None:
    builder = lower.builder
    flag = builder.module.globals.get(_FLAG) or ir.GlobalVariable(builder.module, _THREAD_ID, _FLAG)
    overdue = builder.load_atomic(flag, "monotonic", ctypes.sizeof(overdue_thread))
    with builder.if_then(cgutils.is_not_null(builder, overdue), likely=False):
        is_this = builder.icmp_unsigned(
            "==", overdue, _call(builder, "PyThread_get_thread_ident", _THREAD_ID)
        )
        # The workers of a `prange` are no threads of Python's.
        state = _call(builder, "PyGILState_GetThisThreadState", cgutils.voidptr_t)
        with builder.if_then(builder.or_(is_this, cgutils.is_null(builder, state))):
            lower.return_exception(Overran)


def _pre_block(lower: Any, block: Any) -> None:
    # The body of a `prange` is set in a loop of numba's, so any statement may show whose it is.
    files = (statement.loc.filename for each in lower.blocks.values() for statement in each.body)
    if _may_repeat(lower, block) and any(map(_is_users, files)):
        _raise_if_overdue(lower)  # First, so that it is outside any `try` that the block is in.
    _numbas_pre_block(lower, block)


def _create_wrapper(lower: Any, release_gil: bool = False) -> None:
    file = lower.func_ir.loc.filename
    _numbas_wrapper(lower, release_gil or file == _GENERATED or _is_users(file))


def _cache_key(store: Any, *arguments: Any) -> Any:
    """Code that has no safepoints must not be loaded here, nor ours in a process that lacks the flag."""
    key = _numbas_key(store, *arguments)
    return (*key, _FLAG) if _is_users(store._py_func.__code__.co_filename) else key


binding.add_symbol(_FLAG, ctypes.addressof(overdue_thread))
_Lower.pre_block, _Lower.create_cpython_wrapper, _Cache._index_key = _pre_block, _create_wrapper, _cache_key
