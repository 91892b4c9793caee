-- A Pandoc reader: the HTML of a site's pages, as listed in a JSON file, becomes one document.

-- Charts are drawn with text large enough for a phone. At this width it is as large as the manuscript's.
local CHART_WIDTH = 4.4
-- In inches, as is the width above. An image leaves room for its caption.
local TEXT_WIDTH, TALLEST_IMAGE = 6.3, 8
local INCHES_PER = { [""] = 1 / 96, px = 1 / 96, ["in"] = 1, cm = 1 / 2.54, mm = 1 / 25.4, ["%"] = TEXT_WIDTH / 100 }
local ROWS_KEPT_TOGETHER = 15
-- In characters.
local WIDEST_COLUMN, COLUMN_MARGIN = 30, 4
-- The first that an element has decides.
local STYLE_OF_CLASS = {
  { "alarm", "Warning" },
  { "finding", "Finding" },
  { "notice", "Notice" },
  { "callout", "Notice" },
  { "subtitle", "Subtitle" },
  { "authors", "Author" },
  { "affiliations", "Affiliation" },
  { "dateline", "Date" },
  { "abstract", "Abstract" },
  { "keywords", "Abstract" },
  { "works", "Bibliography" },
  { "csl-entry", "Bibliography" },
}
local NEW_PAGE = {
  typst = pandoc.RawBlock("typst", "#pagebreak(weak: true)"),
  docx = pandoc.RawBlock("openxml", '<w:p><w:pPr><w:pageBreakBefore/><w:spacing w:after="0"/></w:pPr></w:p>'),
}

local format

local function has(element, class)
  return element.classes:includes(class)
end

local function in_inches(length)
  return string.format("%.2fin", length)
end

local function as_paragraphs(blocks)
  return pandoc.Blocks(blocks):map(function(block)
    return block.t == "Plain" and pandoc.Para(block.content) or block
  end)
end

-- A style of word_styles.xml and of template.typ.
local function styled(style, blocks)
  if format == "docx" then
    return pandoc.Blocks({ pandoc.Div(as_paragraphs(blocks), { ["custom-style"] = style }) })
  end
  local opening = pandoc.RawBlock("typst", '#styled("' .. style .. '")[')
  return pandoc.Blocks({ opening }) .. as_paragraphs(blocks) .. { pandoc.RawBlock("typst", "]") }
end

local function in_bold(blocks)
  return pandoc.Para(pandoc.Strong(pandoc.utils.blocks_to_inlines(blocks)))
end

local function tabs_in_turn(tabset)
  local names, panes, blocks = tabset.content[1], tabset.content[2], pandoc.Blocks({})
  for position, name in ipairs(names.content) do
    blocks:extend({ in_bold(name), panes.content[position] })
  end
  return blocks
end

local function is_label(class)
  return class == "callout-title-container" or class == "block-title"
end

local function narrowed(chart)
  return chart.content:walk({
    Image = function(image)
      image.attributes.width = in_inches(math.min(CHART_WIDTH, tonumber(image.attributes.width:match("[%d.]+"))))
      return image
    end,
  })
end

local function div(element)
  -- A page's description is for the site's menu.
  if has(element, "screen-only") or has(element, "description") then
    return {}
  elseif has(element, "chart") then
    return narrowed(element)
  elseif element.classes:find_if(is_label) then
    return in_bold(element.content)
  elseif has(element, "panel-tabset") then
    return tabs_in_turn(element)
  end
  for _, pair in ipairs(STYLE_OF_CLASS) do
    if has(element, pair[1]) then
      return pandoc.Div(styled(pair[2], element.content), { id = element.identifier })
    end
  end
end

-- In `(1-p)^2`, TeX raises only the closing bracket, which LibreOffice cannot show.
local function with_whole_bases(tex)
  return (tex:gsub("(%b())([%^_]?)", function(brackets, script)
    local inner = "(" .. with_whole_bases(brackets:sub(2, -2)) .. ")"
    local is_sized = brackets:find("\\%a*right%s*%)$") or brackets:find("\\[Bb]ig+r?%s*%)$")
    return ((script == "" or is_sized) and inner or "\\left" .. inner:sub(1, -2) .. "\\right)") .. script
  end))
