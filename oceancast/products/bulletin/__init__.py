"""The bulletin: static pages over the published products, which fetch nothing from elsewhere.

`building` draws what one run has to show into that run's folder. `publishing` turns the newest of
those, with the status and the alerts, into the pages.
"""
