"""Feedback pages: `batch` gathers a class, `page` builds one page, `stock` serves nbgrader."""

from traitlets.config import Config


def configure(c: Config) -> None:
    """Make `nbgrader generate_feedback` and formgrader's button write these pages too."""
    c.GenerateFeedback.exporter_class = "gl.course.feedback.stock.FeedbackExporter"
    c.GenerateFeedback.preprocessors = []
