"""The names of methods and questions, as summaries and options spell them. Importing this is instant."""

METHODS = ("evidence", "exact")
REPAIRS = ("averaged", "mixture")
CONTENDERS = (*REPAIRS, "advi")  # They are shown in brief, after the methods that a job is about.
QUESTIONS = ("hyperparameters", "predictions", "error_bars", "extrapolation", "log_evidence")
