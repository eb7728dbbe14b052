"""The command for a course that is connected to its LMS."""

import click

from gl.cli import terminal
from gl.errors import Refusal


@click.command()
@click.option(
    "--setup", type=click.Choice(["canvas", "moodle"]), help="Print what to paste into that LMS."
)
@click.option(
    "--match",
    "pairs",
    multiple=True,
    metavar="USER=STUDENT",
    help="Say which student a user of the LMS is. USER=+ID adds a student.",
)
@click.option("--by-name", is_flag=True, help="Accept the matches that rest on a name alone.")
def lti(setup: str | None, pairs: tuple[str, ...], by_name: bool) -> int:
    """Fetch the LMS's roster, send the scores that wait, and say what is left."""
    from gl.assignment import config
    from gl.gradebook import Gradebook
    from gl.lms import Account
    from gl.lms.lti import keys, members, scores, settings
    from gl.lms.lti.platform import Platform, PlatformFailure

    if not all("=" in pair for pair in pairs):
        raise click.UsageError("--match takes USER=STUDENT.")
    course = config.load()
    if not (ours := settings.read(course)):
        raise Refusal(f"Set c.LTI.url in {config.CONFIG_FILE} to the site's https address first.")
    if setup:
        click.echo((keys.for_canvas if setup == "canvas" else keys.for_moodle)(course, ours))
        return 0
    book, platform = Gradebook(course), Platform(course, ours)
    for pair in pairs:
        user, _, typed = pair.rpartition("=")
        click.echo(f"{user} is now {members.settle(book, ours.place, user, typed)}.")
    try:
        roster = members.follow(book, platform, by_name)
    except PlatformFailure as failure:
        roster = Account("The roster is as it was.", (str(failure),))
    scores.send(book, platform)
    sent = scores.report(book, ours.place)
    notes = (*roster.notes, *members.doubts(book, ours.place), *sent.notes)
    return terminal.tell(Account(f"{roster.summary}\n{sent.summary}", notes))
