"""Refuse every address but loopback. On PYTHONPATH, this guards child processes too."""

import ipaddress
import socket
import sys


def is_loopback(host):
    host = host.decode() if isinstance(host, bytes) else host
    if host in (None, "localhost"):
        return True
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def guard(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
        host = arguments[1][0] if isinstance(arguments[1], tuple) else None
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if not is_loopback(host):
        raise socket.gaierror(f"tests reach loopback only, not {host}")


sys.addaudithook(guard)
