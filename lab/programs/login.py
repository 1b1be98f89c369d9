"""Logs in over SSH with a library: LIBRARY ADDRESS PORT USER METHOD PAUSE SECRET...

The secrets, passwords or key files, are tried in turn. With a pause it then runs a command, and without
one it hangs up at once. This runs under the system's Python, which has paramiko.
"""

import ctypes
import sys
import time
from contextlib import suppress


def with_paramiko(address: str, port: str, user: str, method: str, pause: float, secrets: list[str]) -> bool:
    import paramiko

    with paramiko.Transport((address, int(port))) as transport:
        transport.start_client()
        answers = iter(secrets)
        for secret in secrets:
            with suppress(paramiko.SSHException):
                if method == "password":
                    transport.auth_password(user, secret, fallback=False)
                elif method == "publickey":
                    transport.auth_publickey(user, paramiko.Ed25519Key(filename=secret))
                else:
                    transport.auth_interactive(user, lambda *asked: [next(answers) for _ in asked[2]])
        if not transport.is_authenticated():
            return False
        if pause:
            time.sleep(pause)
            channel = transport.open_session()
            channel.exec_command("echo done")
            channel.recv(100)
        return True


def with_libssh(address: str, port: str, user: str, method: str, pause: float, secrets: list[str]) -> bool:
    ssh = ctypes.CDLL("libssh.so.4")
    ssh.ssh_new.restype = ssh.ssh_channel_new.restype = ctypes.c_void_p
    session = ctypes.c_void_p(ssh.ssh_new())
    for option, value in (0, address), (2, port), (4, user):
        ssh.ssh_options_set(session, option, value.encode())
    status = ssh.ssh_connect(session) or ssh.ssh_userauth_none(session, None)
    for secret in map(str.encode, secrets):
        if method == "password":
            status = ssh.ssh_userauth_password(session, None, secret)
        elif method == "publickey":
            key = ctypes.c_void_p()
            ssh.ssh_pki_import_privkey_file(secret, None, None, None, ctypes.byref(key))
            status = ssh.ssh_userauth_try_publickey(session, None, key) or ssh.ssh_userauth_publickey(
                session, None, key
            )
        else:
            asks = 3
            while (status := ssh.ssh_userauth_kbdint(session, None, None)) == asks:
                if ssh.ssh_userauth_kbdint_getnprompts(session):
                    ssh.ssh_userauth_kbdint_setanswer(session, 0, secret)
    if pause and not status:
        time.sleep(pause)
        channel = ctypes.c_void_p(ssh.ssh_channel_new(session))
        ssh.ssh_channel_open_session(channel)
        ssh.ssh_channel_request_exec(channel, b"echo done")
        ssh.ssh_channel_read(channel, ctypes.create_string_buffer(100), 100, 0)
    ssh.ssh_disconnect(session)
    return not status


if __name__ == "__main__":
    library, address, port, user, method, pause, *secrets = sys.argv[1:]
    log_in = with_paramiko if library == "paramiko" else with_libssh
    sys.exit(not log_in(address, port, user, method, float(pause), secrets))
