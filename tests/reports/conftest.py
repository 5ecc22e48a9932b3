import pytest


@pytest.fixture(autouse=True)
def without_pdf_figures(monkeypatch):
    """Figures would slow every report down. Their own tests put them back."""
    monkeypatch.setattr("lp_bench.reports.formats.paper.pdf_figures", lambda *_: {})
