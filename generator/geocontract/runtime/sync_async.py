"""Two ways to wait, so that one pipeline serves both `call` and `acall`."""

import contextvars
import inspect
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol, TypeVar
from weakref import WeakKeyDictionary

from geocontract.backends import cancellation

T = TypeVar("T")

HOOK_THREADS = 1024
"""For each event loop. A thread is started only when all the others are busy."""
_hook_pools: WeakKeyDictionary[object, ThreadPoolExecutor] = WeakKeyDictionary()


class Waiting(Protocol):
    async def __call__(
        self, function: Callable[..., Any], *arguments: Any, hook: bool = False
    ) -> Any:
        """The result of `function`, which may block or may be async.

        A `hook` is the application's own code, which no timeout bounds.
        """


async def on_the_loop(function: Callable[..., Any], *arguments: Any, hook: bool = False) -> Any:
    import asyncio

    if inspect.iscoroutinefunction(function):
        return await function(*arguments)
    loop, pool = asyncio.get_running_loop(), None
    if hook:
        # On the loop's few default threads, slow handlers would hold up every other call.
        pool = _hook_pools.get(loop) or _hook_pools.setdefault(
            loop, ThreadPoolExecutor(HOOK_THREADS)
        )
    context, waited_for = contextvars.copy_context(), cancellation.Cancellation()
    context.run(cancellation.CURRENT.set, waited_for)
    try:
        result = await loop.run_in_executor(pool, context.run, _on_a_thread, function, *arguments)
    except asyncio.CancelledError:
        # Not on the pool, which may be full of the very queries that are to be stopped.
        threading.Thread(target=waited_for.set).start()
        raise
    return await result if inspect.isawaitable(result) else result


def _on_a_thread(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except StopIteration as error:
        # As from a bare `next`. Before Python 3.12 a future that is given one never completes.
        raise RuntimeError("StopIteration was raised") from error


async def in_this_thread(function: Callable[..., Any], *arguments: Any, hook: bool = False) -> Any:
    """Never suspends, so `finish` can drive it with no event loop."""
    result = function(*arguments)
    return _awaited(result) if inspect.isawaitable(result) else result


def finish(pipeline: Coroutine[Any, Any, T]) -> T:
    try:
        pipeline.send(None)
    except StopIteration as done:
        result: T = done.value
        return result
    raise AssertionError("the pipeline waited for an event loop")


def _awaited(awaitable: Awaitable[T]) -> T:
    import asyncio

    async def wait() -> T:
        return await awaitable

    # On a thread of its own, since this one may already be running a loop, as in a notebook.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(contextvars.copy_context().run, asyncio.run, wait()).result()
