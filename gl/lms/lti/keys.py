"""The tool's key pair, and the descriptions of the tool that a platform asks for."""

import json
import os
import tempfile
from contextlib import suppress
from functools import lru_cache

from jwcrypto.jwk import JWK
from pylti1p3.registration import Registration

from gl.assignment.config import Course
from gl.files import make_folder
from gl.lms.lti.settings import LtiSettings

SCORE_SCOPE = "https://purl.imsglobal.org/spec/lti-ags/scope/score"
_ROSTER_SCOPE = "https://purl.imsglobal.org/spec/lti-nrps/scope/contextmembership.readonly"


def private_key(course: Course) -> str:
    """Made at first use. It lies in the course, which the sandbox hides from student code."""
    path = course.root / ".glkit" / "lti-key.pem"
    if not path.exists():
        make_folder(path.parent)
        key = JWK.generate(kty="RSA", size=2048)
        # A temporary file is its owner's alone from the start, whatever the umask or the sharing.
        with tempfile.NamedTemporaryFile(dir=path.parent) as draft:
            draft.write(key.export_to_pem(private_key=True, password=None))
            draft.flush()
            os.fsync(draft.fileno())
            with suppress(FileExistsError):  # another process was first, and its key holds
                os.link(draft.name, path)
    return path.read_text()


def public_key(course: Course) -> str:
    return _public_half(private_key(course))


@lru_cache(maxsize=4)  # reading a private key checks its primes, which is slow
def _public_half(private: str) -> str:
    return JWK.from_pem(private.encode()).export_to_pem().decode()


def key_set(course: Course) -> dict[str, list[dict[str, str]]]:
    return {"keys": [dict(Registration.get_jwk(public_key(course)))]}


def for_moodle(course: Course, settings: LtiSettings) -> str:
    """The fields of Moodle's form for a tool."""
    return (
        f"Tool URL:              {settings.address('launch')}\n"
        f"Initiate login URL:    {settings.address('login')}\n"
        f"Redirection URI(s):    {settings.address('launch')}\n"
        f"Content Selection URL: {settings.address('choose')}\n"
        f"Public keyset:         {settings.address('keys')}\n"
        f"Public key, to paste in place of the keyset:\n{public_key(course)}"
    )


def for_canvas(course: Course, settings: LtiSettings) -> str:
    """The JSON of a developer key."""
    placements = [
        {
            "placement": "course_navigation",
            "message_type": "LtiResourceLinkRequest",
            "windowTarget": "_blank",
        },
        {
            "placement": "assignment_selection",
            "message_type": "LtiDeepLinkingRequest",
            "target_link_uri": settings.address("choose"),
        },
    ]
    canvas = {
        "platform": "canvas.instructure.com",
        "privacy_level": "public",
        "settings": {"text": "Notebooks", "placements": placements},
    }
    tool = {
        "title": f"Notebooks of {course.course_id}",
        "description": "Hand in Jupyter notebooks, and read the feedback.",
        "oidc_initiation_url": settings.address("login"),
        "target_link_uri": settings.address("launch"),
        "scopes": [SCORE_SCOPE, _ROSTER_SCOPE],
        "public_jwk": key_set(course)["keys"][0],
        "custom_fields": {"canvas_id": "$Canvas.user.id", "login": "$Canvas.user.loginId"},
        "extensions": [canvas],
    }
    return json.dumps(tool, indent=2)
