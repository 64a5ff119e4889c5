"""Tables as people save them: with any separator, locale and unit, as text or in workbooks.

`lines.open_sheets` turns a file into lines, `scanning.scan` finds tables in those, and
`table.Cells` turns a table's text into numbers. The format's reader knows what the columns mean.
"""
