from mfwm.ui.upload import Upload


def form(upload: Upload) -> None:
    """Stands above the summary if the files are logs of events, or have an array whose axes are in doubt."""
