import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from replaymap import Reply, Request
from replaymap.backends.http_client import BadExchangeError, HttpClient, TransientError
from replaymap.errors import InputError

PAGE = Request("http://example.org/page")


@pytest.fixture
def client():
    yield (client := HttpClient())
    client.close()


@pytest.fixture
def trickling(upstream):
    over = threading.Event()

    def trickle(start):
        yield start
        while not over.wait(0.02):
            yield b"a"

    yield lambda start: upstream(lambda request: trickle(start))
    over.set()


@pytest.mark.parametrize(
    "start", [b"HTTP/1.1 200 ", b"HTTP/1.1 200 OK\r\nX-A: ", b"HTTP/1.1 200 OK\r\n\r\n"]
)
def test_the_deadline_covers_the_status_line_the_headers_and_the_body(client, trickling, start):
    with pytest.raises(TransientError, match="Timeout"):
        client.fetch(Request(trickling(start).url), timeout_s=0.2, silence_s=600)


def test_closing_ends_the_requests_that_wait(client, trickling):
    server = trickling(b"HTTP/1.1 200 ")
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(client.fetch, Request(server.url), 600)
        while not server.requests:
            time.sleep(0.01)
        client.close()
        assert isinstance(reply.exception(), BadExchangeError)


@pytest.mark.parametrize("scheme", ["socks5", "socks5h", "socks"])
def test_a_socks_proxy_carries_the_request(client, monkeypatch, scheme):
    def proxy(listener):
        heard = []
        with listener.accept()[0] as connection:
            for answer in (b"\5\0", b"\5\0\0\1" + bytes(6), b"HTTP/1.1 200 OK\r\n\r\nproxied"):
                heard.append(connection.recv(4096))
                connection.sendall(answer)
        return heard

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(30)
        monkeypatch.setenv("all_proxy", f"{scheme}://127.0.0.1:{listener.getsockname()[1]}")
        heard = pool.submit(proxy, listener)
        assert client.fetch(PAGE, 30).body == b"proxied"
        assert b"example.org" in heard.result()[1]


def test_an_http_proxy_carries_all_but_loopback(client, upstream, monkeypatch):
    proxy, server = (upstream(lambda _, n=n: Reply(200, {}, n)) for n in (b"proxy", b"server"))
    monkeypatch.setenv("HTTP_PROXY", proxy.url.removeprefix("http://"))
    monkeypatch.setenv("NO_PROXY", "fd00::/8,[::1]")
    assert [client.fetch(r, 30).body for r in (PAGE, Request(server.url))] == [b"proxy", b"server"]


def test_an_unusable_proxy_is_named_without_its_password(client, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks4://me:hunter2@127.0.0.1:1")
    with pytest.raises(InputError, match="ALL_PROXY") as caught:
        client.fetch(PAGE, 30)
    assert "hunter2" not in str(caught.value)
