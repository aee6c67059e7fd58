"""The colours of the report, and of the styles in exports."""

HAZARD_COLOURS = {"critical": "#b0003a", "high": "#e8590c", "moderate": "#e0a400", "low": "#2b83ba"}
# Purple is kept for what nobody saw, so that it is never taken for a hazard class.
UNSEEN_COLOURS = {"gap": "#7526b8", "too_coarse": "#b8389f"}
GROUND_COLOURS = {
    "inspected": "#e6e6e1",
    "skipped": "#d9eaf3",
    "earlier": "#f6efd9",
    "elsewhere": "#f6efd9",
}
