"""The `glkit` command. Each command imports what it needs when it runs, so `--help` is instant."""

import gc
import sys

import click

from gl.cli import authoring, grading, lms, lti, pages, publishing, sandbox, site
from gl.errors import Refusal


@click.group()
@click.version_option(package_name="glkit")
def glkit() -> None:
    """Release, grade and return Jupyter assignments. Run it in a course folder.

    Exit status: 0 done; 1 done, but something needs a person; 2 refused; 130 interrupted.
    """


for module in (authoring, grading, lms, lti, pages, publishing, sandbox, site):
    for command in vars(module).values():
        if isinstance(command, click.Command):
            glkit.add_command(command)


def main() -> None:
    # jsonschema would spend over a second on this optional grammar, which nbformat never uses.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    gc.set_threshold(50_000)  # at the usual 700, collecting takes a sixth of the time of imports
    try:
        sys.exit(glkit.main(standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(2)
    except click.Abort:
        click.echo("Interrupted. Run the same command again to finish.", err=True)
        sys.exit(130)
    except (Refusal, OSError) as error:
        click.echo(f"glkit: {error}", err=True)
        sys.exit(2)
    except ModuleNotFoundError as error:
        click.echo(f"glkit: {error}; install glkit with its [instructor] extra.", err=True)
        sys.exit(2)