end

local function span(element)
  if has(element, "screen-only") or has(element, "screen-reader-only") then
    return {}
  elseif element.attributes.tex then
    local tex = element.attributes.tex
    return pandoc.Math(element.attributes.math, format == "docx" and with_whole_bases(tex) or tex)
  end
end

local function rows_of(grid)
  local rows = pandoc.List(grid.head.rows):clone()
  for _, body in ipairs(grid.bodies) do
    rows:extend(body.head)
    rows:extend(body.body)
  end
  return rows
end

-- Word would make the columns equally wide. Each gets room for its longest cell, and the heading may wrap.
local function size_columns(grid)
  local widths, total = {}, 0
  for position, row in ipairs(rows_of(grid)) do
    for column, cell in ipairs(#row.cells == #grid.colspecs and row.cells or {}) do
      for part in pandoc.utils.stringify(cell.contents):gmatch(position <= #grid.head.rows and "[^ ]+" or ".+") do
        widths[column] = math.max(widths[column] or 0, math.min(utf8.len(part), WIDEST_COLUMN))
      end
    end
  end
  for column in ipairs(grid.colspecs) do
    widths[column] = (widths[column] or 0) + COLUMN_MARGIN
    total = total + widths[column]
  end
  for column, specification in ipairs(grid.colspecs) do
    specification[2] = widths[column] / total
  end
end

local function aligned_table(grid)
  if format == "docx" then
    size_columns(grid)
  end
  local rows = rows_of(grid)
  for position, row in ipairs(rows) do
    local keeps_with_next = #rows <= ROWS_KEPT_TOGETHER and position < #rows
    for column, cell in ipairs(row.cells) do
      local given = cell.alignment ~= "AlignDefault" and cell.alignment or grid.colspecs[column][1]
      cell.alignment = has(cell, "number") and "AlignRight" or given ~= "AlignDefault" and given or "AlignLeft"
      if has(row, "section") then
        cell.contents = { pandoc.Plain(pandoc.Emph(pandoc.utils.blocks_to_inlines(cell.contents))) }
      end
      if format == "docx" then
        cell.contents = styled(keeps_with_next and "Unbroken Table Text" or "Table Text", cell.contents)
      end
    end
  end
  return grid
end

local function without_wrappers(blocks)
  return blocks:walk({
    Div = function(element)
      if element.identifier == "" and not element.attributes["custom-style"] then
        return as_paragraphs(element.content)
      end
    end,
  })
end

local function on_one_page(grid, blocks)
  local is_short = format == "typst" and #rows_of(grid) <= ROWS_KEPT_TOGETHER
  return is_short and styled("Unbroken", blocks or { grid }) or blocks
end

-- HTML wraps both tables and images in a figure. Word and Typst give a table a caption of its own.
local function figure(element)
  local content, caption = without_wrappers(has(element, "chart") and narrowed(element) or element.content), element.caption.long
  local first, blocks = content[1], nil
  if first and first.t == "Table" and #first.caption.long == 0 then
    first.caption.long = caption
    content:remove(1)
    blocks = pandoc.Blocks({ first }) .. (#content > 0 and styled("Table Note", content) or {})
    blocks = on_one_page(first, blocks)
  elseif #content == 1 and (first.t == "Plain" or first.t == "Para") then
    blocks = { pandoc.Figure(pandoc.Plain(first.content), { long = caption }) }
  else
    blocks = content .. styled("Image Caption", caption)
  end
  return pandoc.Div(blocks, { id = element.identifier })
end

-- The width that the page gives the image, or else its own, reduced until it fits the paper.
local function width_of(image, file)
  local handle = assert(io.open(file, "rb"))
  local known, size = pcall(pandoc.image.size, handle:read("a"))
  handle:close()
  local given = image.attributes.width or (image.attributes.style or ""):match("^width:%s*([^;]+)") or ""
  local number, unit = given:match("^([%d.]+)(.*)")
  local inches = INCHES_PER[unit] and number * INCHES_PER[unit] or known and size.width / size.dpi_horz or TEXT_WIDTH
  return math.min(inches, TEXT_WIDTH, known and TALLEST_IMAGE * size.width / size.height or TEXT_WIDTH)
end

local function unescaped(address)
  return (address:gsub("%%(%x%x)", function(hex)
    return string.char(tonumber(hex, 16))
  end))
end

-- An image on another host is not fetched: it becomes a link.
local function local_image(image, page)
  local files = page.images[unescaped(image.src)]
  if not files then
    local is_address = image.src:match("^https?:")
    return is_address and pandoc.Link(#image.caption > 0 and image.caption or image.src, image.src) or image.caption
  end
  return pandoc.Image(image.caption, files[format], "", { width = in_inches(width_of(image, files.typst)) })
end

-- Anchors of different pages may share a name, so each gets its page's path in front.
local function read_page(page)
  local function qualified(element)
    if element.identifier ~= "" then
      element.identifier = page.path .. "#" .. element.identifier
      return element
    end
  end
  local function link(element)
    local target = page.links[unescaped(element.target)]
    if element.target == "" or element.target:match("^#") and not target then
      return element.content
    end
    return pandoc.Link(element.content, target and "#" .. target or element.target)
  end
  local blocks = pandoc.read(page.html, "html-auto_identifiers").blocks
  blocks = blocks:walk({ Div = qualified, Header = qualified, Span = qualified, Figure = qualified, Link = link })
  blocks = blocks:walk({
    Image = function(image)
      return local_image(image, page)
    end,
  })
  blocks = blocks:walk({ Div = div, Span = span, Table = aligned_table, Figure = figure }):walk({ Table = on_one_page })
  return pandoc.Div(blocks, { id = page.path .. "#" })
end

-- Keep only the anchors that a link leads to, under plain names, and only the links that lead to one.
local function linked(blocks)
  local anchors, names, count = {}, {}, 0
  local function note(element)
    anchors[element.identifier] = true
  end
  local function link(element)
    local anchor = element.target:match("^#(.*)")
    if not anchor then
      return nil
    elseif not anchors[anchor] then
      return element.content
    elseif not names[anchor] then
      count = count + 1
      names[anchor] = "anchor" .. count
    end
    return pandoc.Link(element.content, "#" .. names[anchor])
  end
  local function renamed(element)
    local name = names[element.identifier]
    names[element.identifier] = nil
    element.attr = pandoc.Attr(name or "", {}, { ["custom-style"] = element.attributes["custom-style"] })
    return element
  end
  blocks:walk({ Div = note, Header = note, Span = note })
  return without_wrappers(blocks:walk({ Link = link }):walk({ Div = renamed, Header = renamed, Span = renamed }))
end

-- Pandoc leaves Typst to turn `--`, `...`, `-?` and `-1` into other signs. A string is safe from that.
local function as_typed(word)
  if word.text:find("%-[-?]") or word.text:find("...", 1, true) or word.text:find("%f[%w-]%-%d") then
    return pandoc.RawInline("typst", '#("' .. word.text:gsub('[\\"]', "\\%0") .. '");')
  end
end

function Reader(input)
  local site = pandoc.json.decode(tostring(input), false)
  format = site.format
  local title
  local function take_title(heading)
    if not title and has(heading, "title") then
      title = heading.content
      return {}
    end
  end
  -- The home page's list of data sets belongs at the end.
  local credits = pandoc.Blocks({})
  local function take_credits(section)
    if has(section, "credits") then
      section.content[1].level = 1
      credits:insert(section)
      return {}
    end
  end
  local blocks = pandoc.Blocks({})
  for position, page in ipairs(site.pages) do
    blocks:extend(position == 1 and { read_page(page) } or { NEW_PAGE[format], read_page(page) })
  end
  blocks = blocks:walk({ Header = take_title, Div = take_credits }) .. credits
  local document = pandoc.Pandoc(linked(blocks), { title = title, lang = site.language })
  return format == "typst" and document:walk({ Str = as_typed }) or document
end
