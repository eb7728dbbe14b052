"""Every request to the platform. Each has a time limit, and fails with a `PlatformFailure`."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

import msgspec
import requests
from pylti1p3.assignments_grades import AssignmentsGradesService
from pylti1p3.exception import LtiServiceException
from pylti1p3.grade import Grade
from pylti1p3.names_roles import NamesRolesProvisioningService
from pylti1p3.registration import Registration
from pylti1p3.service_connector import ServiceConnector

from gl.assignment.config import Course
from gl.errors import Refusal
from gl.files import digest
from gl.intake import times
from gl.lms.lti import keys
from gl.lms.lti.settings import LtiSettings, is_encrypted

SECONDS = 10.0  # to connect, and between two pieces of an answer
MOST_PAGES = 500
_KEYS_SECONDS = 300
_REST_SECONDS = 30
# Otherwise Canvas counts each score as an attempt, and may take its own late penalty on top.
# Its `preserve_score` must stay unset: with it, Canvas ignores the score that is sent.
_NO_NEW_ATTEMPT = {"https://canvas.instructure.com/lti/submission": {"new_submission": False}}

_tokens: dict[str, tuple[str, float]] = {}  # with the time until which each is used
_key_sets: dict[str, tuple[Any, float]] = {}


class PlatformFailure(Refusal):
    """The platform did not do what it was asked."""


class Outage(PlatformFailure):
    """A failure that the next request would meet too."""


class Platform:
    def __init__(self, course: Course, settings: LtiSettings) -> None:
        self.course, self.settings = course, settings

    def registration(self) -> Registration:
        return (
            Registration()
            .set_issuer(self.settings.issuer)
            .set_client_id(self.settings.client_id)
            .set_auth_token_url(self.settings.token_url)
            .set_tool_private_key(keys.private_key(self.course))
            .set_tool_public_key(keys.public_key(self.course))
        )

    def key_set(self) -> Any:
        """The keys with which the platform signs launches."""
        url = self.settings.keys_url
        found, until = _key_sets.get(url, (None, 0))
        if time.monotonic() >= until:
            try:
                with self._asking() as session:
                    response = session.get(url)
                    response.raise_for_status()
                    found = {"keys": msgspec.convert(response.json()["keys"], list[dict])}
            except (
                PlatformFailure
            ):  # rest, or launches at a hanging platform would take all our threads
                _key_sets[url] = None, time.monotonic() + _REST_SECONDS
                raise
            _key_sets[url] = found, time.monotonic() + _KEYS_SECONDS
        if not found:
            raise Outage("The LMS did not give its keys just now. Try again in a minute.")
        return found

    def members(self, url: str) -> list[Any]:
        """All pages of the roster, or a failure: a part of it could match the wrong student."""
        found: list[Any] = []
        with self._asking() as session:
            connector = _Connector(self.registration(), session)
            service = NamesRolesProvisioningService(connector, {"context_memberships_url": url})
            page = url
            for _ in range(MOST_PAGES):
                members, following = service.get_members_page(page)
                found += members
                if not following:
                    return found
                if urlsplit(following).netloc != urlsplit(url).netloc:  # it would get our token
                    raise PlatformFailure(
                        "The LMS's roster goes on at another host, which was not asked."
                    )
                page = following
        raise PlatformFailure(f"The LMS's roster did not end after {MOST_PAGES} pages.")

    def send(
        self, column: str, user: str, score: float, maximum: float, handed_in: datetime | None
    ) -> None:
        """Send a final score. Any other progress, or none, would erase the platform's grade."""
        now = times.now()
        grade = (
            Grade()
            .set_user_id(user)
            .set_score_given(score)
            .set_score_maximum(maximum)
            .set_activity_progress("Completed")
            .set_grading_progress("FullyGraded")
            .set_timestamp(_stamp(now))  # both platforms refuse one that is older than their last
        )
        when = {"submission": {"submittedAt": _stamp(min(handed_in, now))}} if handed_in else {}
        grade.set_extra_claims({**_NO_NEW_ATTEMPT, **when})
        service: Any = {"scope": [keys.SCORE_SCOPE], "lineitem": column}
        with self._asking() as session:
            connector = _Connector(self.registration(), session)
            AssignmentsGradesService(connector, service).put_grade(grade)

    @contextmanager
    def _asking(self) -> Iterator[requests.Session]:
        try:
            with _Session() as session:
                session.max_redirects = 0  # a page that we are sent on to confirms nothing
                yield session
        except LtiServiceException as error:
            response = error.response
            if response.status_code == 401:
                _tokens.clear()
            is_general = (
                response.status_code in (401, 429)
                or response.status_code >= 500
                or response.url == self.settings.token_url
            )
            words = " ".join(response.text[:200].split()) or response.reason
            message = f"The LMS answered {response.status_code}: {words}"
            raise (Outage if is_general else PlatformFailure)(message) from error
        except requests.Timeout as error:
            raise Outage(f"The LMS did not answer within {SECONDS:g} seconds.") from error
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            # The library takes the shape of an answer on trust.
            raise Outage(f"The LMS could not be asked or understood: {error!s:.200}") from error


class _Session(requests.Session):
    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        if not is_encrypted(request.url or ""):
            raise PlatformFailure(f"The LMS gave the address {request.url}, which is not https.")
        return super().send(request, **options | {"timeout": SECONDS})


class _Connector(ServiceConnector):
    """Keeps access tokens by client id too, since Canvas's schools share one issuer."""

    def _scope_key(self, scopes: Iterable[str]) -> str:
        own = self._registration
        return digest(
            (own.get_issuer(), own.get_client_id(), own.get_auth_token_url(), sorted(scopes))
        )

    def _get_cached_access_token(self, scope_key: str) -> str | None:
        token, until = _tokens.get(scope_key, (None, 0))
        return token if time.monotonic() < until else None

    def _cache_access_token(self, scope_key: str, access_token: str, expires_in: float) -> None:
        _tokens[scope_key] = access_token, time.monotonic() + 0.9 * float(expires_in)


def _stamp(moment: datetime) -> str:
    return moment.replace(tzinfo=UTC).isoformat(timespec="milliseconds")
