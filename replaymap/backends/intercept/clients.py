"""Where each HTTP client is caught: below its redirects and hooks, above its connections.

A request that is let through reaches the client's own code untouched, so streams stay streams.
"""

import asyncio
import functools
import http.client
import io
import socket
from collections.abc import Iterable
from types import ModuleType, SimpleNamespace
from typing import Any

import wrapt

from replaymap.backends.intercept.interceptor import interceptor_for
from replaymap.core.messages import Reply, Request
from replaymap.errors import InputError
from replaymap.providers.registry import WEB, provider_for


@functools.cache
def install() -> None:
    """Patches each client now, or when it is imported. The patches idle outside `replay`."""
    wrapt.register_post_import_hook(_patch_requests, "requests")
    wrapt.register_post_import_hook(_patch_httpx, "httpx")
    wrapt.register_post_import_hook(_patch_httpx, "httpx2")
    wrapt.register_post_import_hook(_patch_aiohttp, "aiohttp")
    wrapt.register_post_import_hook(_patch_urllib, "urllib.request")
    _block_unpatched_clients(socket)


def _patch_requests(requests: ModuleType) -> None:
    import urllib3

    original = requests.adapters.HTTPAdapter.send

    def send(adapter: Any, request: Any, stream: bool = False, *args: Any, **kwargs: Any) -> Any:
        if not (interceptor := interceptor_for(request.url)):
            return original(adapter, request, stream, *args, **kwargs)
        asked = _request(request.url, request.method, request.headers.lower_items(), request.body)
        failure = functools.partial(requests.ConnectionError, request=request)
        reply = interceptor.answer(asked, failure)
        response = requests.Response()
        response.status_code, response.reason = reply.status, _reason(reply)
        response.headers.update(reply.headers)
        response.encoding = requests.utils.get_encoding_from_headers(response.headers)
        response.url, response.request, response.connection = request.url, request, adapter
        response.raw = urllib3.HTTPResponse(
            io.BytesIO(reply.body),
            reply.headers,
            reply.status,
            reason=response.reason,
            preload_content=False,
            request_method=request.method,
            request_url=request.url,
        )
        if not stream:  # urllib3's reader would take longer than the replay.
            response._content, response._content_consumed = reply.body, True
        return response

    requests.adapters.HTTPAdapter.send = send


def _patch_httpx(httpx: ModuleType) -> None:
    original = httpx.HTTPTransport.handle_request
    original_async = httpx.AsyncHTTPTransport.handle_async_request

    def asked(request: Any) -> Request:
        return Request(str(request.url), request.method, dict(request.headers), request.content)

    def response(reply: Reply) -> Any:
        headers = [(name.encode(), value.encode()) for name, value in reply.headers.items()]
        return httpx.Response(reply.status, headers=headers, stream=httpx.ByteStream(reply.body))

    def handle(transport: Any, request: Any) -> Any:
        if not (interceptor := interceptor_for(str(request.url))):
            return original(transport, request)
        request.read()
        return response(interceptor.answer(asked(request), httpx.ConnectError))

    async def handle_async(transport: Any, request: Any) -> Any:
        if not (interceptor := interceptor_for(str(request.url))):
            return await original_async(transport, request)
        await request.aread()
        return response(await interceptor.answer_async(asked(request), httpx.ConnectError))

    httpx.HTTPTransport.handle_request = handle
    httpx.AsyncHTTPTransport.handle_async_request = handle_async


def _patch_aiohttp(aiohttp: ModuleType) -> None:
    original = aiohttp.BaseConnector.connect

    async def connect(connector: Any, request: Any, *args: Any, **kwargs: Any) -> Any:
        if not (interceptor := interceptor_for(str(request.url))):
            return await original(connector, request, *args, **kwargs)
        body = await request.body.as_bytes() if request.body else b""
        asked = _request(str(request.url), request.method, request.headers.items(), body)
        reply = await interceptor.answer_async(asked, aiohttp.ClientConnectionError)
        # A connection on which the reply has already arrived.
        loop = asyncio.get_running_loop()
        protocol = aiohttp.client_proto.ResponseHandler(loop)
        protocol.connection_made(_NullTransport(protocol))
        protocol.data_received(_http_bytes(reply))
        return aiohttp.connector.Connection(connector, request.connection_key, protocol, loop)

    aiohttp.BaseConnector.connect = connect


class _NullTransport(asyncio.Transport):
    def __init__(self, protocol: asyncio.Protocol) -> None:
        super().__init__()
        self._protocol, self._closed = protocol, False

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            asyncio.get_running_loop().call_soon(self._protocol.connection_lost, None)

    def is_closing(self) -> bool:
        return self._closed

    def _ignore(self, *_: Any, **__: Any) -> None: ...

    write = pause_reading = resume_reading = _ignore
    abort = close


def _patch_urllib(urllib_request: ModuleType) -> None:
    original = urllib_request.AbstractHTTPHandler.do_open

    def do_open(handler: Any, connection: Any, request: Any, **kwargs: Any) -> Any:
        if not (interceptor := interceptor_for(request.full_url)):
            return original(handler, connection, request, **kwargs)
        method = request.get_method()
        asked = _request(request.full_url, method, request.header_items(), request.data)
        reply = interceptor.answer(asked, urllib_request.URLError)
        arrived: Any = SimpleNamespace(makefile=lambda _: io.BytesIO(_http_bytes(reply)))
        response: Any = http.client.HTTPResponse(arrived, method=method)
        response.begin()
        response.url, response.msg = request.full_url, response.reason
        return response

    urllib_request.AbstractHTTPHandler.do_open = do_open


def _block_unpatched_clients(module: Any) -> None:
    """Stops a client that is not patched from calling a provider unnoticed."""
    original = module.getaddrinfo

    def getaddrinfo(host: Any, *args: Any, **kwargs: Any) -> Any:
        url = f"https://{host.decode() if isinstance(host, bytes) else host}"
        if provider_for(url) is not WEB and interceptor_for(url):
            raise InputError(
                f"{url} was called through a client that replaymap can't intercept: "
                "use requests, httpx, aiohttp or urllib, or point it at `replaymap serve`"
            )
        return original(host, *args, **kwargs)

    module.getaddrinfo = getaddrinfo


def _request(url: str, method: str, headers: Iterable[tuple[str, Any]], body: Any) -> Request:
    texts = {
        name.lower(): value.decode("latin-1") if isinstance(value, bytes) else str(value)
        for name, value in headers
    }
    return Request(url, method, texts, _bytes(body))


def _bytes(body: Any) -> bytes:
    """A body in any of the forms that clients take: text, bytes, a file or pieces."""
    if isinstance(body, str):
        return body.encode()
    if body is None or isinstance(body, bytes | bytearray | memoryview):
        return bytes(body or b"")
    return b"".join(map(_bytes, body))


def _reason(reply: Reply) -> str:
    return http.client.responses.get(reply.status, "Unknown")


def _http_bytes(reply: Reply) -> bytes:
    lines = [f"HTTP/1.1 {reply.status} {_reason(reply)}", "connection: close"]
    lines += [f"{name}: {' '.join(value.splitlines())}" for name, value in reply.headers.items()]
    return "\r\n".join([*lines, "", ""]).encode() + reply.body
