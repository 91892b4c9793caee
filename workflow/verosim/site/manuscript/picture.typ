// One image on a page of its size, to be saved as PNG.
#set page(width: auto, height: auto, margin: 0pt)
#set text(font: "DejaVu Sans")
#image(sys.inputs.file)
