"""A game's CURVE keys, and the invitation files that let sites in.

A keys folder holds ``hub.key``, an invitation for each site and for the director, and ``allowed/``, with one
public file for each. Deleting a site's file from ``allowed/`` revokes it, even in a running game.
"""

import json
import os
import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import zmq

from ..common.errors import UserError
from ..common.whole_files import write_whole
from .addresses import Address
from .wire import Fields

DIRECTOR = "director"
FORMAT_VERSION = 1
_SITE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
_Z85_KEY = re.compile(r"[0-9a-zA-Z.:+=^!/*?&<>()\[\]{}@%$#-]{40}")
_MAX_FILE_BYTES = 2**20


@dataclass(frozen=True)
class Permit:
    """What the holder of a key may do. ``names`` are the federates that it may join as."""

    site: str
    names: tuple[str, ...] = ()
    is_director: bool = False

    def may_join_as(self, name: str) -> bool:
        return self.is_director or name in self.names


UNRESTRICTED = Permit("client", is_director=True)
OTHER_USER = Permit("another user")  # in a game without keys, of the same host


@dataclass(frozen=True)
class Access:
    """Where the hub is and, if it is protected, the keys to reach it with."""

    hub: str
    hub_key: str = ""
    public_key: str = ""
    secret_key: str = ""
    names: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"Access({self.hub!r})"

    @classmethod
    def find(cls, hub: "str | os.PathLike[str] | Access", address: str | None = None) -> "Access":
        """Read an address or an invitation file. ``address`` replaces the one in the invitation."""
        if isinstance(hub, Access):
            access = hub
        elif "://" not in str(hub) and os.path.isfile(hub):
            fields = _read(Path(hub), "hub", "hub_key", "public_key", "secret_key", "names")
            access = replace(cls(**fields), names=tuple(fields["names"]))
        else:
            access = cls(str(hub))
        return replace(access, hub=str(Address.parse(address or access.hub)))


def _read(path: Path, *keys: str) -> Fields:
    try:
        with path.open("rb") as file:
            fields = json.loads(file.read(_MAX_FILE_BYTES))
        if fields["warclock_keys"] != FORMAT_VERSION:
            raise UserError(f"{path} was made by a newer Warclock. Upgrade this one.")
        wanted = {key: fields[key] for key in keys}
        for key, value in wanted.items():
            right_type = isinstance(value, list if key == "names" else str)
            if not right_type or (key.endswith("_key") and not _Z85_KEY.fullmatch(str(value))):
                raise ValueError(key)
        return wanted
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Make keys with `warclock keys`.") from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise UserError(
            f"{path} is damaged or is not this kind of key file. Make one with `warclock keys`."
        ) from None


def _write(path: Path, fields: Fields) -> None:
    """Replace the file whole, since a running hub may be reading it. Only its owner can read it."""
    text = json.dumps({"warclock_keys": FORMAT_VERSION, **fields}, indent=2)
    write_whole(path, text, private=True, advice="Keep the keys in a folder of your own.")


def _key_pair() -> dict[str, str]:
    public_key, secret_key = zmq.curve_keypair()
    return {"public_key": public_key.decode(), "secret_key": secret_key.decode()}


class Keyring:
    """The hub's view of a keys folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        keys = _read(folder / "hub.key", "public_key", "secret_key")
        self.public_key: str = keys["public_key"]
        self.secret_key: str = keys["secret_key"]

    @classmethod
    def open_or_create(cls, folder: Path) -> "Keyring":
        if not (folder / "hub.key").exists():
            _write(folder / "hub.key", _key_pair())
        return cls(folder)

    def invitation(self, site: str) -> Path:
        return self.folder / f"{site}.invitation"

    def _allowance(self, site: str) -> Path:
        if not _SITE_NAME.fullmatch(site):
            raise UserError(
                f"{site!r} cannot name a site. Use up to 64 letters, digits, dots, dashes and underscores."
            )
        return self.folder / "allowed" / f"{site}.json"

    def invite(self, site: str, names: tuple[str, ...], hub: Address) -> Path:
        """Write a site's invitation. A site that is still allowed keeps its key."""
        allowance, invitation = self._allowance(site), self.invitation(site)
        kept = allowance.exists() and invitation.exists()
        keys = _read(invitation, "public_key", "secret_key") if kept else _key_pair()
        _write(invitation, asdict(Access(str(hub), self.public_key, names=names, **keys)))
        _write(allowance, {"public_key": keys["public_key"], "names": names})
        return invitation

    def copy_directors_invitation(self, folder: Path, hub: Address) -> Path:
        """Write one for the hub's own processes, which reach it by another address than the sites do."""
        if not (self.invitation(DIRECTOR).exists() and self._allowance(DIRECTOR).exists()):
            self.invite(DIRECTOR, (), hub)
        path = folder / self.invitation(DIRECTOR).name
        _write(path, asdict(Access.find(self.invitation(DIRECTOR), str(hub))))
        return path

    def revoke(self, site: str) -> None:
        if not self._allowance(site).exists():
            raise UserError(
                f"No site {site!r} is allowed in {self.folder}. See the files in its allowed/ folder."
            )
        self._allowance(site).unlink()

    def permits(self) -> dict[str, Permit]:
        """Return each allowed public key's permit, as the folder stands now. A damaged file allows no one."""
        permits = {}
        for path in sorted((self.folder / "allowed").glob("*.json")):
            try:
                fields = _read(path, "public_key", "names")
            except UserError:
                continue
            permits[fields["public_key"]] = Permit(path.stem, tuple(fields["names"]), path.stem == DIRECTOR)
        return permits
