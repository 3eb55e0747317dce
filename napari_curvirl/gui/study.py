"""The part of the Segment panel that shows why the agent took its last step, and to what end."""

from typing import TYPE_CHECKING

from qtpy.QtCore import QPointF, Qt
from qtpy.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from qtpy.QtWidgets import QHBoxLayout, QWidget

from napari_curvirl.gui import dialogs
from napari_curvirl.gui.controls import Text, button, row
from napari_curvirl.gui.layers import CYAN
from napari_curvirl.gui.mask_button import MaskButton
from napari_curvirl.gui.sections import Section

if TYPE_CHECKING:
    from napari_curvirl.agent.policies.policy import Decision


class StudySection(Section):
    def rows(self) -> list[QHBoxLayout]:
        controller = self.controller
        self.reference = MaskButton(
            "Reference",
            "Score each step against a mask, shown in cyan. It is only read",
            controller.sources,
            controller.open_reference,
            "None",
        )
        self.export = button("Export steps…", "Write the steps so far as CSV", self._export)
        self.step, self.curve = Text(), Curve()
        return [row(self.reference, self.export), row(self.curve), row(self.step)]

    def refresh(self) -> None:
        super().refresh()
        document = self.controller.document
        trajectory = document.annotation.trajectory if document else None
        self.reference.can_clear = document is not None and document.reference is not None
        self.curve.show_values([] if trajectory is None else trajectory.l1)
        decisions = [trajectory[-1], trajectory.stop] if trajectory else []
        self.step.setText(
            "\n".join(_describe(each) for each in decisions if each) or "No step yet."
        )

    def _export(self) -> None:
        self.controller.player.pause()
        if document := self.controller.document:
            name = f"{document.plane.name}-steps.csv"
            if path := dialogs.choose_new_file(self, "Export the steps", name):
                self.controller.export_trajectory(path)


def _describe(decision: "Decision") -> str:
    figures = [(name, getattr(decision, name, None)) for name in ("value", "reward")]
    known = [f"{name} {figure:.1f}" for name, figure in figures if figure is not None]
    chances = [f"{name}: {chance:.0%}" for name, chance in decision.probabilities.items()]
    unbroken = ", ".join(each.replace(" ", "\xa0") for each in chances)
    return "\n".join([", ".join([f"Action {decision.action}", *known]), unbroken]).strip()


class Curve(QWidget):
    """The L1 error by step. Hidden while there is none."""

    def __init__(self) -> None:
        super().__init__()
        self.values: list[float] = []
        self.setFixedHeight(64)
        self.setToolTip("The L1 error per pixel, from the coarse mask to this step")

    def show_values(self, values: list[float]) -> None:
        self.values = values
        self.setVisible(bool(values))
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if not self.values:
            return
        values, area = self.values, self.rect().adjusted(3, 3, -3, -3)
        high, steps = max(values), max(len(values) - 1, 1)
        span = high - min(values) or 1
        points = [
            QPointF(
                area.left() + area.width() * step / steps,
                area.top() + area.height() * (high - value) / span,
            )
            for step, value in enumerate(values)
        ]
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(self.rect(), QColor(128, 128, 128, 40))
            corner = Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignRight
            painter.drawText(area, corner, f"L1 {values[0]:.4f} to {values[-1]:.4f}")
            painter.setPen(QPen(QColor.fromRgbF(*CYAN), 1.5))
            painter.drawPolyline(QPolygonF(points))
            painter.drawEllipse(points[-1], 2, 2)
