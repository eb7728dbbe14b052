"""The `c.LTI` settings: where the site is, and which course of which platform it serves."""

from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from gl.assignment.config import CONFIG_FILE, Course
from gl.errors import Refusal
from gl.files import digest

_CANVAS = "https://canvas.instructure.com"  # the issuer of every hosted school
_AT_CANVAS = {
    "login_url": "https://sso.canvaslms.com/api/lti/authorize_redirect",
    "token_url": "https://sso.canvaslms.com/login/oauth2/token",
    "keys_url": "https://sso.canvaslms.com/api/lti/security/jwks",
}
_AT_MOODLE = {"login_url": "auth.php", "token_url": "token.php", "keys_url": "certs.php"}


class LtiSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """All but `url` may be empty at first: the platform gives them out during the set-up."""

    url: str
    issuer: str = ""
    client_id: str = ""
    deployment: str = ""
    course: str = ""
    login_url: str = ""
    token_url: str = ""
    keys_url: str = ""

    @property
    def place(self) -> str:
        """Names the platform's course in the gradebook. Its users' ids mean nothing elsewhere."""
        return digest((self.issuer, self.client_id, self.deployment, self.course))

    def address(self, page: str) -> str:
        return f"{self.url.rstrip('/')}/lti/{page}"


def read(course: Course) -> LtiSettings | None:
    """None for a course that does not use LTI."""
    if not (own := dict(course.config.get("LTI", {}))):
        return None
    own = {name: str(value) if type(value) is int else value for name, value in own.items()}
    try:
        settings = msgspec.convert(_usual_addresses(str(own.get("issuer", ""))) | own, LtiSettings)
    except msgspec.ValidationError as error:
        raise Refusal(f"{CONFIG_FILE} has a wrong c.LTI setting: {error}.") from error
    for name in ("url", *(_AT_CANVAS if settings.issuer else ())):
        if not is_encrypted(getattr(settings, name)):
            raise Refusal(f"In {CONFIG_FILE}, c.LTI.{name} must begin with https://.")
    return settings


def is_encrypted(url: str) -> bool:
    """Whether what is sent there is safe from the network.

    >>> is_encrypted("http://lms.example"), is_encrypted("http://127.0.0.1:8000")
    (False, True)
    """
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    is_local = parts.hostname in ("localhost", "127.0.0.1", "::1")
    return bool(parts.hostname) and (parts.scheme == "https" or parts.scheme == "http" and is_local)


def _usual_addresses(issuer: str) -> dict[str, str]:
    if issuer == _CANVAS:
        return _AT_CANVAS
    return {name: f"{issuer}/mod/lti/{page}" for name, page in _AT_MOODLE.items() if issuer}
