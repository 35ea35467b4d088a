"""A load balancer on loopback that forgets flows, and tells neither end."""

import select
import socket
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field


@dataclass
class Flow:
    client: socket.socket
    server: socket.socket
    used_at: float = field(default_factory=time.monotonic)
    is_forgotten: bool = False


class ForgetfulProxy(ExitStack):
    def __init__(self, port: int, idle_limit: float = 3600) -> None:
        super().__init__()
        self._target, self._idle_limit = ("127.0.0.1", port), idle_limit
        self._listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.port = self._listener.getsockname()[1]
        self.flows: list[Flow] = []
        self.swallows_new_flows = False
        self._ended = threading.Event()
        carrier = threading.Thread(target=self._carry, daemon=True)
        carrier.start()
        self.callback(self._close_flows)
        self.callback(carrier.join)
        self.callback(self._ended.set)

    def forget(self, seen_by_server_as: int | None = None) -> None:
        """All flows, or the one with that port."""
        for flow in list(self.flows):
            flow.is_forgotten |= seen_by_server_as in (None, flow.server.getsockname()[1])

    def _carry(self) -> None:
        while not self._ended.is_set():
            for flow in self.flows:
                flow.is_forgotten |= time.monotonic() - flow.used_at > self._idle_limit
            ends = {end: flow for flow in self.flows if not flow.is_forgotten for end in (flow.client, flow.server)}
            for end in select.select([self._listener, *ends], [], [], 0.02)[0]:
                if end is self._listener:
                    client, server = self._listener.accept()[0], socket.create_connection(self._target)
                    self.flows.append(Flow(client, server, is_forgotten=self.swallows_new_flows))
                elif not ends[end].is_forgotten:
                    self._pass_on(ends[end], end)

    def _pass_on(self, flow: Flow, end: socket.socket) -> None:
        other = flow.server if end is flow.client else flow.client
        with suppress(OSError):
            if data := end.recv(65536):
                flow.used_at = time.monotonic()
                other.sendall(data)
                return
        flow.is_forgotten = True
        with suppress(OSError):
            other.shutdown(socket.SHUT_RDWR)

    def _close_flows(self) -> None:
        for flow in self.flows:
            flow.client.close()
            flow.server.close()
