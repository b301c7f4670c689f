"""Pictures of a fitted model (`plots`), ``report.html`` (`page`), and curves for VisualDL."""
