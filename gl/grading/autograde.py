"""The settings that send `nbgrader autograde` and formgrader's button through glkit's engine."""

from traitlets.config import Config


def configure(c: Config) -> None:
    # Named, not imported, since every nbgrader command loads these settings.
    c.Autograde.exporter_class = "gl.grading.plugin.GradingExporter"
    c.Autograde.autograde_preprocessors = ["gl.grading.plugin.Confined"]
