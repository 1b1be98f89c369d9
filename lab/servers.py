"""Real servers with scratch configuration. Each function returns once its server listens."""

import random
import subprocess
from pathlib import Path

from lab.hosts import Host, wait_until

USER, PASSWORD = "tester", "lab-only-password"
PAGE_PARTS = 40
LIFETIME = 1800

# The made-up account exists only in the server's own mount namespace, and so do its login records.
PRIVATE_ACCOUNTS = """
set -e
for name in passwd shadow pam.d; do mount --bind "$0/$name" "/etc/$name"; done
mount -t tmpfs none /run
mount -t tmpfs none /var
mkdir /run/sshd /var/log /var/empty
ln -s /run /var/run
exec "$@"
"""


def web(host: Host, port: int = 80, *, tls: bool = False) -> None:
    """nginx. `/` is a page of many parts (`/0.bin` and up), `/small` is two bytes and `/large` 2 MB.

    `/upload` waits for a request's whole body.
    """
    folder = _folder(host, "web", port)
    sizes = random.Random(port)
    for number in range(PAGE_PARTS):
        (folder / f"{number}.bin").write_bytes(bytes(int(sizes.lognormvariate(8, 1.3))))
    (folder / "index.html").write_text("".join(f'<img src="{n}.bin">' for n in range(PAGE_PARTS)))
    (folder / "small").write_text("ok")
    (folder / "large").write_bytes(bytes(2_000_000))
    secure = ""
    if tls:
        key = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key"
        host.run("openssl", "req", "-x509", *key, "-subj", "/CN=lab.test", "-out", "certificate", cwd=folder)
        secure = "ssl; ssl_certificate certificate; ssl_certificate_key key"
    scratch = " ".join(
        f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid pid; events {{ worker_connections 4096; }}
        http {{
            access_log off; {scratch}
            server {{
                root .; listen [::]:{port} ipv6only=off {secure};
                location /upload {{ proxy_pass http://127.0.0.1:{port}/small; }}
            }}
        }}
    """)
    _serve(host, folder, port, "nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr")


def ssh(
    host: Host,
    port: int = 22,
    *,
    tries: int = 6,
    delay: bool = False,
    banner: int = 0,
    settings: str = "",
    penalties: bool = False,
    program: str | Path = "/usr/sbin/sshd",
) -> None:
    """OpenSSH, for USER with PASSWORD or with `user_key`.

    With `delay`, a wrong password costs about two seconds. `banner` is the length of one, and `settings`
    are lines of sshd_config. Since 9.8 OpenSSH turns guessers away by itself, which would hide whether
    sentinel does, so that is off without `penalties`.
    """
    folder = _folder(host, "ssh", port)
    host.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key")
    (folder / "banner").write_text(("Authorised use only.\n" * banner)[:banner])
    (folder / "sshd.conf").write_text(f"""
        {settings}
        Banner {folder / "banner" if banner else "none"}
        AuthorizedKeysFile {user_key(host)}.pub
        StrictModes no
        Port {port}
        HostKey {folder}/key
        UsePAM yes
        KbdInteractiveAuthentication no
        PermitRootLogin no
        MaxAuthTries {tries}
        MaxStartups 100
    """)
    sshd = [program, "-D", "-e", "-f", folder / "sshd.conf"]
    accounts = _with_accounts(host, folder, delay)
    if not penalties and "persourcepenalties" in host.run(*accounts, *sshd, "-T").stdout:
        sshd += ["-o", "PerSourcePenalties=no"]
    _serve(host, folder, port, *accounts, *sshd)


def user_key(host: Host, name: str = "user-key") -> Path:
    """A private key that all of the lab's hosts can read. USER's own is the default one."""
    path = host.lab.folder / name
    if not path.exists():
        host.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path)
    return path


def ftp(host: Host, port: int = 21, *, tries: int = 3, delay: int = 0) -> None:
    """vsftpd, for USER with PASSWORD, who has the file `report`. A wrong password costs `delay` seconds."""
    folder = _folder(host, "ftp", port)
    (folder / "empty").mkdir()
    (folder / "report").write_bytes(bytes(30_000))
    settings = {
        "listen_ipv6": "YES",
        "listen_port": port,
        "local_enable": "YES",
        "anonymous_enable": "NO",
        "pam_service_name": "other",
        "secure_chroot_dir": folder / "empty",
        "max_login_fails": tries,
        "delay_failed_login": delay,
        "seccomp_sandbox": "NO",
    }
    (folder / "vsftpd.conf").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    _serve(host, folder, port, *_with_accounts(host, folder, False), "vsftpd", folder / "vsftpd.conf")


def dns(host: Host, port: int = 53) -> None:
    """dnsmasq, for which every name under `.test` is this host. It asks no other server."""
    options = "--keep-in-foreground", "--conf-file=/dev/null", "--no-resolv", "--no-hosts", "--pid-file="
    names = f"--address=/test/{host.ip}", f"--address=/test/{host.ip6}", "--log-facility=-"
    _serve(host, _folder(host, "dns", port), port, "dnsmasq", *options, *names, f"--port={port}")


def _folder(host: Host, kind: str, port: int) -> Path:
    folder = host.folder / f"{kind}-{port}"
    folder.mkdir()
    return folder


def _with_accounts(host: Host, folder: Path, delay: bool) -> list[object]:
    """The words that put a command among the made-up accounts."""
    # Few rounds, so that a guesser does not keep the processor busy.
    digest = host.run("openssl", "passwd", "-5", "-salt", "rounds=1000$lab", PASSWORD).stdout.strip()
    (folder / "shadow").write_text(f"{USER}:{digest}:20000::::::\n")
    (folder / "passwd").write_text(
        "root:*:0:0::/:/bin/false\nnobody:*:65534:65534::/:/bin/false\nsshd:*:65533:65534::/:/bin/false\n"
        f"{USER}:x:60123:65534::{folder}:/bin/sh\n"
    )
    (folder / "pam.d").mkdir(exist_ok=True)
    (folder / "pam.d/other").write_text(
        f"auth required pam_unix.so {'' if delay else 'nodelay'}\n"
        "account required pam_permit.so\nsession required pam_permit.so\n"
    )
    return ["unshare", "--mount", "sh", "-c", PRIVATE_ACCOUNTS, folder]


def _serve(host: Host, folder: Path, port: int, *words: object) -> None:
    with (folder / "log").open("w") as log:
        server = host.start(*words, limit=LIFETIME, stdout=log, stderr=subprocess.STDOUT)

    def listens() -> bool:
        if server.poll() is not None:
            raise RuntimeError(f"{folder.name} did not start: {(folder / 'log').read_text()}")
        return bool(host.run("ss", "--no-header", "--listening", "--tcp", f"sport = {port}").stdout)

    wait_until(listens, folder.name)
