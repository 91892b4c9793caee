// Pandoc's template for the PDF. Its fonts come with Typst and Matplotlib, so it looks the same on every system.
#set document(title: [$title$])
#set page(paper: "a4", margin: 2.4cm, numbering: "1")
#set text(lang: "$lang$", size: 10.5pt)
#set smartquote(enabled: false)
#set heading(numbering: none)
#show heading: set block(above: 1.5em, below: 0.8em)
#show heading.where(level: 1): set block(above: 2.2em)
#show link: set text(fill: rgb("#00629b"))

#set figure(numbering: none)
#show figure: it => block(width: 100%, spacing: 1.4em, it)
#show figure.caption: it => block(width: 100%, align(left, text(size: 9.5pt, it.body)))
#show figure.where(kind: table): set figure.caption(position: top)
#show figure.where(kind: table): set block(breakable: true)
#set table(inset: (x: 5pt, y: 3.5pt), stroke: none)
#set table.hline(stroke: 0.4pt)
#show table: set text(size: 9pt)
#show table: it => block(stroke: (y: 0.8pt), it)
#show table.cell.where(y: 0): strong
#show terms.item: it => block(spacing: 0.7em, grid(columns: (6em, 1fr), gutter: 0.5em, strong(it.term), it.description))

#let horizontalrule = line(length: 100%, stroke: 0.4pt)
#let marked(colour, body) = block(width: 100%, stroke: (left: 2.5pt + colour), inset: (left: 9pt, y: 4pt), body)
// The styles that reader.lua names.
#let styles = (
  "Finding": marked.with(rgb("#0072b2")),
  "Warning": marked.with(rgb("#b84f00")),
  "Notice": marked.with(rgb("#d0d4d9")),
  "Subtitle": body => block(width: 100%, below: 1.6em, align(center, text(size: 13pt, body))),
  "Author": body => block(width: 100%, align(center, text(size: 11.5pt, body))),
  "Affiliation": body => block(width: 100%, align(center, text(size: 9pt, body))),
  "Date": body => block(width: 100%, align(center, body)),
  "Abstract": body => block(spacing: 1.6em, inset: (x: 2.5em), text(size: 9.5pt, body)),
  "Bibliography": body => {
    set par(hanging-indent: 1.5em)
    text(size: 9.5pt, body)
  },
  "Unbroken": block.with(width: 100%, breakable: false),
  "Table Note": body => block(above: 0.6em, text(size: 8.5pt, body)),
  "Image Caption": body => block(text(size: 9.5pt, body)),
)

#let styled(style, body) = styles.at(style)(body)

#align(center, block(below: 1.5em, text(size: 18pt, weight: "bold")[$title$]))

$body$
