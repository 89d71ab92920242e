"""Reading users' data. A table passes one way, and each cell is parsed once:

cells    `text` and `workbooks` split a file, and `layout` finds the table among its lines
columns  `sources` gives any file or object as a `Table` of typed `Column`s, by way of `numerals`
inputs   `screening`, `kinds` and `categories` say what each column is, and `define` and `encoding` make the arrays
"""
