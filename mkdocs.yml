# The manual as a site: `uv run --group docs mkdocs serve`. It loads nothing from the network.
site_name: thetalab
strict: true
use_directory_urls: false
hooks: [tools/site_hooks.py] # makes the navigation, and typesets the mathematics

theme:
  name: material
  font: false # or it would load fonts from Google
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
extra:
  generator: false

extra_css: [site.css]

plugins: [search]

markdown_extensions:
  - pymdownx.arithmatex:
      generic: true
      inline_syntax: [dollar]
      block_syntax: [dollar]
  - pymdownx.highlight
  - pymdownx.superfences
  - tables
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } } # as GitHub

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
