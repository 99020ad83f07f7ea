"""E-mail, through the operator's SMTP server."""

import smtplib
import ssl
from collections.abc import Sequence
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from typing import Literal

from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from odograph.errors import InputError

# One bare address. `=?` would begin an encoded word, which a header may decode into anything.
ADDRESS = r"^[A-Za-z0-9._%+'=-]+@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*$"
TIMEOUT_S = 20.0
_PORTS = {"starttls": 587, "tls": 465, "none": 25}


class SmtpSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ODOGRAPH_SMTP_", env_ignore_empty=True)

    host: str | None = None
    security: Literal["starttls", "tls", "none"] = "starttls"
    port: int | None = Field(default=None, ge=1, le=65535)
    user: str | None = None
    password: SecretStr = SecretStr("")
    sender: str = Field(default="odograph@localhost", pattern=ADDRESS)


def checked_settings() -> SmtpSettings:
    if not (server := SmtpSettings()).host:
        raise InputError("no_smtp_server", "E-mail needs the operator to set ODOGRAPH_SMTP_HOST.")
    return server


def one_line(text: str) -> str:
    """Users' text, without what could break a line or turn it round."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def send(recipients: Sequence[str], subject: str, body: str) -> int:
    """One message in plain text. Gives how many recipients the server took."""
    server, message = checked_settings(), EmailMessage()
    message["From"], message["To"] = server.sender, ", ".join(recipients)
    message["Subject"] = one_line(subject).replace("=?", "= ?")
    message["Date"] = formatdate(usegmt=True)
    message["Message-ID"] = make_msgid(domain=server.sender.partition("@")[2])
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(body, cte="quoted-printable")
    address, tls = (
        (server.host or "", server.port or _PORTS[server.security]),
        ssl.create_default_context(),
    )
    try:
        with (
            smtplib.SMTP_SSL(*address, timeout=TIMEOUT_S, context=tls)
            if server.security == "tls"
            else smtplib.SMTP(*address, timeout=TIMEOUT_S)
        ) as smtp:
            if server.security == "starttls":
                smtp.starttls(context=tls)
            if server.user:
                smtp.login(server.user, server.password.get_secret_value())
            return len(recipients) - len(smtp.send_message(message, server.sender, recipients))
    except OSError as error:  # smtplib's own errors are among them
        cause = f"{type(error).__name__} {getattr(error, 'smtp_code', '')}".strip()
        raise InputError(
            "mail_failed", f"The SMTP server did not take the e-mail: {cause}."
        ) from None
