"""The site that ``make docs`` builds from the repository's own pages and notebooks."""

from avbayes import __version__

project, release = "avbayes", __version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_external_toc"]
include_patterns = ["*.md", "docs/*.md", "docs/*.rst", "notebooks/*.ipynb"]
external_toc_path = "docs/contents.yml"
root_doc = "README"

html_theme, html_title = "furo", "avbayes"
html_show_copyright = False
html_static_path, html_css_files = ["static"], ["site.css"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
nb_execution_mode = "off"  # `make notebooks` stores the outputs

autodoc_typehints = "none"
default_role = "literal"
napoleon_use_ivar = True
