"""How and where a game is hosted, as opposed to what is played."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from ..bus.addresses import Address, is_loopback
from ..bus.keys import DIRECTOR, Access, Keyring
from ..bus.wire import DEFAULT_HUB
from ..common.errors import UserError
from ..spatial_store.locations import redact

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Hosting:
    store: str
    bind: Address
    keys: Path | None = None
    insecure: bool = False
    headless: bool = False
    console_host: str = LOOPBACK
    console_port: int | None = None
    console_url: str | None = None
    launch: bool = True
    paused: bool = False
    tempo: bool = True

    def public_link(self, link: str) -> str:
        """Return a console's link as its players reach it."""
        return f"{self.console_url.rstrip('/')}/?{link.partition('?')[2]}" if self.console_url else link

    def resume_command(self, run_id: int) -> str:
        """Return the command that hosts a run again in the same way."""
        return shlex.join(["warclock", "resume", redact(self.store), "--run", str(run_id), *self.options()])

    def options(self) -> list[str]:
        """Return the command's options that differ from the defaults."""
        options = {
            "--keys": self.keys,
            "--bind": str(self.bind) != DEFAULT_HUB and self.bind,
            "--console": self.console_port,
            "--console-host": self.console_host != LOOPBACK and self.console_host,
            "--console-url": self.console_url,
        }
        flags = {"--insecure": self.insecure, "--headless": self.headless, "--no-launch": not self.launch}
        words = [str(word) for option in options.items() if option[1] for word in option]
        return [*words, *filter(flags.get, flags)]

    def ctl_command(self, *words: str) -> str:
        """Return a ``ctl`` command that reaches this game from any folder on this machine."""
        address = str(self.bind.from_this_host())
        options = ["--hub", address] if address != DEFAULT_HUB else []
        if self.keys:
            invitation = Keyring(self.keys).invitation(DIRECTOR).absolute()
            options = ["--hub", str(invitation)]
            if Access.find(invitation).hub != address:
                options += ["--address", address]
        return shlex.join(["warclock", "ctl", *options, *words])

    def check(self) -> None:
        if self.headless and self.console_port is not None:
            raise UserError("--console and --headless contradict each other. Give one.")
        if self.console_url and not re.fullmatch(r"https?://[^/?#\s][^?#\s]*", self.console_url):
            raise UserError(f"--console-url is {self.console_url!r}. Write it as https://HOST/PATH.")
        if self.insecure:
            return
        if not self.keys and not is_loopback(self.bind.host):
            raise UserError(
                f"On {self.bind}, anyone on the network could join or direct this game. "
                "Make keys with `warclock keys` and add --keys FOLDER, or add --insecure."
            )
        if not self.headless and not is_loopback(self.console_host):
            raise UserError(
                f"The console speaks plain HTTP, so on {self.console_host} its tokens would cross the network "
                "unencrypted. Keep it on loopback behind a TLS proxy, or add --insecure."
            )
