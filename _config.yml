# book.support.site executes each notebook with papermill, unless `make book` has just done so.
title: Zero-shot learning, reproduced
author: The zsl-book contributors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [_build, ".*", "**/.*", zsl, tests, book/experiments, book/support]

execute:
  execute_notebooks: "off"

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

bibtex_bibfiles: [book/references.bib]

sphinx:
  config:
    # Jupyter Book's own list, but for sphinx_thebe, whose script fails on every page.
    extensions:
      - sphinx_togglebutton
      - sphinx_copybutton
      - myst_nb
      - jupyter_book
      - sphinx_comments
      - sphinx_external_toc
      - sphinx_design
      - sphinx_book_theme
      - sphinxcontrib.bibtex
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx-mathjax-offline
      - book.support.citations
      - book.support.glossary
      - book.support.search
      - book.support.site
    autodoc_member_order: bysource
    autodoc_typehints: none
    bibtex_default_style: author_year
    bibtex_reference_style: author_year
    default_role: code
    html_context: {default_mode: auto}  # or the theme logs an error on a first visit
    html_copy_source: false
    html_css_files: [book.css]
    html_js_files: [narrow.js]
    html_static_path: [book/_static]
    html_theme_options:
      home_page_in_toc: true
      navbar_persistent: []  # or the theme shows two search bars
      use_download_button: false  # each page has links of its own
    myst_heading_anchors: 4
    napoleon_custom_sections: [[Attributes, params_style]]  # or `a, b` reads as a type and a name
    napoleon_use_param: false  # or names that share a description each repeat it
    napoleon_use_rtype: false
    nb_custom_formats:
      .py: [nbformat.reads, {as_version: 4}]
    nb_merge_streams: true
    nb_render_markdown_format: myst
    # Docstrings give shapes as types, and other projects' classes cannot resolve offline.
    nitpick_ignore_regex: [["py:(class|obj)", ".*"]]
    strip_signature_backslash: true  # or a learnt attribute's final _ would make a link
    templates_path: [book/_templates]
