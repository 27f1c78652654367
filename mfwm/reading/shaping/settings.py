from mfwm.reading.layout_part import Part


class Events(Part):
    pass


class Axes(Part):
    pass
