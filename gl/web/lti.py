"""The pages by which people arrive from an LMS, and the thread that keeps that LMS up to date."""

import logging
import threading
import time
from contextlib import suppress
from datetime import timedelta

from flask import (
    Blueprint,
    Flask,
    current_app,
    flash,
    jsonify,
    make_response,
    redirect,
    render_template,
    request,
    url_for,
)
from werkzeug import Response

from gl.errors import Refusal
from gl.gradebook import Gradebook, links, lti
from gl.lms.lti import Denied, keys, members, scores
from gl.lms.lti.launch import SECONDS, Door, Launch
from gl.lms.lti.platform import Platform, PlatformFailure
from gl.lms.lti.settings import LtiSettings, is_encrypted
from gl.staff.handins import terms
from gl.web.access import public, signed_in
from gl.web.state import site

SIGNED_IN = timedelta(hours=12)  # so whoever leaves the LMS's course soon loses the site too
ROUND_SECONDS = 15
ROSTER_SECONDS = 3600
# These pages may stand in the LMS's frame, at whichever address the school has.
_FRAMED = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'"

routes = Blueprint("lti", __name__, url_prefix="/lti")
log = logging.getLogger(__name__)


class Courier(threading.Thread):
    """Fetches the roster and sends the waiting scores, for as long as the site runs."""

    def __init__(self, book: Gradebook, platform: Platform) -> None:
        super().__init__(name="lti", daemon=True)
        self.book, self.platform = book, platform
        self.roster_due = 0.0

    def run(self) -> None:
        while True:
            for errand in (self._fetch_roster, self._send_scores):
                try:
                    errand()
                except Exception as error:  # the next round may go better
                    log.warning("LTI: %s", error, exc_info=not isinstance(error, Refusal))
            time.sleep(ROUND_SECONDS)

    def _fetch_roster(self) -> None:
        if time.monotonic() >= self.roster_due:
            self.roster_due = time.monotonic() + ROSTER_SECONDS
            members.follow(self.book, self.platform)

    def _send_scores(self) -> None:
        scores.send(self.book, self.platform, patient=True)


def install(app: Flask, settings: LtiSettings) -> None:
    here = app.extensions["glkit"]
    platform = Platform(here.course, settings)
    app.extensions["lti-door"] = Door(platform)
    app.extensions["lti-courier"] = Courier(here.book, platform)
    app.register_blueprint(routes)


@routes.after_request
def _allow_frames(response: Response) -> Response:
    response.headers["Content-Security-Policy"] = _FRAMED
    return response


@routes.errorhandler(Denied)
@routes.errorhandler(PlatformFailure)
def _explain(refusal: Refusal) -> tuple[str, int]:
    return render_template("problem.html", title="Not signed in", message=str(refusal)), 422


@routes.get("/keys")
@public
def key_set() -> Response:
    return jsonify(keys.key_set(site().course))


@routes.route("/login", methods=["GET", "POST"])
@public
def login() -> Response:
    asked = request.values.to_dict()
    state, onward = _door().start(asked)
    has_window = request.headers.get("Sec-Fetch-Dest") == "document" or "own_window" in asked
    # A frame gets no cookies. Choosing an assignment needs none, and must end in that frame.
    if not has_window and asked.get("target_link_uri") != _door().settings.address("choose"):
        return make_response(render_template("lti_window.html", asked=asked))
    response = redirect(onward, 303)
    response.set_cookie(_cookie(state), "1", SECONDS, secure=True, httponly=True, samesite="None")
    return response


@routes.post("/launch")
@public
def launch() -> Response:
    state = request.form.get("state", "")
    arrived = _door().finish(state, request.form.get("id_token", ""))
    if arrived.is_choosing:
        return _choose(arrived)
    if _cookie(state) not in request.cookies:  # or one could sign another in as oneself
        raise Denied(
            "This launch did not start in this browser, or cookies are blocked. "
            "Open the link in your LMS again."
        )
    book, place = site().book, _door().settings.place
    person = members.sign_in(book, place, arrived.member)
    _note_addresses(arrived)
    if person.role == "instructor":
        current_app.extensions["lti-courier"].roster_due = 0
        if members.doubts(book, place) or scores.report(book, place).notes:
            flash("Some students or scores of the LMS are waiting: run `glkit lti`.", "problem")
    with book.writing() as db:
        secret = links.issue(db, person, SIGNED_IN)
    response = signed_in(redirect(_landing(person, arrived.assignment), 303), secret)
    response.delete_cookie(_cookie(state), secure=True, samesite="None")
    return response


def _choose(arrived: Launch) -> Response:
    """Each button holds its own signed answer, so the page needs no sign-in."""
    if arrived.member.role != "instructor":
        raise Denied("Only a teacher of the course can link an assignment.")
    back = str(arrived.linking.get("deep_link_return_url", ""))
    if not is_encrypted(back):
        raise Denied("The LMS gave no https address to return to.")
    _note_addresses(arrived)
    answers = {}
    for name in site().course.assignments():
        with suppress(Refusal):  # it is still being written
            answers[name] = _door().link_to(site().plan(name), arrived)
    return make_response(render_template("lti_choose.html", answers=answers, back=back))


def _note_addresses(arrived: Launch) -> None:
    """Of two links to one assignment, the one that a teacher opened last gets the scores."""
    told = {lti.ROSTER: arrived.roster.get("context_memberships_url")}
    if arrived.assignment in site().course.assignments():
        told[arrived.assignment] = arrived.grades.get("lineitem")
    place = _door().settings.place
    with site().book.writing() as db:
        known = lti.addresses(db, place)
        for name, url in told.items():
            if url and (name not in known or arrived.member.role == "instructor"):
                lti.save_address(db, place, name, str(url))


def _landing(person: links.Person, assignment: str) -> str:
    has_page = assignment in site().course.assignments()
    if has_page and person.role == "student":
        own = terms.of(site().book, assignment, person.name)
        has_page = own.was_opened or own.is_published
    pages = {"instructor": "classes.students", "marker": "desk.questions", "student": "work.page"}
    return (
        url_for(pages[person.role], assignment=assignment) if has_page else url_for("course.home")
    )


def _door() -> Door:
    return current_app.extensions["lti-door"]


def _cookie(state: str) -> str:
    return f"glkit-launch-{state}"
