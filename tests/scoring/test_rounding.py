import pandas as pd

from app.services import frames
from app.services.scoring import scorecards


def test_a_figure_that_rounds_to_zero_has_no_sign():
    table = pd.DataFrame({"trend_points": [-0.001, -0.25], "pace_above_usual": [-0.0001, -0.25]})
    for column in scorecards.rounded(table).values():
        assert list(map(str, column)) == ["0.0", "-0.25"]
    assert str(frames.rounded(-0.04, 1)) == "0.0"
