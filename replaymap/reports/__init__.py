"""HTML pages: the reports of `view`, `diff` and `drift`, and the page of `play`.

A report is one file that loads nothing. `page` renders a Jinja template with its data, styles and
scripts inlined: start there to add a page. `run`, `snapshot` and `drift` each gather one kind of
page's data, `episodes` lays out transcripts, and `basemap` and `footprints` feed the map.

In `templates/`, `base.html` is the shell, `map.js` sets up Leaflet (in `vendor/`), `explorer.js`
keeps a list, a map and a detail view on one selection, and `chart.js` draws line charts.
"""
