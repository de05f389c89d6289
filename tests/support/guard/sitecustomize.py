"""Fails any connection that would leave this machine, here and in every Python child."""

import ipaddress
import os
import sys


class NetworkGuardError(BaseException):
    """Not an Exception, so that no client retries it or reports it as an outage."""


def is_local(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host in (None, "", "localhost", os.uname().nodename)
    return address.is_loopback or address.is_unspecified


def guard(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if not is_local(host):
        raise NetworkGuardError(f"a test tried to reach {host}")


sys.addaudithook(guard)
