"""A stand-in for a reverse proxy, whose service can be made to seem down."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

BAD_GATEWAY = b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 4\r\nConnection: close\r\n\r\nDown"


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, service_url):
        super().__init__(("127.0.0.1", 0), _Relay)
        service = urlsplit(service_url)
        self.service, self.is_down, self.clients = (service.hostname, service.port), False, set()
        self.url = f"http://127.0.0.1:{self.server_address[1]}"

    @contextmanager
    def down(self):
        """Cuts every open connection, and answers new ones with 502."""
        self.is_down = True
        for client in list(self.clients):
            _hang_up(client)
        yield
        self.is_down = False


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError):
            first = self.request.recv(65536)
            self.server.clients.add(self.request)
            if self.server.is_down:
                return self.request.sendall(BAD_GATEWAY)
            with socket.create_connection(self.server.service) as service:
                service.sendall(first)
                threading.Thread(target=_pump, args=(service, self.request), daemon=True).start()
                _pump(self.request, service)


def _pump(source, sink):
    with suppress(OSError):
        while part := source.recv(65536):
            sink.sendall(part)
    _hang_up(sink)


def _hang_up(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


@contextmanager
def proxying(service_url):
    with Proxy(service_url) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        yield proxy
        proxy.shutdown()
