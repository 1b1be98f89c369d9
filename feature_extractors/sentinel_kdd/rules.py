"""What the 13 content features look for in cleartext sessions. KDD never published its rules."""

from typing import NamedTuple

from sentinel import PayloadRequest

PORTS = {
    "shell": (23, 512, 513, 514),
    "ftp": (21,),
    "pop": (109, 110),
    "imap": (143,),
    "smtp": (25, 587),
    "http": (80, 8000, 8001, 8080),
}
"""Shell sessions are telnet, rexec, rlogin and rsh. Of HTTP, only the first line each way is read."""

REQUESTS = [
    PayloadRequest(size, PORTS[protocol], ("tcp",))
    for protocol, size in {
        "shell": 65536,
        "ftp": 65536,
        "pop": 2048,
        "imap": 2048,
        "smtp": 1024,
        "http": 256,
    }.items()
]


class Rule(NamedTuple):
    """A line that holds any of `texts`, in any letter case, has the effect once.

    In a text, ^ is the start of the line. Every line ends in a space and a full stop; one that is
    left open, like a prompt, ends in a question mark.
    """

    protocols: str
    side: str
    phase: str
    """When it applies: `out` (not logged in), `asked` (credentials were just sent), `in`, or `any`."""
    effect: str
    """A feature to add one to, or a change of the login's state."""
    texts: tuple[str, ...]


def _commands(words: str) -> tuple[str, ...]:
    return tuple(f"^{word} " for word in words.split())


def _logins(names: str) -> tuple[str, ...]:
    return tuple(form.format(name) for name in names.split() for form in ("^{} .", "^user {} ", " login {} "))


_ACCESS_FILES = (
    "etc/passwd",
    "etc/shadow",
    ".rhosts",
    "hosts.equiv",
    "authorized_keys",
    "sudoers",
    ".htpasswd",
)
_HOT = (
    "/etc",
    "/bin/",
    "/sbin/",
    "/dev/",
    "/tmp",
    "../",
    "cgi-bin",
    *_commands("chmod chown cc gcc"),
    "^site ",
)
_CREATING = (*_commands("touch cp mv mkdir ln vi vim nano stor stou appe mkd"), " > ", " >> ")

RULES = (
    Rule("shell", "server", "any", "secret", ("password: ?", "password:?", "password for ")),
    Rule("ftp pop", "client", "any", "secret", _commands("pass apop auth")),
    Rule("shell ftp pop imap", "client", "out", "as_admin", _logins("root admin administrator")),
    Rule("shell ftp pop imap", "client", "out", "as_guest", _logins("guest anonymous ftp visitor")),
    Rule("imap", "client", "out", "ask", (" login ", " authenticate ")),
    Rule("shell", "server", "any", "refuse", ("login incorrect", "login failed", "^% login invalid")),
    Rule("ftp", "server", "asked", "refuse", ("^530 ",)),
    Rule("pop", "server", "asked", "refuse", ("^-err",)),
    Rule("imap", "server", "asked", "refuse", (" no ",)),
    Rule("smtp", "server", "any", "refuse", ("^535 ",)),
    Rule("http", "server", "any", "refuse", ("^http/1.0 401", "^http/1.1 401")),
    Rule("shell", "server", "any", "admit", ("^last login", "$ ?", "% ?", "# ?", "> ?")),
    Rule("ftp", "server", "any", "admit", ("^230",)),
    Rule("pop", "server", "asked", "admit", ("^+ok",)),
    Rule("imap", "server", "asked", "admit", (" ok ",)),
    Rule("smtp", "server", "any", "admit", ("^250", "^235 ")),
    Rule("http", "server", "any", "admit", ("^http/1.",)),
    Rule("shell", "server", "any", "root_prompt", ("# ?",)),
    Rule("shell", "server", "any", "user_prompt", ("$ ?", "% ?", "> ?")),
    Rule("shell", "client", "in", "su_attempted", _commands("su sudo")),
    Rule(
        "shell",
        "client",
        "in",
        "num_shells",
        _commands("sh csh ksh bash tcsh zsh /bin/sh /bin/csh /bin/bash"),
    ),
    Rule("shell ftp", "client", "in", "num_file_creations", _CREATING),
    Rule("shell ftp", "client", "in", "num_access_files", _ACCESS_FILES),
    Rule("shell ftp", "client", "in", "hot", _HOT),
    Rule("http", "client", "any", "num_access_files", _ACCESS_FILES),
    Rule("http", "client", "any", "hot", _HOT),
    Rule("shell ftp", "server", "in", "num_compromised", ("not found", "no such file")),
    Rule("ftp", "client", "in", "port", ("^port ",)),
)
