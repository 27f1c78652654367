from mfwm.analysis.quality import Quality
from mfwm.ui import exclusions, kept, sections, selection, widgets

widgets.heading(
    "Quality and exclusions",
    "Check how carefully everyone played. Exclusions apply to every analysis, and never change the stored "
    "trials.",
)
entry = selection.required_entry()
data, trying = entry.analysed(), exclusions.form(entry)
analysis = Quality(trying=trying, fast_seconds=(trying or entry.about.exclusions).fast_seconds)
kept.heading(analysis, ready=not trying, until="It can be kept once these rules are applied or discarded.")
sections.draw(sections.section_of(analysis, data, {}), sections.source_of(analysis, data))
widgets.next_step("compare", "compare conditions and agents")
